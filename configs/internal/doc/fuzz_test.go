package doc

import (
	"slices"
	"testing"
)

func FuzzAPathReadsBackAsItIsWritten(f *testing.F) {
	f.Add(`agents.models["openai/gpt-5.1"].deny[0]['a b']`)
	f.Fuzz(func(t *testing.T, text string) {
		path, _ := ParsePath(text)
		if again, err := ParsePath(path.String()); err != nil || !slices.Equal(again, path) {
			t.Errorf("%q is written as %q, which reads as %q, %v", text, path, again, err)
		}
	})
}
