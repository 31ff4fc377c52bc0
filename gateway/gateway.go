// Package gateway is Crewgate's outside: the HTTP routes, the WebSocket protocol and the chat services.
package gateway

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/crews"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/chats"
	"github.com/crewgate/crewgate/gateway/internal/console"
	"github.com/crewgate/crewgate/gateway/internal/control"
	"github.com/crewgate/crewgate/gateway/internal/nodes"
	"github.com/crewgate/crewgate/gateway/internal/openai"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/gateway/internal/riskapi"
	"github.com/crewgate/crewgate/gateway/internal/signin"
	"github.com/crewgate/crewgate/gateway/internal/ws"
	"github.com/crewgate/crewgate/internal/nodelink"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/telemetry"
	"github.com/crewgate/crewgate/sandbox"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools"
)

// Options are the parts that a Gateway serves.
type Options struct {
	Config *configs.Live
	// Edit says where the config's files are.
	Edit      configs.Options
	Agents    *agents.Service
	Door      *tools.Door
	Crew      *crews.Crew
	Approvals *approvals.Desk
	Audit     *audit.Trail
	Nodes     *sandbox.Nodes
	// DB keeps the approvals that clients ask for on their own behalf.
	DB *store.DB
	// Storage returns what is wrong with the database, if anything is.
	Storage   func() error
	Manager   *Manager
	Telemetry *telemetry.Recorder
	Log       *slog.Logger
	Version   string
}

// Gateway is the handler of everything on the gateway's port.
type Gateway struct {
	opts    Options
	guard   *access.Guard
	sockets *ws.Server
	nodes   *nodes.Registry
	chats   *chats.Hub
	console http.Handler
	risk    *riskapi.API
	routes  *http.ServeMux
	started time.Time
	deaf    atomic.Bool
}

// New returns a Gateway, which the caller must Close.
func New(opts Options) *Gateway {
	g := &Gateway{opts: opts, guard: access.NewGuard(opts.Config.Current, opts.Audit, opts.Log), routes: http.NewServeMux(), started: time.Now()}
	g.nodes = nodes.New(nodes.Parts{DB: opts.DB, Audit: opts.Audit, Guard: g.guard, Links: opts.Nodes, Log: opts.Log})
	g.chats = chats.New(chats.Parts{Config: opts.Config.Current, DB: opts.DB, Agents: opts.Agents, Approvals: opts.Approvals, Audit: opts.Audit, Open: openChannel, Log: opts.Log})
	signIns := signin.Book{DB: opts.DB, Config: opts.Config.Current}
	g.sockets = ws.NewServer(ws.Parts{
		Config: opts.Config, Edit: opts.Edit, Agents: opts.Agents, Door: opts.Door, Crew: opts.Crew, Approvals: opts.Approvals, DB: opts.DB, Nodes: g.nodes,
		Manager: opts.Manager, Chats: g.chats, Guard: g.guard, SignIns: signIns, Audit: opts.Audit, Storage: opts.Storage, Log: opts.Log, Version: opts.Version,
	})
	api := &openai.API{Config: opts.Config.Current, Agents: opts.Agents, Guard: g.guard}
	g.console = (&console.Console{
		Config: opts.Config.Current, Guard: g.guard, SignIns: signIns, Audit: opts.Audit, Sockets: g.sockets, Log: opts.Log,
	}).Handler()
	g.routes.Handle("/console/", g.console)
	g.routes.HandleFunc("GET /{$}", g.root)
	g.routes.Handle("GET /ws", g.sockets)
	g.routes.Handle("GET "+nodelink.Path, g.nodes)
	g.routes.HandleFunc("GET /health", g.live)
	g.routes.HandleFunc("GET /healthz", g.live)
	g.routes.HandleFunc("GET /readyz", g.ready)
	g.routes.HandleFunc("GET /metrics", g.metrics)
	g.routes.Handle("GET /v1/models", api.Models())
	g.routes.Handle("GET /v1/models/{id...}", api.Models())
	g.routes.Handle("POST /v1/chat/completions", api.Completions())
	g.routes.HandleFunc("/v1/", openai.NotFound)
	controls := &control.API{Agents: opts.Agents, Guard: g.guard, Log: opts.Log}
	g.routes.HandleFunc("GET /tools", controls.Tools)
	hooks := &control.Hooks{API: controls, Config: opts.Config.Current}
	g.routes.HandleFunc("POST /hooks/wake", hooks.Wake)
	g.routes.HandleFunc("POST /hooks/agent", hooks.Agent)
	g.routes.HandleFunc("POST /tools/invoke", controls.Invoke)
	g.routes.HandleFunc("GET /api/workspaces/{id}", controls.Workspace)
	g.routes.HandleFunc("PATCH /api/workspaces/{id}", controls.PatchWorkspace)
	g.risk = &riskapi.API{
		Config: opts.Config, Edit: opts.Edit, DB: opts.DB, Door: opts.Door, Consult: opts.Agents.Consult, Approvals: opts.Approvals, Audit: opts.Audit, Guard: g.guard, Log: opts.Log,
	}
	g.risk.Register(g.routes)
	return g
}

func (g *Gateway) root(w http.ResponseWriter, r *http.Request) {
	if websocket.IsWebSocketUpgrade(r) {
		g.sockets.ServeHTTP(w, r)
	} else {
		g.console.ServeHTTP(w, r)
	}
}

// Keyless returns the handler of the risk guard's loopback listener.
func (g *Gateway) Keyless() http.Handler { return g.risk.Keyless() }

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The guard wraps the body, and the server must still see its own to refuse a large one unread.
	r = new(*r)
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")
	// A chat service comes under any host name, with a secret of its own. It gets none of our routes.
	if hook := g.chats.Webhook(r.URL.Path); hook != nil && r.Method == http.MethodPost {
		if _, ours := g.routes.Handler(r); ours == "" {
			if denial := g.guard.Count(security.Principal{User: "webhook:" + r.URL.Path}, r); denial != nil {
				reply.Deny(w, denial)
			} else {
				hook.ServeHTTP(w, r)
			}
			return
		}
	}
	if denial := g.guard.Screen(r); denial != nil {
		reply.Deny(w, denial)
		return
	}
	if origin := r.Header.Get("Origin"); origin != "" {
		header.Set("Access-Control-Allow-Origin", origin)
		if r.Method == http.MethodOptions {
			header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
			header.Set("Access-Control-Allow-Methods", "GET, POST, PATCH")
			w.WriteHeader(http.StatusNoContent)
			return
		}
	}
	g.routes.ServeHTTP(w, r)
}

// Status returns what the method status tells an owner.
func (g *Gateway) Status(ctx context.Context) (protocol.Status, error) { return g.sockets.Status(ctx) }

// Reconfigured closes the connections whose keys the config no longer admits, and connects its chat accounts.
func (g *Gateway) Reconfigured() {
	g.sockets.Recheck()
	g.chats.Sync()
}

// Deafen takes no more messages from chat services, which then keep them for the next start,
// and tells a proxy to send its clients elsewhere.
func (g *Gateway) Deafen() {
	g.deaf.Store(true)
	g.chats.Deafen()
}

// Close ends the WebSocket connections, which http.Server.Shutdown leaves open.
func (g *Gateway) Close() {
	g.chats.Close()
	g.sockets.Close()
	g.nodes.Close()
	g.guard.Close()
}

func (g *Gateway) live(w http.ResponseWriter, _ *http.Request) {
	reply.JSON(w, http.StatusOK, struct {
		OK     bool   `json:"ok"`
		Status string `json:"status"`
	}{true, "live"})
}

// ready needs no key, so it names the failing part and keeps the cause for status.
func (g *Gateway) ready(w http.ResponseWriter, _ *http.Request) {
	status, failing := http.StatusOK, []string{}
	if g.opts.Storage() != nil {
		status, failing = http.StatusServiceUnavailable, append(failing, "database")
	}
	if g.deaf.Load() {
		status, failing = http.StatusServiceUnavailable, append(failing, "stopping")
	}
	reply.JSON(w, status, struct {
		Ready    bool     `json:"ready"`
		Failing  []string `json:"failing"`
		UptimeMs int64    `json:"uptimeMs"`
	}{len(failing) == 0, failing, time.Since(g.started).Milliseconds()})
}
