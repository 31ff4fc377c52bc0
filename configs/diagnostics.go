package configs

import (
	"net/url"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/environ"
)

// Diagnostics says where traces go. By default they go nowhere.
type Diagnostics struct {
	// Enabled defaults to true. False overrides OTel's.
	Enabled bool `json:"enabled"`
	OTel    OTel `json:"otel"`
}

// OTel is an OpenTelemetry collector that takes OTLP over HTTP.
type OTel struct {
	// Enabled is true only if spans are to be sent, and TracesEndpoint is then where.
	Enabled         bool              `json:"enabled"`
	Traces          bool              `json:"traces"` // default true
	Endpoint        string            `json:"endpoint"`
	TracesEndpoint  string            `json:"tracesEndpoint"`
	Protocol        string            `json:"protocol"`
	Headers         map[string]string `json:"headers" config:"secret"`
	ServiceName     string            `json:"serviceName"`               // default crewgate
	SampleRate      float64           `json:"sampleRate" max:"1"`        // default 1
	FlushIntervalMs int               `json:"flushIntervalMs" min:"100"` // default 5000
}

func (l *loader) finishDiagnostics() {
	o := &l.config.Diagnostics.OTel
	if o.Enabled = o.Enabled && o.Traces && l.config.Diagnostics.Enabled; !o.Enabled {
		return
	}
	off := func(key, why string) {
		o.Enabled = false
		l.warnf("diagnostics.otel."+key, "no traces are sent: %s", why)
	}
	key := "tracesEndpoint"
	if o.TracesEndpoint = strings.TrimSpace(o.TracesEndpoint); o.TracesEndpoint == "" {
		const route = "/v1/traces"
		key, o.TracesEndpoint = "endpoint", strings.TrimSuffix(strings.TrimRight(strings.TrimSpace(o.Endpoint), "/"), route)+route
	}
	switch address, err := url.Parse(o.TracesEndpoint); {
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		off(key, "this must be the collector's URL, such as http://127.0.0.1:4318")
	case o.Protocol != "" && !strings.EqualFold(o.Protocol, "http/protobuf"):
		off("protocol", "only http/protobuf is supported, which collectors take on port 4318")
	}
}

func (l *loader) diagnosticsSecrets() []string {
	o := l.config.Diagnostics.OTel
	found := append(environ.URLSecrets(o.Endpoint), environ.URLSecrets(o.TracesEndpoint)...)
	for _, value := range o.Headers {
		if len(value) >= 16 {
			found = append(found, value)
		}
	}
	return found
}
