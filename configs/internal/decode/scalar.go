package decode

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/openclaw"
)

// scalar never quotes the value in a message, as it may be a misplaced secret.
func (d *Decoder) scalar(v reflect.Value, n *doc.Node, at Place) bool {
	if old := n.Overridden; old != nil && old.Kind == doc.Scalar && !strings.Contains(old.Text, "${") {
		// The file must stay good for the day the override is gone.
		var found doc.Report
		New(&found, d.resolver, d.elsewhere).scalar(v, old, at)
		if found.Failed() {
			d.report.Problems = append(d.report.Problems, found.Problems...)
		}
	}
	var text string
	var err error
	switch {
	case n.Via != "" && n.Kind == doc.Scalar:
		text = n.Text
	case n.Kind == doc.Scalar:
		text, err = d.resolver.Expand(n.Text)
	case at.secret && n.Get("source") != nil:
		text, err = d.resolver.Secret(n)
	default:
		d.report.Errorf(at.Path, n, "expected a single value; quote text that starts with { or [")
		return false
	}
	if err != nil {
		d.unavailable(v, n, at, err)
		return false
	}
	if err := d.assign(v, strings.TrimSpace(text), n, at); err != nil {
		d.report.Errorf(at.Path, n, "%v", err)
		return false
	}
	return true
}

func (d *Decoder) unavailable(v reflect.Value, n *doc.Node, at Place, why error) {
	d.unset[at.Path] = why.Error()
	if at.Needed {
		d.report.Errorf(at.Path, n, "%v; this setting restricts access, so it cannot be left out", why)
		return
	}
	d.report.Warnf(at.Path, n, "%v; what needs this setting is disabled", why)
	if v.Kind() == reflect.Bool {
		v.SetBool(false)
	}
}

func (d *Decoder) assign(v reflect.Value, text string, n *doc.Node, at Place) (err error) {
	switch v.Kind() {
	case reflect.Bool:
		on, ok := Bool(text)
		if !ok {
			return errors.New("expected true or false")
		}
		v.SetBool(on)
		return nil
	case reflect.Int, reflect.Int64, reflect.Float64:
		return assignNumber(v, text, at.tag)
	}
	if values := strings.Fields(at.tag.Get("enum")); len(values) > 0 {
		written := strings.ToLower(text)
		var note string
		if text, note = openclaw.Substitute(at.Shape, written); note != "" {
			d.report.Warnf(at.Path, n, "%s is unsupported, so %s", written, note)
		} else if text == "" && !at.Needed {
			return nil
		} else if !slices.Contains(values, text) {
			return fmt.Errorf("expected one of %s", strings.Join(values, ", "))
		}
	}
	if at.isPath && text != "" {
		if text, err = d.resolver.Absolute(text); err != nil {
			return err
		}
	}
	v.SetString(text)
	return nil
}

// Bool reads a boolean as people write it.
func Bool(text string) (value, ok bool) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

func boundsOf(kind reflect.Kind, tag reflect.StructTag) (least, most float64) {
	// An int stays small enough to be a count of seconds in a time.Duration.
	most = math.MaxInt32
	if kind == reflect.Int64 {
		most = 1e15
	}
	if bound, err := strconv.ParseFloat(tag.Get("min"), 64); err == nil {
		least = bound
	}
	if bound, err := strconv.ParseFloat(tag.Get("max"), 64); err == nil {
		most = bound
	}
	return least, most
}

func assignNumber(v reflect.Value, text string, tag reflect.StructTag) error {
	least, most := boundsOf(v.Kind(), tag)
	number, err := strconv.ParseFloat(text, 64)
	if whole, hexErr := strconv.ParseInt(text, 0, 64); err != nil && hexErr == nil {
		number, err = float64(whole), nil
	}
	inRange := err == nil && number >= least && number <= most
	switch {
	case v.CanFloat() && inRange:
		v.SetFloat(number)
	case v.CanFloat():
		return fmt.Errorf("expected a number from %.0f to %.0f, such as 0.5, with no unit or commas", least, most)
	case inRange && number == math.Trunc(number):
		v.SetInt(int64(number))
	default:
		return fmt.Errorf("expected a whole number from %.0f to %.0f, with no unit or commas", least, most)
	}
	return nil
}
