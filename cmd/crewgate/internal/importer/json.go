package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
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
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			m.Time = at
		}
	}
	return nil
}

// word is a keyword, in lower case whatever the file has.
type word string

func (w *word) UnmarshalText(text []byte) error {
	*w = word(strings.ToLower(strings.TrimSpace(string(text))))
	return nil
}

// whole is a count, which JavaScript also reads from 60.0 and "60".
type whole int64

func (w *whole) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	number, err := strconv.ParseFloat(strings.Trim(string(data), `" `), 64)
	if err != nil || math.IsNaN(number) || number < 0 || number > 1<<53 {
		return fmt.Errorf("%.24s stands where a number is expected", data)
	}
	*w = whole(number)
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
