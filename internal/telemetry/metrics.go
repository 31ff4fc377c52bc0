package telemetry

import (
	"io"
	"strings"

	"github.com/VictoriaMetrics/metrics"
)

// Series names one series of a metric. Labels are given as name, value, name, value.
func Series(metric string, labels ...string) string {
	name := []byte(metric)
	for i := 0; i+1 < len(labels); i += 2 {
		name = append(append(append(name, "{,"[min(i, 1)]), labels[i]...), '=', '"')
		for _, b := range []byte(strings.ToValidUTF8(labels[i+1], "\uFFFD")) {
			switch b {
			case '\n':
				name = append(name, `\n`...)
			case '\\', '"':
				name = append(name, '\\', b)
			default:
				name = append(name, b)
			}
		}
		name = append(name, '"')
	}
	if len(labels) > 0 {
		name = append(name, '}')
	}
	return string(name)
}

// WriteMetrics writes in Prometheus's text format: what was recorded, some gauges by their Series, and the process's figures.
func (r *Recorder) WriteMetrics(w io.Writer, gauges map[string]int) {
	now := metrics.NewSet()
	for series, value := range gauges {
		now.NewGauge(series, nil).Set(float64(value))
	}
	now.WritePrometheus(w)
	if r != nil {
		r.metrics.WritePrometheus(w)
	}
	metrics.WriteProcessMetrics(w)
	metrics.WriteFDMetrics(w)
}
