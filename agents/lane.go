package agents

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

// run is an accepted message that has no outcome yet.
type run struct {
	key store.RunKey
	// id is the run's name in the journal, where keys of several spaces meet.
	id         string
	address    address
	sessionID  string
	position   int64
	acceptedAt time.Time
	request
	// inherited is the run's row, if it was accepted before this process started.
	inherited *store.Run
	// delegated says that the run has handed work on.
	delegated bool

	// cancel and joined are set while the run is its lane's active one, under Service.mu.
	cancel context.CancelCauseFunc
	// joined are the later messages that steer this run.
	joined  []*run
	waiting atomic.Pointer[Waiting]

	emitting sync.Mutex
	events   int

	outcome Outcome
	done    chan struct{}
}

// gatewaysOwn reports whether the run stands for no message of a person's.
func (r *run) gatewaysOwn() bool { return r.Result || r.Task != "" || r.Echo != nil }

func (r *run) waitOn(what string) { r.waiting.Store(&Waiting{On: what, Since: time.Now()}) }

// lane runs one session's messages, one at a time. It exists while someone holds it.
//
// Only the lane's worker writes the session's journal. Whoever else needs to,
// to reset or delete it, holds the gate and stops the worker's runs first.
type lane struct {
	key string
	// gate orders admissions, and shuts them out while the session is changed.
	gate sync.Mutex

	// Service.mu guards the rest.
	holders int
	working bool
	active  *run
	queue   []*run
	// positions is the highest position given to an open run.
	positions int64
}

// enter takes a session's gate, until leave is called.
func (s *Service) enter(key string) (l *lane, leave func()) {
	l, release := s.hold(key)
	l.gate.Lock()
	return l, func() {
		l.gate.Unlock()
		release()
	}
}

// hold keeps a session's lane in being, until release is called.
func (s *Service) hold(key string) (l *lane, release func()) {
	s.mu.Lock()
	l = s.lanes[key]
	if l == nil {
		l = &lane{key: key}
		s.lanes[key] = l
	}
	l.holders++
	s.mu.Unlock()
	return l, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.releaseLocked(l)
	}
}

func (s *Service) releaseLocked(l *lane) {
	if l.holders--; l.holders == 0 && len(l.queue) == 0 {
		delete(s.lanes, l.key)
	}
}

// enqueue hands committed runs to the lane's worker.
func (s *Service) enqueue(l *lane, runs ...*run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range runs {
		s.open[r.key] = r
		l.queue, l.positions = append(l.queue, r), max(l.positions, r.position)
	}
	if !l.working && !s.draining {
		l.working = true
		l.holders++
		s.workers.Go(func() { s.work(l) })
	}
}

func (s *Service) work(l *lane) {
	for {
		s.mu.Lock()
		if len(l.queue) == 0 || s.draining {
			l.working = false
			s.releaseLocked(l)
			s.mu.Unlock()
			return
		}
		r := l.queue[0]
		ctx, cancel := context.WithCancelCause(s.life)
		l.active, r.cancel, l.queue = r, cancel, slices.Delete(l.queue, 0, 1)
		s.mu.Unlock()

		s.takeTurn(ctx, l, r)
		cancel(nil)
	}
}

// join moves the queued messages that match into the active run, and returns them.
func (s *Service) join(l *lane, match func(*run) bool) []*run {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := l.take(match)
	l.active.joined = append(l.active.joined, taken...)
	return taken
}

func (l *lane) take(match func(*run) bool) (taken []*run) {
	l.queue = slices.DeleteFunc(l.queue, func(r *run) bool {
		matched := match(r)
		if matched {
			taken = append(taken, r)
		}
		return matched
	})
	return taken
}

// settle announces a committed outcome.
func (s *Service) settle(l *lane, r *run, outcome Outcome) {
	if outcome.Status != StatusOK || r.inherited != nil {
		if err := s.desk.Cancel(context.WithoutCancel(s.life), r.id); err != nil {
			s.log.Error("an ended run's approval stays listed until it expires", "run", r.key.Key, "error", err)
		}
	}
	s.mu.Lock()
	delete(s.open, r.key)
	if l.active == r {
		l.active = nil
	}
	s.mu.Unlock()
	r.outcome = outcome
	s.emit(r, Event{Kind: RunEnded, Outcome: outcome})
	close(r.done)
}

// stop ends the lane's runs that match, and returns them once that is on disk.
// A caller that is to change the session holds the gate.
func (s *Service) stop(ctx context.Context, l *lane, match func(*run) bool) ([]*run, error) {
	if s.db.Shared() {
		return s.stopAnywhere(ctx, l.key, match)
	}
	return s.stopHere(ctx, l, match)
}

func (s *Service) stopHere(ctx context.Context, l *lane, match func(*run) bool) ([]*run, error) {
	s.mu.Lock()
	queued, active := l.take(match), l.active
	if active != nil && (match(active) || slices.ContainsFunc(active.joined, match)) {
		active.cancel(errStopped)
	} else {
		active = nil
	}
	s.mu.Unlock()

	if err := s.dropQueued(ctx, l, queued); err != nil || active == nil {
		return queued, err
	}
	select {
	case <-active.done:
		return slices.Concat([]*run{active}, active.joined, queued), nil
	case <-s.life.Done():
		return nil, refuse(ErrBusy, "%v", errShutdown)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (s *Service) dropQueued(ctx context.Context, l *lane, queued []*run) error {
	if len(queued) == 0 {
		return nil
	}
	outcome := stoppedOutcome(queued[0].sessionID)
	var writes []store.Write
	for _, r := range queued {
		writes = append(writes, s.endRun(r, outcome, false), s.endTask(ctx, r.Task, outcome))
	}
	if err := s.db.Commit(context.WithoutCancel(ctx), writes...); err != nil {
		s.enqueue(l, queued...)
		return err
	}
	for _, r := range queued {
		s.settle(l, r, outcome)
	}
	return nil
}
