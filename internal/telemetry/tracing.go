package telemetry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/crewgate/crewgate/configs"
)

const (
	exportTime = 10 * time.Second
	// flushTime is how long a collector can hold up a reload or a stop.
	flushTime = time.Second
)

// tracing lasts as long as one config's settings.
type tracing struct {
	settings configs.OTel
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	exporter *exporter
}

// Configure starts, redirects or stops the sending of spans.
func (r *Recorder) Configure(ctx context.Context, settings configs.OTel) {
	r.reconfiguring.Lock()
	defer r.reconfiguring.Unlock()
	old := r.tracing.Load()
	if old != nil && reflect.DeepEqual(old.settings, settings) {
		return
	}
	var next *tracing
	if settings.Enabled {
		next = r.startTracing(ctx, settings)
	}
	if r.tracing.Store(next); old != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTime)
		defer cancel()
		_ = old.provider.Shutdown(ctx) // The exporter has logged any failure.
		old.exporter.end()
	}
}

// Close sends the spans that wait.
func (r *Recorder) Close(ctx context.Context) error {
	r.Configure(ctx, configs.OTel{})
	return nil
}

func (r *Recorder) startTracing(ctx context.Context, settings configs.OTel) *tracing {
	host, _ := os.Hostname()
	e := &exporter{settings: settings, log: r.log, client: http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		// The headers hold credentials.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	e.life, e.end = context.WithCancel(context.WithoutCancel(ctx))
	provider := sdk.NewTracerProvider(
		sdk.WithBatcher(e, sdk.WithBatchTimeout(time.Duration(settings.FlushIntervalMs)*time.Millisecond), sdk.WithExportTimeout(exportTime)),
		sdk.WithSampler(sdk.ParentBased(sdk.TraceIDRatioBased(settings.SampleRate))),
		sdk.WithResource(resource.NewSchemaless(
			attribute.String("service.name", settings.ServiceName), attribute.String("service.version", r.version), attribute.String("host.name", host),
		)),
	)
	return &tracing{settings, provider, provider.Tracer(scope), e}
}

// exporter posts spans to a collector. The project's own would link gRPC.
type exporter struct {
	settings configs.OTel
	client   http.Client
	log      *slog.Logger
	life     context.Context
	end      context.CancelFunc
	failing  bool
}

// ExportSpans drops what it cannot send, and logs that once for each outage. The SDK never calls it twice at once.
func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.life, cancel)()
	err := e.post(ctx, encodeSpans(spans))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // The URL may hold a credential.
	}
	if err != nil && !e.failing {
		e.log.Warn("spans are dropped until the collector takes them; see diagnostics.otel.endpoint", "error", err)
	}
	e.failing = err != nil
	return nil
}

func (e *exporter) post(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.settings.TracesEndpoint, bytes.NewReader(body))
	if err != nil {
		return err
	}
	for name, value := range e.settings.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", "application/x-protobuf")
	res, err := e.client.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, _ = io.CopyN(io.Discard, res.Body, 1<<16) // This frees the connection for the next batch.
	if res.StatusCode/100 != 2 {
		return fmt.Errorf("it answered %s", res.Status)
	}
	return nil
}

func (e *exporter) Shutdown(context.Context) error {
	e.client.CloseIdleConnections()
	return nil
}
