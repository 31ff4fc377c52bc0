package agents

import (
	"context"
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools"
)

// errand is where a run's work came from, and where its answer goes. It passes
// from a run to those that bring it results. It is stored.
type errand struct {
	Chat security.Chat `json:"chat,omitzero"`
	// ReplyTo is the chat's id of the person's message.
	ReplyTo string `json:"replyTo,omitempty"`
	// Origin is the key of the person's message, unless the run is that message.
	Origin string `json:"origin,omitempty"`
	// Task is the one that the run is part of, and Deadline that task's.
	Task     string    `json:"task,omitempty"`
	Deadline time.Time `json:"deadline,omitzero"`
	Depth    int       `json:"depth,omitempty"`
	// Lineage holds the sessions that handed the work on, the nearest last.
	Lineage []tools.Ancestor `json:"lineage,omitempty"`
	Duty    *duty            `json:"duty,omitempty"`
	// ShownIn is the session in which the person addressed this one's agent by name.
	ShownIn *shownIn `json:"shownIn,omitempty"`
}

type shownIn struct {
	Key       string `json:"key"`
	Agent     string `json:"agent"`
	SessionID string `json:"sessionId"`
	// Typed is the start of the message, which named the agent.
	Typed string `json:"typed,omitempty"`
	// Name is that of the agent that answers.
	Name string `json:"name,omitempty"`
}

// audience is the session under whose key the run's events are published.
func (r *run) audience() address {
	if r.ShownIn == nil {
		return r.address
	}
	return address{key: r.ShownIn.Key, agent: r.ShownIn.Agent, space: r.address.space}
}

// newRun returns a run that the gateway starts itself, for the request's sender.
func newRun(key string, session store.Session, req request) *run {
	now := time.Now()
	req.QueueMode = "followup"
	return &run{
		key: store.RunKey{Space: req.Sender.Space(), Key: key}, id: uuid.NewString(), address: addressOf(session), sessionID: session.ID,
		position: now.UnixMicro(), acceptedAt: now, request: req, done: make(chan struct{}),
	}
}

// row returns the write that puts a run on disk.
func (r *run) row(digest string) store.Write {
	body, err := json.Marshal(r.request)
	if err != nil {
		return func(*store.Tx) error { return err }
	}
	return store.AcceptRun(store.Run{
		RunKey: r.key, ID: r.id, SessionID: r.sessionID, TaskID: r.Task, Position: r.position,
		Digest: digest, AcceptedAt: r.acceptedAt.UnixMilli(), Request: body,
	})
}

// launch returns the write that accepts one of the gateway's own runs, with no
// regard to the queue's cap, and queues it once that is on disk.
func (s *Service) launch(r *run) store.Write {
	if s.db.Shared() {
		return store.All(r.row(""), r.dispatch())
	}
	return store.All(r.row(""), store.OnCommit(func() {
		s.mu.Lock()
		s.open[r.key] = r
		s.mu.Unlock()
		if !s.enlist() {
			return
		}
		// Whoever holds the gate may be waiting for the run that is committing.
		go func() {
			defer s.workers.Done()
			l, leave := s.enter(r.address.key)
			defer leave()
			s.enqueue(l, r)
		}()
	}))
}

// invoker is the run whose tool call is being served.
type invoker struct {
	*Service
	session store.Session
	run     *run
}

type invokerKey struct{}

func (i invoker) into(ctx context.Context) context.Context {
	return context.WithValue(ctx, invokerKey{}, i)
}

// served makes a tool's work out of a function that needs the Service. Only a
// Service calls the Door, so the context of any work has one.
func served(do func(context.Context, invoker) (string, error)) func(context.Context) (tools.Result, error) {
	return func(ctx context.Context) (tools.Result, error) {
		text, err := do(ctx, ctx.Value(invokerKey{}).(invoker))
		return tools.Result{Text: text}, err
	}
}
