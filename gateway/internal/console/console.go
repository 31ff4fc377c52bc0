// Package console serves the web console. Its pages are clients of the WebSocket protocol;
// the routes here are only those that a browser cannot do over a socket.
package console

import (
	"log/slog"
	"net/http"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/gateway/internal/signin"
	"github.com/crewgate/crewgate/security/audit"
)

// Console is the console's side of the gateway.
type Console struct {
	Config  func() *configs.Config
	Guard   *access.Guard
	SignIns signin.Book
	Audit   *audit.Trail
	// Sockets serves the protocol.
	Sockets http.Handler
	Log     *slog.Logger
}

// Handler serves the page at /, and the routes under /console.
func (c *Console) Handler() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /{$}", c.servePage)
	routes.Handle("GET /console/ws", c.Sockets)
	routes.HandleFunc("GET /console/frame", serveFrame)
	routes.HandleFunc("GET /console/{asset...}", serveAsset)
	routes.Handle("POST /console/sign-in", ownPagesOnly(c.signIn))
	routes.Handle("POST /console/sign-out", ownPagesOnly(c.signOut))
	routes.Handle("POST /console/audit", ownPagesOnly(c.exportAudit))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if c.Config().Gateway.ControlUI.Enabled {
			routes.ServeHTTP(w, r)
		} else {
			reply.Error(w, http.StatusNotFound, "", "the web console is off; gateway.controlUi.enabled switches it on")
		}
	})
}

// ownPagesOnly also refuses the other origins that the config admits to the API.
func ownPagesOnly(handle http.HandlerFunc) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reply.Error(w, http.StatusForbidden, "ORIGIN_NOT_ALLOWED", "only the console's own page may call this")
	}))
	return protection.Handler(handle)
}

func (c *Console) storageFailed(w http.ResponseWriter, err error) {
	c.Log.Error("a request of the console failed", "error", err)
	reply.Error(w, http.StatusServiceUnavailable, "", "the gateway's database failed; its log has the cause")
}
