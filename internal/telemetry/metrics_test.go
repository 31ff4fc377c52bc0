package telemetry

import (
	"log/slog"
	"strings"
	"testing"
)

func TestALabelStaysText(t *testing.T) {
	r := New("test", slog.New(slog.DiscardHandler))
	_, work := r.Begin(t.Context(), ModelCall(), "a\"} 1\nforged{x=\"\xff\\")
	work.Charge(Bill{USD: 2})
	var text strings.Builder
	r.WriteMetrics(&text, nil)
	if want := `crewgate_model_cost_usd_total{model="a\"} 1\nforged{x=\"�\\"} 2` + "\n"; !strings.Contains(text.String(), want) {
		t.Errorf("the metrics lack %s:\n%s", want, &text)
	}
}
