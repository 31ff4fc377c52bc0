package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// BenchmarkEvaluate times a request up to its response, which comes once the audit record is on disk.
func BenchmarkEvaluate(b *testing.B) {
	const rounds = 500
	g := benchGateway(b)
	floor := newFloor(b, g)
	const prompt = `{"user_prompt":"Look through the project, and tell Bob how the figures for this quarter turned out.",`
	for name, call := range map[string]string{
		"allow": readCall, "confirm": mailCall, "command": `{"tool_name":"exec","params":{"command":"grep -rn total reports | sort | head"}}`,
	} {
		var times, syncs []time.Duration
		for range rounds {
			request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, g.HTTP("/v1/evaluate"), strings.NewReader(prompt+call[1:]))
			request.Header.Set("Authorization", "Bearer "+rig.OwnerKey)
			began := time.Now()
			response, err := http.DefaultClient.Do(request)
			if err != nil || response.StatusCode != http.StatusOK {
				b.Fatal(response, err)
			}
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
			answered := time.Now()
			floor.work(nil, 1, 0)
			times, syncs = append(times, answered.Sub(began)), append(syncs, time.Since(answered))
		}
		slices.Sort(times)
		slices.Sort(syncs)
		b.ReportMetric(times[rounds/2].Seconds()*1000, name+"-ms")
		b.ReportMetric(syncs[rounds/2].Seconds()*1000, "sync-ms")
	}
	b.ReportMetric(0, "ns/op")
}
