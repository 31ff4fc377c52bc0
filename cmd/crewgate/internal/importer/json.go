package importer

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/crewgate/crewgate/configs/convert"
)

// loose is text that a file may hold as a number.
type loose string

func (i *loose) UnmarshalJSON(data []byte) error {
	var number json.Number
	if json.Unmarshal(data, &number) == nil {
		*i = loose(number)
		return nil
	}
	var text string
	err := json.Unmarshal(data, &text)
	*i = loose(strings.TrimSpace(text))
	return err
}

// moment is a time in ISO 8601 or in epoch milliseconds. One that is neither is zero.
type moment struct{ time.Time }

func (m *moment) UnmarshalJSON(data []byte) error {
	text := strings.Trim(string(data), `"`)
	if ms, err := strconv.ParseFloat(text, 64); err == nil {
		m.Time = time.UnixMilli(int64(ms))
	} else {
		m.Time, _ = time.Parse(time.RFC3339, text)
	}
	return nil
}

func readJSON(path string, into any) error {
	document, err := convert.JSON(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(document, into)
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
