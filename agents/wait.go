package agents

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

var errRestarting = refuse(ErrBusy, "the gateway is restarting, and will then finish this run")

// Wait returns the outcome of one of the principal's runs, once it has one. That
// may be a run which an Outcome awaits, and which has yet to begin.
func (s *Service) Wait(ctx context.Context, who security.Principal, runID string) (Outcome, error) {
	key, ended := store.RunKey{Space: who.Space(), Key: runID}, make(chan Outcome, 1)
	if s.db.Shared() {
		return s.waitAnywhere(ctx, key)
	}
	if strings.HasSuffix(runID, resultMark) {
		// A group's session is in no guest's view, while their own run in it is theirs to wait for.
		defer s.Watch(security.Principal{Owner: true}, func(e Event) {
			if e.Kind == RunEnded && e.RunID == runID && len(ended) == 0 {
				ended <- e.Outcome
			}
		})()
	}
	s.mu.Lock()
	r := s.open[key]
	s.mu.Unlock()
	var done <-chan struct{}
	if r != nil {
		done = r.done
	} else if row, err := s.db.Run(ctx, key); err == nil && row.EndedAt != 0 {
		return storedOutcome(row)
	} else if err = s.checkAwaited(ctx, key, err); err != nil {
		return Outcome{}, err
	}
	select {
	case <-done:
		return r.outcome, nil
	case outcome := <-ended:
		return outcome, nil
	case <-s.life.Done():
		return Outcome{}, errRestarting
	case <-ctx.Done():
		return Outcome{}, context.Cause(ctx)
	}
}

// checkAwaited returns no error only if a task of the key's own space is to bring a result under it.
func (s *Service) checkAwaited(ctx context.Context, key store.RunKey, lookup error) error {
	if lookup != nil && !errors.Is(lookup, store.ErrNotFound) {
		return lookup
	}
	name := strings.TrimSuffix(key.Key, resultMark)
	task, err := s.db.Task(ctx, name[strings.LastIndex(name, "/")+1:])
	if errors.Is(err, store.ErrNotFound) || err == nil && key != (store.RunKey{Space: task.Space, Key: task.ResultKey}) {
		return refuse(ErrNotFound, "there is no run %q", key.Key)
	}
	return err
}

// WaitAll is Wait for a client that gets one answer. It adds what the agent goes
// on to say as the results of its tasks come in.
func (s *Service) WaitAll(ctx context.Context, who security.Principal, runID string) (Outcome, error) {
	all, err := s.Wait(ctx, who, runID)
	var later []Outcome
	for awaited := all.Awaits; err == nil && all.Status == StatusOK && len(awaited) > 0; {
		var next Outcome
		next, err = s.Wait(ctx, who, awaited[0])
		later, awaited = append(later, next), slices.Concat(awaited[1:], next.Awaits)
	}
	slices.SortStableFunc(later, func(a, b Outcome) int { return a.EndedAt.Compare(b.EndedAt) })
	for _, next := range later {
		all.Text, all.EndedAt = strings.TrimRight(all.Text+"\n\n"+next.Text, "\n"), next.EndedAt
		all.Usage.add(next.Usage)
	}
	return all, err
}
