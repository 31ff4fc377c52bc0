// Package telemetry counts and times the gateway's work, and sends spans of it to
// a collector if the config names one. It is never given the text of a message, a call or a result.
package telemetry

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/VictoriaMetrics/metrics"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

// Kind is a sort of work.
type Kind struct {
	// operation begins a span's name, and subject is the attribute that ends it.
	operation string
	subject   attribute.Key
	span      trace.SpanKind
	metric    string
	label     string
}

// Turn is the work on one message. Its subject is the agent.
func Turn() Kind {
	return Kind{"invoke_agent", "gen_ai.agent.id", trace.SpanKindInternal, "crewgate_turn_seconds", "agent"}
}

// ModelCall is one request. Its subject is the model.
func ModelCall() Kind {
	return Kind{"chat", "gen_ai.request.model", trace.SpanKindClient, "crewgate_model_call_seconds", "model"}
}

// Decision is the judging of a call. Its subject is the tool.
func Decision() Kind {
	return Kind{"decide", "gen_ai.tool.name", trace.SpanKindInternal, "crewgate_decision_seconds", "tool"}
}

// Tool is the running of a call. Its subject is the tool.
func Tool() Kind {
	return Kind{"execute_tool", "gen_ai.tool.name", trace.SpanKindInternal, "crewgate_tool_seconds", "tool"}
}

// Recorder is safe for concurrent use. A nil one records nothing.
type Recorder struct {
	version string
	log     *slog.Logger
	metrics *metrics.Set
	buckets []float64

	reconfiguring sync.Mutex
	tracing       atomic.Pointer[tracing]
}

// New returns a Recorder that sends nothing until it is configured. The caller must Close it.
func New(version string, log *slog.Logger) *Recorder {
	metrics.ExposeMetadata(true)
	return &Recorder{
		version: version, log: log, metrics: metrics.NewSet(),
		buckets: []float64{0.001, 0.005, 0.025, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800},
	}
}

// Work is under way until End.
type Work struct {
	trace.Span
	recorder *Recorder
	kind     Kind
	subject  string
	began    time.Time
}

// Begin starts on a subject, which must come from the config or from a bounded set.
func (r *Recorder) Begin(ctx context.Context, kind Kind, subject string) (context.Context, Work) {
	w := Work{Span: noop.Span{}, recorder: r, kind: kind, subject: subject, began: time.Now()}
	if r == nil {
		return ctx, w
	}
	if t := r.tracing.Load(); t != nil {
		//nolint:spancheck // Finish ends it.
		ctx, w.Span = t.tracer.Start(ctx, kind.operation, trace.WithSpanKind(kind.span), trace.WithAttributes(attribute.String("gen_ai.operation.name", kind.operation)))
	}
	return ctx, w
}

// About replaces the subject, for work that learns it on the way.
func (w *Work) About(subject string) { w.subject = subject }

// Finish takes one word for how the work went, and whether that is a failure.
func (w *Work) Finish(outcome string, failed bool) {
	if w.recorder == nil {
		return
	}
	name := Series(w.kind.metric, w.kind.label, w.subject, "outcome", outcome)
	defer w.recorder.metrics.GetOrCreatePrometheusHistogramExt(name, w.recorder.buckets).UpdateDuration(w.began)
	if w.IsRecording() {
		w.SetName(w.kind.operation + " " + w.subject)
		w.SetAttributes(w.kind.subject.String(w.subject), attribute.String("crewgate.outcome", outcome))
		if failed {
			w.SetAttributes(attribute.String("error.type", outcome))
			w.SetStatus(codes.Error, outcome)
		}
	}
	w.End()
}

// Bill is what a model call cost. Input leaves out the cached tokens.
type Bill struct {
	Input, Output, CacheRead, CacheWrite int64
	USD                                  float64
}

// Charge records the bill of a ModelCall.
func (w *Work) Charge(b Bill) {
	if w.recorder == nil {
		return
	}
	for kind, tokens := range map[string]int64{"input": b.Input, "output": b.Output, "cache_read": b.CacheRead, "cache_write": b.CacheWrite} {
		w.recorder.metrics.GetOrCreateCounter(Series("crewgate_model_tokens_total", "model", w.subject, "kind", kind)).AddInt64(tokens)
	}
	w.recorder.metrics.GetOrCreateFloatCounter(Series("crewgate_model_cost_usd_total", "model", w.subject)).Add(b.USD)
	if w.IsRecording() {
		w.SetAttributes(
			attribute.Int64("gen_ai.usage.input_tokens", b.Input+b.CacheRead+b.CacheWrite), attribute.Int64("gen_ai.usage.output_tokens", b.Output),
			attribute.Int64("gen_ai.usage.cache_read.input_tokens", b.CacheRead), attribute.Float64("crewgate.cost_usd", b.USD),
		)
	}
}
