// Package ws serves OpenClaw's WebSocket protocol.
package ws

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/crews"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/chats"
	"github.com/crewgate/crewgate/gateway/internal/manage"
	"github.com/crewgate/crewgate/gateway/internal/nodes"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/gateway/internal/signin"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools"
)

// maxStrangers bounds the connections that have yet to present a key.
const maxStrangers = 1024

// Parts are what a Server works with.
type Parts struct {
	Config    *configs.Live
	Edit      configs.Options
	Agents    *agents.Service
	Door      *tools.Door
	Crew      *crews.Crew
	Approvals *approvals.Desk
	DB        *store.DB
	Manager   *manage.Manager
	Nodes     *nodes.Registry
	Chats     *chats.Hub
	Guard     *access.Guard
	SignIns   signin.Book
	Audit     *audit.Trail
	Storage   func() error
	Log       *slog.Logger
	Version   string
}

// Server is the WebSocket endpoint.
type Server struct {
	Parts
	methods   map[string]method
	started   time.Time
	spare     *sync.Pool
	strangers *lru.Cache[*client, struct{}]

	life     context.Context
	end      context.CancelFunc
	handlers sync.WaitGroup

	mu        sync.Mutex
	audiences map[security.Principal]*audience
}

// NewServer returns a Server, which the caller must Close.
func NewServer(parts Parts) *Server {
	s := &Server{
		Parts: parts, methods: methods(), started: time.Now(), spare: newSpareBuffers(),
		audiences: map[security.Principal]*audience{},
	}
	// The oldest makes way, so that idle strangers cannot keep everyone else out.
	s.strangers, _ = lru.NewWithEvict(maxStrangers, func(c *client, _ struct{}) { // It fails only for a size below one.
		if !c.introduced.Load() {
			c.socket.close(websocket.CloseTryAgainLater, "too many connections are signing in")
		}
	})
	s.life, s.end = context.WithCancel(context.Background())
	context.AfterFunc(s.life, s.DB.Listen(store.SignOutsTopic, s.dismiss))
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	claim := s.Guard.Claim(r)
	if claim.Key != "" {
		if _, denial := s.Guard.Admit(claim); denial != nil {
			reply.Deny(w, denial)
			return
		}
	}
	if !s.letIn() {
		reply.Error(w, http.StatusServiceUnavailable, "", "the gateway is stopping; try again shortly")
		return
	}
	defer s.handlers.Done()

	socket, err := upgrade(w, r, s.spare)
	if err != nil {
		// The upgrader has answered the client.
		return
	}
	defer socket.wait()
	defer socket.close(websocket.CloseNormalClosure, "")
	defer context.AfterFunc(s.life, func() {
		socket.event(protocol.EventShutdown, encode(protocol.Shutdown{Reason: "the gateway is stopping"}))
		socket.close(websocket.CloseServiceRestart, "the gateway is stopping")
	})()

	c := &client{Server: s, socket: socket, claim: claim, pass: signin.Pass{Cookie: signin.CookieOf(r)}}
	s.strangers.Add(c, struct{}{})
	id, ok := c.handshake()
	c.introduced.Store(true)
	if s.strangers.Remove(c); !ok {
		return
	}
	leave, denial := s.Guard.Connect(c.who)
	if denial != nil {
		c.respond(id, nil, busy(denial.Message))
		socket.close(websocket.CloseTryAgainLater, denial.Message)
		return
	}
	defer leave()
	c.backlog.open()
	// Joining comes first, so that no event after the hello is missed.
	defer s.join(c, func() { c.respond(id, c.hello(), nil) })()
	// A key that was withdrawn between the sign-in and the joining has escaped Recheck.
	if c.stillAdmitted() {
		c.catchUp(s.life)
		c.serve(s.life)
	}
}

func (s *Server) letIn() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.handlers.Add(1)
	return true
}

// Recheck closes the connections whose keys no longer stand for the same person.
func (s *Server) Recheck() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.audiences {
		a.each(func(c *client) { c.stillAdmitted() })
	}
}

// Clients counts those that are signed in.
func (s *Server) Clients() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.audiences {
		a.each(func(*client) { n++ })
	}
	return n
}

// Close says goodbye to every client and waits until they are gone.
func (s *Server) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.handlers.Wait()
}
