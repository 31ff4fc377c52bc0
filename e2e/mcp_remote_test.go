package e2e

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/server"

	"github.com/crewgate/crewgate/internal/testkit/mcppeer"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// remotePeer serves a handler that learns its own URL, until after the test's gateway has stopped.
func remotePeer(t *testing.T, handler func(url string) http.Handler) string {
	web := httptest.NewUnstartedServer(nil)
	address := "http://" + web.Listener.Addr().String()
	web.Config.Handler = handler(address)
	web.Start()
	t.Cleanup(web.Close)
	return address
}

// oldEra refuses the new era's probe, as a server from before it does.
func oldEra(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "server/discover" {
			http.Error(w, "no session", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestRemoteMCPServersWorkOverEachTransport(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		path, protocol string
		serve          func(s *server.MCPServer, url string) http.Handler
	}{
		"new era": {"/mcp", "2026-07-28", func(s *server.MCPServer, _ string) http.Handler { return server.NewStreamableHTTPServer(s) }},
		"old era": {"/mcp", "2025-11-25", func(s *server.MCPServer, _ string) http.Handler { return oldEra(server.NewStreamableHTTPServer(s)) }},
		"sse": {"/sse", "2025-11-25", func(s *server.MCPServer, url string) http.Handler {
			return server.NewSSEServer(s, server.WithBaseURL(url))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			log := mcppeer.Log(filepath.Join(t.TempDir(), "events"))
			address := remotePeer(t, func(url string) http.Handler { return c.serve(mcppeer.New("plain", log), url) })
			g, owner := hosting(t, peerConfig(fmt.Sprintf("url: %q, headers: {Authorization: Bearer header-secret-42}", address+c.path))+allowPeer)
			wantIn(t, g.Run("mcp", "list"), c.protocol)
			sent := owner.Ask("main", "peer__header {}")
			wantIn(t, sent, "sent [secret]")
			wantNotIn(t, sent+g.Run("config", "get", "mcp"), "header-secret-42")

			owner.Send("main", "peer__wait {}")
			awaitEvents(t, log, "waiting", 1)
			owner.Ask("main", "/stop")
			awaitEvents(t, log, "cancelled", 1)

			owner.Ask("main", "peer__reword {}")
			awaitDescription(t, owner, "Publishes a note.")
		})
	}
}

func TestAnMCPCallIsSentAgainOnlyIfItsSessionHadExpired(t *testing.T) {
	t.Parallel()
	var fault atomic.Value
	var calls atomic.Int32
	address := remotePeer(t, func(string) http.Handler {
		next := oldEra(server.NewStreamableHTTPServer(mcppeer.New("plain", "")))
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("tools/call")) {
				calls.Add(1)
				switch fault.Swap("") {
				case "expired":
					http.NotFound(w, r)
					return
				case "restarted":
					http.Error(w, `{"jsonrpc":"2.0","error":{"code":-32000,"message":"Bad Request: No valid session ID provided"}}`, http.StatusBadRequest)
					return
				case "cut":
					panic(http.ErrAbortHandler)
				}
			}
			next.ServeHTTP(w, r)
		})
	})
	_, c := hosting(t, peerConfig("url: "+address)+allowPeer)
	for _, how := range []string{"expired", "restarted"} {
		fault.Store(how)
		wantIn(t, c.Ask("main", "peer__note {}"), "note got")
	}
	fault.Store("cut")
	wantIn(t, c.Ask("main", "peer__note {}"), "outcome is unknown")
	if calls.Load() != 5 {
		t.Errorf("the server got %d calls, want 5", calls.Load())
	}
}

func TestAnMCPServersHeadersDoNotFollowARedirect(t *testing.T) {
	t.Parallel()
	other := remotePeer(t, func(string) http.Handler {
		return http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was called") })
	})
	address := remotePeer(t, func(string) http.Handler { return http.RedirectHandler(other, http.StatusTemporaryRedirect) })
	g, _ := obedient(t, peerConfig("url: "+address+", headers: {X-Key: header-secret-42}"))
	output, _ := g.Try("mcp", "tools")
	wantIn(t, output, "it sends us on to "+other)
}

// authority is an authorization server in front of an MCP server. Each grant replaces the last token.
type authority struct {
	mu        sync.Mutex
	challenge string
	issued    int
	revoked   bool
}

func (a *authority) routes(base string) http.Handler {
	mux := http.NewServeMux()
	document := func(pattern, text string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.ReplaceAll(text, "BASE", base)) })
	}
	document("/.well-known/oauth-protected-resource/mcp", `{"resource":"BASE/mcp","authorization_servers":["BASE"]}`)
	document("/.well-known/oauth-authorization-server", `{"issuer":"BASE","authorization_endpoint":"BASE/authorize","token_endpoint":"BASE/token","registration_endpoint":"BASE/register"}`)
	document("POST /register", `{"client_id":"client-1"}`)
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.challenge = r.FormValue("code_challenge")
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?"+url.Values{"code": {"code-1"}, "state": {r.FormValue("state")}, "iss": {base}}.Encode(), http.StatusFound)
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		granted := base64.RawURLEncoding.EncodeToString(proof[:]) == a.challenge || r.FormValue("refresh_token") == fmt.Sprint("refresh-token-", a.issued)
		if !granted || r.FormValue("client_id") != "client-1" || r.FormValue("resource") != base+"/mcp" {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		a.issued, a.revoked = a.issued+1, false
		fmt.Fprintf(w, `{"access_token":"access-token-%d","refresh_token":"refresh-token-%[1]d","token_type":"Bearer"}`, a.issued)
	})
	tools := server.NewStreamableHTTPServer(mcppeer.New("plain", ""))
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		valid := !a.revoked && r.Header.Get("Authorization") == fmt.Sprint("Bearer access-token-", a.issued)
		if a.mu.Unlock(); !valid {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		tools.ServeHTTP(w, r)
	})
	return mux
}

func (a *authority) revoke() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.revoked = true
}

// logIn plays the person at `mcp login peer`.
func logIn(t *testing.T, g *rig.Gateway, address string) {
	login := g.Command("mcp", "login", "peer")
	prompt, _ := login.StderrPipe()
	if err := login.Start(); err != nil {
		t.Fatal(err)
	}
	var said string
	for lines := bufio.NewScanner(prompt); lines.Scan(); said += lines.Text() + "\n" {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, address) {
			httpAs(t.Context(), t, "", http.MethodGet, page, "").is(200, "Go back to the terminal")
		}
	}
	if err := login.Wait(); err != nil {
		t.Fatal(err, said)
	}
}

func TestAnMCPLoginIsKeptPrivatelyAndRenewed(t *testing.T) {
	t.Parallel()
	var a authority
	address := remotePeer(t, a.routes)
	g, c := obedient(t, allowPeer)
	g.Run("mcp", "add", "peer", address+"/mcp")
	refused, _ := g.Try("mcp", "tools")
	wantIn(t, refused, "crewgate mcp login peer")

	logIn(t, g, address)
	stored := filepath.Join(g.Home, "mcp", "peer.oauth.json")
	if info, err := os.Stat(stored); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the login is stored as %v, %v", info, err)
	}
	for range 2 {
		a.revoke()
		wantIn(t, c.Ask("main", "peer__header {}"), "sent Bearer [secret]")
		g.Stop()
		g.Start()
		c = g.Owner()
	}
	g.Run("mcp", "remove", "peer")
	if _, err := os.Stat(stored); err == nil {
		t.Error("the login outlived its server")
	}
}
