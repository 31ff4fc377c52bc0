package gateway_test

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security/audit"
)

func serve(t *testing.T, r *http.Request) *httptest.ResponseRecorder {
	t.Helper()
	live, err := configs.Open(configs.Options{Environ: []string{"CREWGATE_HOME=" + t.TempDir(), "HOME=" + t.TempDir()}})
	if err != nil {
		t.Fatal(err)
	}
	db, err := store.Open(t.Context(), t.TempDir()+"/db")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	log := slog.New(slog.DiscardHandler)
	g := gateway.New(gateway.Options{Config: live, Audit: audit.New(db, live.Current, log), DB: db, Storage: func() error { return errors.New("the disk is full") }, Log: log})
	defer g.Close()
	w := httptest.NewRecorder()
	g.ServeHTTP(w, r)
	return w
}

func TestAFailingDatabaseMakesTheGatewayUnreadyAndLeavesItLive(t *testing.T) {
	w := serve(t, httptest.NewRequest(http.MethodGet, "http://localhost/readyz", nil))
	if body := w.Body.String(); w.Code != http.StatusServiceUnavailable || !strings.Contains(body, `"ready":false,"failing":["database"]`) || strings.Contains(body, "disk") {
		t.Errorf("/readyz gives %d: %s", w.Code, body)
	}
	if w := serve(t, httptest.NewRequest(http.MethodGet, "http://localhost/healthz", nil)); w.Code != http.StatusOK {
		t.Errorf("/healthz gives %d", w.Code)
	}
}

func TestOnlyAnAllowedOriginPassesAPreflight(t *testing.T) {
	for origin, want := range map[string]string{"http://localhost": "authorization", "https://example.com": ""} {
		r := httptest.NewRequest(http.MethodOptions, "http://localhost/v1/chat/completions", nil)
		r.Header.Set("Origin", origin)
		r.Header.Set("Access-Control-Request-Headers", "authorization")
		if w := serve(t, r); w.Header().Get("Access-Control-Allow-Headers") != want || (w.Code == http.StatusNoContent) != (want != "") {
			t.Errorf("%s gets %d with %v", origin, w.Code, w.Header())
		}
	}
}
