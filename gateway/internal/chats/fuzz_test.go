package chats

import (
	"strings"
	"testing"

	"github.com/crewgate/crewgate/security/approvals"
)

func FuzzOnlyApproveMakesAGrant(f *testing.F) {
	for _, seed := range []string{"／approve abcdefg234 always", "/deny always", "always", "Yes"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, answer, isCommand := parseAnswer(text)
		command := strings.ToLower(strings.TrimLeft(strings.TrimSpace(text), "/／"))
		if answer.Decision == approvals.AllowAlways && (!isCommand || !strings.HasPrefix(command, "approve")) || isCommand && strings.HasPrefix(command, "deny") && answer.Decision != approvals.Denied {
			t.Errorf("%q is %+v", text, answer)
		}
	})
}
