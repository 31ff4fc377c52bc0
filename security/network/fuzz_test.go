package network

import (
	"testing"
)

func FuzzAnEndpointHasOneSpelling(f *testing.F) {
	for _, seed := range []string{"Example.COM.:0443", "[::ffff:192.0.2.1]:80", "１９２.0.2.1:80", "0xc0.513:80", "例.example.com:1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		if e, fault := parseEndpoint(address); fault == "" {
			if again, fault := parseEndpoint(e.String()); fault != "" || again != e {
				t.Errorf("%q is %v, and that is %v %s", address, e, again, fault)
			}
		}
	})
}
