package agents

import (
	"strings"
	"sync"
	"time"

	"github.com/crewgate/crewgate/security"
)

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	RunStarted EventKind = "runStarted"
	// TextGrew carries Text and Delta. When a failed reply is withdrawn, Replace
	// is set and Delta is the whole text.
	TextGrew EventKind = "text"
	// The tool events carry Tool.
	ToolStarted  EventKind = "toolStarted"
	ToolProgress EventKind = "toolProgress"
	ToolEnded    EventKind = "toolEnded"
	// The approval events carry Tool, with its ApprovalID.
	ApprovalAsked EventKind = "approvalAsked"
	ApprovalEnded EventKind = "approvalEnded"
	// The compaction events carry nothing more.
	CompactionStarted EventKind = "compactionStarted"
	CompactionEnded   EventKind = "compactionEnded"
	// RunEnded carries Outcome, which is on disk by then.
	RunEnded EventKind = "runEnded"
	// SessionChanged has no run. Its Text is patch, reset or delete.
	SessionChanged EventKind = "sessionChanged"
	// JobChanged has no run or session, and carries Job.
	JobChanged EventKind = "jobChanged"
	// NoticeRaised has no run or session, and goes to owners only. Its Text is the notice.
	NoticeRaised EventKind = "notice"
)

// Event is live news of a session. Events are not stored: the journal is the record.
type Event struct {
	Kind       EventKind
	At         time.Time
	RunID      string
	Seq        int
	SessionKey string
	SessionID  string
	AgentID    string
	// Reply is set if a chat waits for the run's answer.
	Reply *PendingReply

	Text    string
	Delta   string
	Replace bool
	Tool    ToolEvent
	Outcome Outcome
	Job     JobRun
	// Shown is to be called by a watcher that put a notice before a person.
	// Otherwise the notice waits for UntoldNotices.
	Shown func() `json:"-"`
}

// PendingReply is a Delivery to come.
type PendingReply struct {
	// Key is the one that it will be queued under.
	Key     string
	To      security.Chat
	ReplyTo string
	// Speaker goes before its text.
	Speaker string
}

// ToolEvent is the state of one tool call.
type ToolEvent struct {
	CallID string
	Name   string
	// Args is the argument text as the model wrote it, which may be invalid JSON.
	Args       string
	Output     string
	IsError    bool
	ApprovalID string
}

type watcher struct {
	who security.Principal
	see func(Event)
}

type watchers struct {
	mu sync.RWMutex
	// bySpace spares an event a look at each of thousands of people.
	bySpace map[string]map[*watcher]struct{}
}

// Watch passes see the events of the sessions that the principal may see, until
// stop is called. It is called on the runs' own goroutines, and must not block.
func (s *Service) Watch(who security.Principal, see func(Event)) (stop func()) {
	w, ws, space := &watcher{who, see}, &s.watchers, who.Space()
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.bySpace == nil {
		ws.bySpace = map[string]map[*watcher]struct{}{}
	}
	if ws.bySpace[space] == nil {
		ws.bySpace[space] = map[*watcher]struct{}{}
	}
	ws.bySpace[space][w] = struct{}{}
	return func() {
		ws.mu.Lock()
		defer ws.mu.Unlock()
		if delete(ws.bySpace[space], w); len(ws.bySpace[space]) == 0 {
			delete(ws.bySpace, space)
		}
	}
}

// publish sends an event of the session at an address. The zero address reaches only owners.
func (ws *watchers) publish(at address, e Event) {
	e.At, e.AgentID = time.Now(), at.agent
	ws.mu.RLock()
	defer ws.mu.RUnlock()
	// Whoever may see a session has the empty space, or one that begins its name.
	name := strings.TrimPrefix(at.key, "agent:"+at.agent+":")
	for end := range len(name) + 1 {
		if end > 0 && (end == len(name) || name[end] != ':') {
			continue
		}
		for w := range ws.bySpace[name[:end]] {
			var visible bool
			if e.SessionKey, visible = at.keyFor(w.who); visible {
				w.see(e)
			}
		}
	}
}

// emit numbers and publishes an event of a run.
func (s *Service) emit(r *run, e Event) {
	if r.Echo != nil {
		return
	}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.events++
	e.RunID, e.Seq, e.SessionID = r.key.Key, r.events, r.sessionID
	if r.answersChat() {
		e.Reply = &PendingReply{Key: r.id, To: r.Chat, ReplyTo: r.ReplyTo, Speaker: r.speaker()}
	}
	s.publish(r.audience(), r.key, e)
}
