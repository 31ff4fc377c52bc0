package proxy

import (
	"testing"
)

func FuzzATargetHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"Example.COM.:0443", "[::ffff:192.0.2.1]", "[2001:db8::1%en0]:1", "a@example.com"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, authority string) {
		if target, err := parseTarget(authority, true); err == nil {
			if again, err := parseTarget(target.String(), false); err != nil || again != target {
				t.Errorf("%q is %v, and that is %v, %v", authority, target, again, err)
			}
		}
	})
}
