package configs

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/crewgate/crewgate/configs/internal/decode"
	"github.com/crewgate/crewgate/configs/internal/doc"
)

// DecodeManifest fills the single values of a struct from a YAML or JSON5 file's text,
// as forgivingly as a config is read. It expands no variable, and passes over other
// keys. An error names the file and the line.
func DecodeManifest[T any](file, text string) (manifest T, err error) {
	root, err := doc.Parse(file, text)
	if err != nil {
		return manifest, fmt.Errorf("%s: %w", file, err)
	}
	if root.Kind == doc.Null {
		return manifest, fmt.Errorf("%s is empty; write {} in it for the defaults", file)
	}
	var report doc.Report
	known := decode.ScalarKeys(reflect.TypeFor[T]())
	isOther := func(_ string, n *doc.Node) bool { return !slices.Contains(known, n.Key) }
	decode.New(&report, verbatim{}, isOther).Into(&manifest, root, decode.Place{Shape: "manifest"})
	if issues := errorsIn(issuesOf(report.Problems, nil)); len(issues) > 0 {
		issues[0].File = file
		return manifest, errors.New(issues[0].String())
	}
	return manifest, nil
}
