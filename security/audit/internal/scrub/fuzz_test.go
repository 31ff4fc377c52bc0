package scrub

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAnyDetailBecomesSmallJSONWithoutTheSecret(f *testing.F) {
	const secret, total = "Zq8Zq8Zq8Zq8Zq8", 1024
	f.Add(`{"a":["\u0000\"`, `",1e999],"password":"b"}`)
	f.Add("not JSON \xff", strings.Repeat("长", total))
	f.Fuzz(func(t *testing.T, before, after string) {
		kept := New([]string{secret}).JSON([]byte(before+" "+secret+after), 256, total)
		if !json.Valid(kept) || !utf8.Valid(kept) || len(kept) > total || bytes.Contains(kept, []byte(secret)) {
			t.Errorf("kept %q", kept)
		}
	})
}
