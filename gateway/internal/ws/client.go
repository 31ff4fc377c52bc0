package ws

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gorilla/websocket"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/intake"
	"github.com/crewgate/crewgate/gateway/internal/signin"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
)

// One connection may have this much under way.
const (
	maxPendingRequests = 512
	maxPendingBytes    = 4 * protocol.MaxFrameBytes
)

// client is one connection.
type client struct {
	*Server
	socket *socket
	// pass is whole for a browser that signed in to the console.
	pass  signin.Pass
	claim access.Claim

	who        security.Principal
	program    string
	scopes     []string
	toolEvents bool
	execEvents bool
	backlog    backlog
	introduced atomic.Bool
	subscribed atomic.Bool

	mu           sync.Mutex
	pending      int
	pendingBytes int
	// latest is the last request about each session that has had no response.
	latest map[string]*call
}

// call is one request being served.
type call struct {
	*client
	id, method string
	// answered is closed by the first response.
	answered chan struct{}
	once     sync.Once
}

// serve reads requests until the connection ends, and waits for their handlers.
func (c *client) serve(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer cancel()
	c.latest = map[string]*call{}
	for {
		data, err := c.read(protocol.MaxFrameBytes)
		if err != nil || !c.stillAdmitted() {
			return
		}
		request, refusal := parseRequest(data)
		if refusal == nil {
			refusal = c.dispatch(ctx, &handlers, request)
		}
		if refusal != nil {
			c.refuse(request.ID, request.Method, refusal)
		}
	}
}

// stillAdmitted closes the connection if its key has been withdrawn or changed.
func (c *client) stillAdmitted() bool {
	who, denial := c.Guard.Verify(c.claim)
	if denial != nil || who != c.who {
		c.socket.close(websocket.ClosePolicyViolation, "unauthorized: this connection's key was changed or withdrawn")
		return false
	}
	return true
}

// dispatch starts a request's handler. Requests run side by side, but those
// about one session are taken up in the order that they were sent.
func (c *client) dispatch(ctx context.Context, handlers *sync.WaitGroup, request protocol.Frame) *protocol.Error {
	m, ok := c.methods[request.Method]
	if !ok {
		return invalid("unknown method: %.100s", request.Method)
	}
	if !c.may(m.scope) {
		return &protocol.Error{Code: protocol.CodeForbidden, Message: "missing scope: " + m.scope,
			Details: protocol.Details{Code: "MISSING_SCOPE", MissingScope: m.scope, RequiredScopes: []string{m.scope}}}
	}
	var about struct{ SessionKey, Key string }
	_ = json.Unmarshal(request.Params, &about) // The handler reports bad parameters.
	session := sessionName(cmp.Or(about.SessionKey, about.Key))
	this := &call{client: c, id: request.ID, method: request.Method, answered: make(chan struct{})}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending >= maxPendingRequests || c.pendingBytes+len(request.Params) > maxPendingBytes {
		return busy("too many requests are under way on this connection; wait for their responses")
	}
	end, denial := c.Guard.Begin(c.who, len(request.Params))
	if denial != nil {
		return busy(denial.Message)
	}
	c.pending, c.pendingBytes = c.pending+1, c.pendingBytes+len(request.Params)
	previous := c.latest[session]
	if m.scope != protocol.ScopeRead && request.Method != "agent.wait" {
		c.latest[session] = this
	}
	handlers.Go(func() {
		defer end()
		defer this.retire(session, len(request.Params))
		if previous != nil {
			<-previous.answered
		}
		this.answer(m.handle(ctx, this, request))
	})
	return nil
}

// sessionName is the same for every spelling of a session's key. It is also the
// same for two agents' sessions of one name, which costs only a short wait.
func sessionName(key string) string {
	key = strings.ToLower(strings.TrimSpace(key))
	if full, ok := strings.CutPrefix(key, "agent:"); ok {
		_, key, _ = strings.Cut(full, ":")
	}
	return key
}

func (c *call) retire(session string, size int) {
	if fault := recover(); fault != nil {
		c.Log.Error("a request panicked", "panic", fault, "stack", string(debug.Stack()))
		c.answer(nil, errors.New("a fault in Crewgate"))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending, c.pendingBytes = c.pending-1, c.pendingBytes-size
	if c.latest[session] == c {
		delete(c.latest, session)
	}
}

// answer sends a response, unless the handler has said all that it had to.
func (c *call) answer(payload any, err error) {
	if err != nil {
		c.refuse(c.id, c.method, c.protocolError(err))
	} else if payload != nil {
		c.respond(c.id, payload, nil)
	}
	c.unblock()
}

// unblock lets the next request about the same session begin.
func (c *call) unblock() { c.once.Do(func() { close(c.answered) }) }

// refuse also logs, as many clients do not show what was refused.
func (c *client) refuse(id, method string, refusal *protocol.Error) {
	c.Log.Debug("request refused", "user", c.who.User, "method", fmt.Sprintf("%.100s", method), "cause", refusal.Message)
	c.respond(id, nil, refusal)
}

func (c *client) respond(id string, payload any, refusal *protocol.Error) {
	frame := protocol.Frame{Type: protocol.TypeResponse, ID: id, OK: new(refusal == nil), Error: refusal}
	if refusal == nil {
		frame.Payload = encode(payload)
	}
	// Clients drop the connection over a larger frame. The margin is for the id.
	if len(frame.Payload) > protocol.MaxFrameBytes-8*maxIDBytes {
		frame.OK, frame.Payload = new(false), nil
		frame.Error = invalid("the response is larger than %d MiB; ask for less, as with limit or maxChars", protocol.MaxFrameBytes>>20)
	}
	c.socket.frame(frame)
}

// method is a handler, and the scope that it takes.
type method struct {
	scope  string
	handle func(context.Context, *call, protocol.Frame) (any, error)
}

// needs makes a method of a handler with typed parameters. Unknown ones are refused.
func needs[P any](scope string, handle func(context.Context, *call, P) (any, error)) method {
	return method{scope, func(ctx context.Context, c *call, request protocol.Frame) (any, error) {
		var params P
		if len(request.Params) > 0 {
			decoder := json.NewDecoder(bytes.NewReader(request.Params))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&params); err != nil {
				return nil, invalid("invalid %s params: %v", request.Method, intake.Explain(err))
			}
		}
		return handle(ctx, c, params)
	}}
}

func invalid(format string, args ...any) *protocol.Error {
	return &protocol.Error{Code: protocol.CodeInvalid, Message: fmt.Sprintf(format, args...)}
}

func busy(message string) *protocol.Error {
	return &protocol.Error{Code: protocol.CodeUnavailable, Message: message, Retryable: true, RetryAfterMs: 1000}
}

func (c *client) protocolError(err error) *protocol.Error {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal
	}
	because := func(reason string) *protocol.Error {
		return &protocol.Error{Code: protocol.CodeInvalid, Message: err.Error(), Details: protocol.Details{Reason: reason}}
	}
	switch {
	case errors.Is(err, agents.ErrInvalid), errors.Is(err, agents.ErrNotFound), errors.Is(err, approvals.ErrInvalid):
		return invalid("%v", err)
	case errors.Is(err, agents.ErrConflict):
		return because("chat-request-conflict")
	case errors.Is(err, approvals.ErrNotFound):
		return because(protocol.ReasonNotFound)
	case errors.Is(err, approvals.ErrResolved):
		return because(protocol.ReasonAlreadyResolved)
	case errors.Is(err, approvals.ErrNoOffer):
		return because(protocol.ReasonNoAlways)
	case errors.Is(err, agents.ErrForbidden), errors.Is(err, approvals.ErrForbidden):
		return &protocol.Error{Code: protocol.CodeForbidden, Message: err.Error()}
	case !errors.Is(err, agents.ErrBusy) && !errors.Is(err, context.Canceled):
		c.Log.Error("a request failed", "user", c.who.User, "error", err)
	}
	return busy(err.Error())
}
