package agents

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

// On a shared database a run never goes straight to its lane. Its commit orders the replica that has
// the session to take it up, even if that is this one, so every lane is filled in the order of the commits.

// orders are those that wait. There are no more than there are open runs.
type orders struct {
	mu      sync.Mutex
	waiting []store.Order
	arrived chan struct{}
}

func (o *orders) add(payload string) {
	var order store.Order
	if json.Unmarshal([]byte(payload), &order) != nil {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.waiting = append(o.waiting, order)
	select {
	case o.arrived <- struct{}{}:
	default:
	}
}

func (o *orders) take() (waiting []store.Order) {
	o.mu.Lock()
	defer o.mu.Unlock()
	waiting, o.waiting = o.waiting, nil
	return waiting
}

// joinReplicas takes the place of resume.
func (s *Service) joinReplicas(ctx, serving context.Context, paused bool) error {
	queue := &orders{arrived: make(chan struct{}, 1)}
	s.partings = append(s.partings, s.db.Listen(store.OrdersTopic, queue.add))
	// A stop must still reach the runs that go on during Close.
	s.obeying.Go(func() { s.obey(s.life, queue) })
	if s.hearPeers(); paused {
		return nil
	}
	s.workers.Go(func() { s.adoptOrphans(serving) })
	return s.db.Serve(ctx)
}

// adoptOrphans takes over the runs of replicas that are gone, until ctx ends.
func (s *Service) adoptOrphans(ctx context.Context) {
	pulse, stop := s.db.Await(store.PulseTopic)
	defer stop()
	for ctx.Err() == nil {
		if err := s.db.AdoptOrphans(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("the runs that other replicas left cannot be taken over yet", "error", err)
		}
		select {
		case <-pulse:
		case <-ctx.Done():
		}
	}
}

func (s *Service) obey(ctx context.Context, queue *orders) {
	for ctx.Err() == nil {
		for _, order := range queue.take() {
			for err := s.carryOut(ctx, order); err != nil && ctx.Err() == nil; err = s.carryOut(ctx, order) {
				s.log.Error("a run cannot be read yet", "error", err)
				select {
				case <-time.After(commitRetry):
				case <-ctx.Done():
				}
			}
		}
		select {
		case <-queue.arrived:
		case <-ctx.Done():
		}
	}
}

func (s *Service) carryOut(ctx context.Context, order store.Order) error {
	if order.Stop {
		s.stopSoon(order.Runs)
		return nil
	}
	var runs []*run
	var stopped []store.RunKey
	for _, key := range order.Runs {
		row, err := s.db.Run(ctx, key)
		var r *run
		if err == nil {
			r, err = s.runOf(ctx, row)
		}
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, errDamagedRun) {
			// Trying again cannot help, and would hold up every other session's orders.
			s.log.Error("a run is passed over", "error", err)
			continue
		}
		if err != nil {
			return err
		}
		if !order.Inherited {
			r.inherited = nil
		}
		if runs = append(runs, r); row.Restarts == store.Stopped {
			stopped = append(stopped, key)
		}
		s.receipts.await(key)
	}
	if len(runs) == 0 {
		return nil
	}
	if order.Inherited {
		s.log.Info("resuming", "session", runs[0].address.key, "runs", len(runs))
	}
	l, release := s.hold(runs[0].address.key)
	defer release()
	s.enqueue(l, runs...)
	s.stopSoon(stopped)
	return nil
}

// stopSoon stops those of one session's runs that are open here.
func (s *Service) stopSoon(keys []store.RunKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(keys, func(key store.RunKey) bool { return s.open[key] != nil })
	if i < 0 {
		return
	}
	session := s.open[keys[i]].address.key
	s.obeying.Go(func() {
		l, release := s.hold(session)
		defer release()
		if _, err := s.stopHere(s.life, l, func(r *run) bool { return slices.Contains(keys, r.key) }); err != nil && s.life.Err() == nil {
			s.log.Error("a run could not be stopped", "session", session, "error", err)
		}
	})
}

// dispatch returns the write that follows a run's row on a shared database.
func (r *run) dispatch() store.Write {
	// A proxy spreads the clients. A bot's chats and the jobs would all stay where they came in.
	spread := r.Task == "" && (r.Chat.Account != "" || r.Duty != nil)
	return store.Dispatch(r.key, r.sessionID, spread)
}

// stopAnywhere is stop for a shared database.
func (s *Service) stopAnywhere(ctx context.Context, sessionKey string, match func(*run) bool) ([]*run, error) {
	runs, err := s.runsAround(ctx, sessionKey)
	runs = slices.DeleteFunc(runs, func(r *run) bool { return r.address.key != sessionKey || !match(r) })
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	var keys []store.RunKey
	for _, r := range runs {
		keys = append(keys, r.key)
	}
	if err := s.db.Commit(ctx, store.StopRuns(runs[0].sessionID, keys)); err != nil {
		return nil, err
	}
	for _, key := range keys {
		if _, err := s.waitAnywhere(ctx, key); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

// waitAnywhere is Wait for a shared database.
func (s *Service) waitAnywhere(ctx context.Context, key store.RunKey) (Outcome, error) {
	ended, stop := s.db.Await(key.EndTopic())
	defer stop()
	for {
		row, err := s.db.Run(ctx, key)
		if errors.Is(err, store.ErrNotFound) {
			err = s.checkAwaited(ctx, key, err)
		}
		if err != nil {
			return Outcome{}, err
		}
		if row.EndedAt != 0 {
			return storedOutcome(row)
		}
		select {
		case <-ended:
		case <-s.life.Done():
			return Outcome{}, errRestarting
		case <-ctx.Done():
			return Outcome{}, context.Cause(ctx)
		}
	}
}

// receipts holds back a run's events until its sender has been told that it was accepted.
type receipts struct{ owed sync.Map }

func (rs *receipts) owe(key store.RunKey) (given func()) {
	done := make(chan struct{})
	rs.owed.Store(key, done)
	return func() {
		rs.owed.CompareAndDelete(key, done)
		close(done)
	}
}

func (rs *receipts) await(key store.RunKey) {
	if done, ok := rs.owed.Load(key); ok {
		// It may be a repeat of the message, whose commit is waiting for something else.
		select {
		case <-done.(chan struct{}):
		case <-time.After(time.Second):
		}
	}
}
