package configs

import (
	"testing"
)

func FuzzADurationIsNeverNegativeAndReadsBack(f *testing.F) {
	for _, seed := range []string{"7d", "65535D", "90", "1h 30m", "-1s"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, _ := ParseDuration(text)
		if again, err := ParseDuration(d.String()); d < 0 || again != d || err != nil {
			t.Errorf("%q is %v, and that is %v, %v", text, d, again, err)
		}
	})
}
