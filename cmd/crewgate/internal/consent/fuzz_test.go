package consent

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/crewgate/crewgate/security/approvals"
)

func FuzzOnlyOneWordAllows(f *testing.F) {
	for _, seed := range []string{" Yes. ", "yes, but wait", "always", "no：why"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		response, ok := Parse(approvals.Request{}, text)
		if ok && *response.Allowed && (response.Always || len(words) != 1 || !slices.Contains([]string{"y", "yes", "allow", "允许"}, words[0])) {
			t.Errorf("%q allows a call", text)
		}
	})
}
