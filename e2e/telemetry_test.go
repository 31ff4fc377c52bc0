package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// collector reads spans with OpenTelemetry's own message types.
type collector struct {
	*httptest.Server
	mu    sync.Mutex
	spans []*otlp.Span
	raw   string
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var batch otlp.TracesData
		if err := proto.Unmarshal(body, &batch); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" || r.Header.Get("X-Team") != "blue" {
			t.Errorf("the collector got %s with %v: %v", r.URL, r.Header, err)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.spans, c.raw = append(c.spans, batch.ResourceSpans[0].ScopeSpans[0].Spans...), c.raw+string(body)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *collector) received() (spans []*otlp.Span, raw string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.spans, c.raw
}

func (c *collector) config(enabled bool) string {
	return fmt.Sprintf("diagnostics: {otel: {enabled: %t, endpoint: %q, headers: {X-Team: blue}}}\n", enabled, c.URL+"/")
}

func attributeOf(span *otlp.Span, key string) string {
	for _, a := range span.Attributes {
		if a.Key == key {
			return strings.ReplaceAll(a.Value.String(), " ", "")
		}
	}
	return ""
}

func mixedTurn() rig.Options {
	return scripted(rig.Steps(rig.Calls(shell("echo private-output"), rig.Tool("read", "path", "absent.txt"), rig.Tool("made_up")), says("private-answer")))
}

func TestATurnIsOneTraceThatHoldsNoText(t *testing.T) {
	t.Parallel()
	c, opts := newCollector(t), mixedTurn()
	opts.Config = c.config(true)
	g := rig.Start(t, opts)
	g.Owner().Ask("main", "private-question")
	g.Stop()

	var seen []string
	spans, raw := c.received()
	turn := spans[len(spans)-1]
	for _, span := range spans {
		seen = append(seen, fmt.Sprint(span.Name, " ", attributeOf(span, "crewgate.outcome"), " ", span.Status.GetCode() == otlp.Status_STATUS_CODE_ERROR))
		if span != turn && (!bytes.Equal(span.TraceId, turn.TraceId) || !bytes.Equal(span.ParentSpanId, turn.SpanId) ||
			span.StartTimeUnixNano < turn.StartTimeUnixNano || span.EndTimeUnixNano > turn.EndTimeUnixNano) {
			t.Errorf("%s is not inside the turn", span.Name)
		}
	}
	want := []string{
		`chat chat/test string_value:"ok" false`,
		`decide exec string_value:"allow" false`, `execute_tool exec string_value:"ok" false`,
		`decide read string_value:"allow" false`, `execute_tool read string_value:"error" true`,
		`decide unknown string_value:"invalid" false`,
		`chat chat/test string_value:"ok" false`, `invoke_agent main string_value:"ok" false`,
	}
	if slices.Sort(seen); !slices.Equal(seen, slices.Sorted(slices.Values(want))) {
		t.Errorf("spans:\n%s", strings.Join(seen, "\n"))
	}
	wantIn(t, attributeOf(spans[0], "gen_ai.usage.input_tokens"), "int_value:")
	wantIn(t, attributeOf(spans[0], "crewgate.cost_usd"), "double_value:0.0")
	wantIn(t, raw, "service.name", "tool.safety")
	if strings.Contains(raw, "private-") {
		t.Error("the spans hold text of the conversation")
	}
}

func TestSpansGoOnlyWhereAndWhileTheConfigSays(t *testing.T) {
	t.Parallel()
	c := newCollector(t)
	g := rig.Start(t, rig.Options{Config: c.config(false), Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.URL}})
	owner := g.Owner()
	owner.Ask("main", "hi")
	for i, enabled := range []bool{true, false} {
		g.Write("crewgate.yaml", "$include: rig.yaml\n"+c.config(enabled))
		rig.Eventually(t, "the change is applied", func() bool { return strings.Count(g.Log(), `"kind":"config"`) == i+2 })
		owner.Ask("main", "hi")
		rig.Eventually(t, "the turn is counted", func() bool {
			_, text := scrape(t, g, rig.OwnerKey)
			return strings.Contains(text, fmt.Sprintf(`crewgate_turn_seconds_count{agent="main",outcome="ok"} %d`, i+2))
		})
	}
	g.Stop()
	if spans, _ := c.received(); len(spans) != 2 {
		t.Errorf("got %d spans, want those of one turn", len(spans))
	}
}

func TestACollectorThatHangsHoldsUpNeitherTurnsNorTheStop(t *testing.T) {
	t.Parallel()
	asked := make(chan struct{}, 10)
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		asked <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(hung.Close)
	g := rig.Start(t, rig.Options{Config: fmt.Sprintf("diagnostics: {otel: {enabled: true, endpoint: %q, flushIntervalMs: 100}}", hung.URL)})
	g.Owner().Ask("main", "one")
	<-asked
	if answer := g.Owner().Ask("main", "two"); answer != "ok" {
		t.Errorf("answer = %q", answer)
	}
}

func scrape(t *testing.T, g *rig.Gateway, key string) (int, string) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, g.HTTP("/metrics"), nil)
	req.Header.Set("Authorization", "Bearer "+key)
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return res.StatusCode, string(body)
}

func TestMetricsCountTheWorkAndNeedAKeyOfTheirOwnOrAnOwners(t *testing.T) {
	t.Parallel()
	opts := mixedTurn()
	opts.Config = "security: {apiKeys: [{key: scraper-key-0123456789, role: metrics}, {key: guest-key-0123456789, user: guest}]}"
	g := rig.Start(t, opts)
	g.Owner().Ask("main", "go")
	var text string
	rig.Eventually(t, "the turn is counted", func() bool {
		_, text = scrape(t, g, "scraper-key-0123456789")
		return strings.Contains(text, `crewgate_turn_seconds_count{agent="main",outcome="ok"} 1`)
	})
	wantIn(t, text, `crewgate_model_call_seconds_count{model="chat/test",outcome="ok"} 2`, `crewgate_decision_seconds_count{tool="unknown",outcome="invalid"} 1`,
		`crewgate_tool_seconds_count{tool="read",outcome="error"} 1`, `crewgate_model_tokens_total{model="chat/test",kind="output"} `,
		"# TYPE crewgate_turn_seconds histogram", "crewgate_database_up 1", "crewgate_clients 1", "crewgate_active_runs 0", "go_goroutines ")
	httpCall(t, g.HTTP("/tools/invoke"), `{"tool": "ls"}`, "Authorization", "Bearer scraper-key-0123456789").is(http.StatusUnauthorized)
	for key, want := range map[string]int{rig.OwnerKey: 200, "guest-key-0123456789": 403, "": 401} {
		if status, _ := scrape(t, g, key); status != want {
			t.Errorf("the key %q got %d, want %d", key, status, want)
		}
	}
}
