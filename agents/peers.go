package agents

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/crewgate/crewgate/internal/store"
)

// What replicas tell and ask each other.
const (
	eventsTopic    = "events"
	busyTopic      = "busy sessions"
	processesTopic = "stop processes"
	forgetTopic    = "forget session"
	unindexTopic   = "unindex session"
)

// peerPatience is all that a frozen replica can add to a request.
const peerPatience = time.Second

// relayed is an event on its way to the other replicas.
type relayed struct {
	Key, Agent, Space string
	Run               store.RunKey
	Event             Event
	// Before is how much text came before the Delta of a TextGrew, whose Text stays behind.
	Before int `json:",omitempty"`
}

// publish sends an event of the session at an address to the watchers of every replica.
func (s *Service) publish(at address, run store.RunKey, e Event) {
	if s.db.Shared() {
		news := relayed{Key: at.key, Agent: at.agent, Space: at.space, Run: run, Event: e}
		if e.Kind == TextGrew {
			news.Event.Text, news.Before = "", len(e.Text)-len(e.Delta)
		}
		text, _ := json.Marshal(news) // Plain data always encodes.
		s.db.Spread(eventsTopic, string(text))
	}
	s.watchers.publish(at, e)
}

func (s *Service) hearPeers() {
	// A replica that dies leaves its runs' texts here.
	texts, _ := lru.New[store.RunKey, string](2 * maxOpenRuns) // It fails only for a size below one.
	s.partings = append(s.partings,
		s.db.Listen(eventsTopic, func(payload string) { s.relay(payload, texts) }),
		store.Answer(s.db, busyTopic, func(_ context.Context, key string) []busySession { return s.busyHere(key) }),
		store.Answer(s.db, processesTopic, func(_ context.Context, ids []string) bool {
			s.stopProcessesHere(ids)
			return true
		}),
		store.Undertake(s.db, invokeTopic, s.invokeForPeer),
		s.db.Handle(forgetTopic, func(ctx context.Context, id string) { s.logFailure(ctx, s.forgetHere(ctx, id)) }),
		s.db.Handle(unindexTopic, func(ctx context.Context, id string) { s.logFailure(ctx, s.memory.Forget(ctx, id)) }),
	)
}

func (s *Service) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.log.Warn("this replica still has text of a session that another removed", "error", err)
	}
}

func (s *Service) relay(payload string, texts *lru.Cache[store.RunKey, string]) {
	var news relayed
	if json.Unmarshal([]byte(payload), &news) != nil {
		return
	}
	e := news.Event
	switch e.Kind {
	case TextGrew:
		said, _ := texts.Get(news.Run)
		if len(said) < news.Before {
			// The beginning was missed. The run's end has it all.
			return
		}
		e.Text = said[:news.Before] + e.Delta
		texts.Add(news.Run, e.Text)
	case RunEnded:
		texts.Remove(news.Run)
	case NoticeRaised:
		e.Shown = func() {}
	default:
	}
	s.receipts.await(news.Run)
	s.watchers.publish(address{key: news.Key, agent: news.Agent, space: news.Space}, e)
}

func askPeers[A, Q any](ctx context.Context, db *store.DB, topic string, question Q) []A {
	if !db.Shared() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	return store.Ask[A](ctx, db, topic, question)
}

// stopProcesses kills some sessions' commands, wherever they run.
func (s *Service) stopProcesses(ctx context.Context, sessionIDs ...string) {
	s.stopProcessesHere(sessionIDs)
	askPeers[bool](ctx, s.db, processesTopic, sessionIDs)
}

func (s *Service) stopProcessesHere(sessionIDs []string) {
	for _, id := range sessionIDs {
		s.door.StopProcesses(id)
	}
}

// busySession is a session that has runs. Waiting is nil unless one is active.
type busySession struct {
	Key, Agent, Space string
	Waiting           *Waiting
	Queued            int
}

// busy returns the busy sessions of all replicas by their keys, or only the one at a key.
func (s *Service) busy(ctx context.Context, key string) map[string]busySession {
	found := s.busyHere(key)
	if key == "" || len(found) == 0 {
		found = append(found, slices.Concat(askPeers[[]busySession](ctx, s.db, busyTopic, key)...)...)
	}
	byKey := make(map[string]busySession, len(found))
	for _, b := range found {
		byKey[b.Key] = b
	}
	return byKey
}

func (s *Service) busyHere(key string) (found []busySession) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lanes := s.lanes
	if key != "" {
		lanes = map[string]*lane{key: s.lanes[key]}
	}
	for _, l := range lanes {
		switch {
		case l != nil && l.active != nil:
			found = append(found, busySession{l.key, l.active.address.agent, l.active.address.space, l.waiting(), len(l.queue)})
		case l != nil && len(l.queue) > 0:
			found = append(found, busySession{Key: l.key, Queued: len(l.queue)})
		}
	}
	return found
}
