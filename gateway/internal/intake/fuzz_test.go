package intake

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
)

func FuzzSmallJSONIsRefusedOnlyForItsDepth(f *testing.F) {
	f.Add(`{"a\\":["\"[{",1]}`, uint8(126))
	f.Add(`[[]]`, uint8(127))
	f.Fuzz(func(t *testing.T, inner string, wraps uint8) {
		text := []byte(strings.Repeat("[", int(wraps)) + inner + strings.Repeat("]", int(wraps)))
		if !json.Valid(text) || len(text) > maxValues {
			return
		}
		tokens, depth, deepest := json.NewDecoder(bytes.NewReader(text)), 0, 0
		tokens.UseNumber()
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if mark, ok := token.(json.Delim); ok {
				depth += map[json.Delim]int{'[': 1, '{': 1, ']': -1, '}': -1}[mark]
				deepest = max(deepest, depth)
			}
		}
		if err := Decode(text, new(json.RawMessage)); (err != nil) != (deepest > maxDepth) {
			t.Errorf("at a depth of %d: %v", deepest, err)
		}
	})
}
