package testkit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
)

// KeepPromises fails unless the lines of a file are what is offered now. With
// CREWGATE_PROMISE=1 it first adds the new ones. It never takes one out.
func KeepPromises(tb testing.TB, path string, offered []string) {
	tb.Helper()
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		tb.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	if os.Getenv("CREWGATE_PROMISE") == "1" {
		promised = slices.Compact(slices.Sorted(slices.Values(append(promised, offered...))))
		if err := os.WriteFile(path, []byte(strings.Join(promised, "\n")+"\n"), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	if gone := without(promised, offered); gone != "" {
		tb.Errorf("%s promises these, and they are gone or changed; bring them back:\n%s", path, gone)
	}
	if added := without(offered, promised); added != "" {
		tb.Errorf("%s lacks these; if they are to stay for good, run promises/add:\n%s", path, added)
	}
}

func without(lines, others []string) string {
	sorted := slices.Sorted(slices.Values(others))
	return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(sorted, line)
		return found
	}), "\n")
}
