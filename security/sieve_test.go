package security_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/security"
)

func TestASecretIsMaskedAlikeAmongFewAndAmongThousands(t *testing.T) {
	var others []string
	for i := range 2000 {
		others = append(others, fmt.Sprintf("KEY-%012d", i))
	}
	testkit.Property(t, func(t *rapid.T) {
		around, secret := rapid.StringMatching(`[a-c密]{0,40}`), rapid.StringMatching(`[a-c密]{8,20}`).Draw(t, "secret")
		text := around.Draw(t, "before") + secret + around.Draw(t, "after")
		if few, many := security.Mask(text, []string{secret}), security.Mask(text, append(others, secret)); few != many || many == text {
			t.Fatalf("%q became %q and %q", text, few, many)
		}
	})
}
