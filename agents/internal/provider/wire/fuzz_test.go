package wire

import (
	"strings"
	"testing"
)

func FuzzAnyErrorBodyNamesItsStatus(f *testing.F) {
	f.Add(`[{"error":{"code":"429","details":[{"retryDelay":"-3s"}],"metadata":{"raw":"slow"}}}]`)
	f.Add(`{"error":"no credit"}`)
	f.Add("<title>Bad\ngateway</title>")
	f.Fuzz(func(t *testing.T, body string) {
		if e := Failure(502, []byte(body)); !strings.HasPrefix(e.Message, "HTTP 502: ") || e.Kind == "" || e.RetryAfter < 0 {
			t.Errorf("%q is %+v", body, e)
		}
	})
}
