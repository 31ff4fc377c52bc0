package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

const taskCancelled = "cancelled"

// cancelTasks ends the open tasks that match, and all below them, with no result.
func (s *Service) cancelTasks(ctx context.Context, match func(store.Task) bool) (int, error) {
	cancelled := map[string]bool{}
	// A child may open a task of its own until it has stopped.
	for {
		open, err := s.db.OpenTasks(ctx)
		open = slices.DeleteFunc(open, func(t store.Task) bool { return !match(t) && !cancelled[t.ParentTask] })
		if err != nil || len(open) == 0 {
			return len(cancelled), err
		}
		for _, task := range open {
			cancelled[task.ID] = true
			if err := s.cancelTask(ctx, task); err != nil {
				return len(cancelled), err
			}
		}
	}
}

func (s *Service) cancelTask(ctx context.Context, task store.Task) error {
	// A client that waits for the result sees its run end, unstarted.
	result, err := s.resultOf(ctx, task, "")
	if err != nil {
		return err
	}
	outcome := stoppedOutcome(task.ParentID)
	err = s.db.Commit(ctx, store.EndTask(task.ID, taskCancelled, outcome.EndedAt.UnixMilli(), true, store.All(
		result.row(""), s.endRun(result, outcome, true),
		store.OnCommit(func() { s.emit(result, Event{Kind: RunEnded, Outcome: outcome}) }),
	)))
	if err != nil {
		return err
	}
	_, err = s.stopIn(ctx, task.ChildKey, func(r *run) bool { return r.Task == task.ID })
	if task.Spawned {
		s.stopProcesses(ctx, task.ChildID)
	}
	return err
}

// stopIn stops runs of a session whose gate the caller need not hold.
func (s *Service) stopIn(ctx context.Context, key string, match func(*run) bool) ([]*run, error) {
	l, release := s.hold(key)
	defer release()
	return s.stop(ctx, l, match)
}

// stopFamily stops one run of a session or, if runID is empty, all; with those that
// were routed from it, and the tasks that either handed on.
func (s *Service) stopFamily(ctx context.Context, l *lane, sessionID, runID string) (stopped []*run, tasks int, err error) {
	match := func(r *run) bool { return runID == "" || r.key.Key == runID }
	stopped, err = s.stop(ctx, l, match)
	others, othersErr := s.routedFrom(ctx, l.key)
	err = cmp.Or(err, othersErr)
	for _, key := range others {
		routed, routedErr := s.stopIn(ctx, key, func(r *run) bool { return r.ShownIn != nil && r.ShownIn.Key == l.key && match(r) })
		stopped, err = append(stopped, routed...), cmp.Or(err, routedErr)
	}
	if err != nil {
		return stopped, 0, err
	}
	tasks, err = s.cancelTasks(ctx, func(t store.Task) bool {
		var back request
		if t.ParentID != sessionID && (json.Unmarshal(t.Envelope, &back) != nil || back.ShownIn == nil || back.ShownIn.Key != l.key) {
			return false
		}
		return runID == "" || runID == t.ResultKey || runID == t.Origin || slices.ContainsFunc(stopped, func(r *run) bool { return r.id == t.ParentRun })
	})
	if err != nil {
		return stopped, tasks, err
	}
	return stopped, tasks, s.endIdleTasks(ctx, sessionID)
}

// routedFrom returns the sessions that have a run which is shown in another.
func (s *Service) routedFrom(ctx context.Context, key string) ([]string, error) {
	runs, err := s.runsAround(ctx, key)
	keys := map[string]bool{}
	for _, r := range runs {
		if r.ShownIn != nil && r.ShownIn.Key == key {
			keys[r.address.key] = true
		}
	}
	return slices.Collect(maps.Keys(keys)), err
}

// endIdleTasks tells the parents of a session that was only waiting for its own, now cancelled, children.
func (s *Service) endIdleTasks(ctx context.Context, childID string) error {
	open, err := s.db.OpenTasks(ctx)
	for _, task := range open {
		if task.ChildID == childID {
			err = errors.Join(err, s.db.Commit(ctx, s.endTask(ctx, task.ID, stoppedOutcome(childID))))
		}
	}
	return err
}

// checkTask stops a run whose task was cancelled before the run had reached its lane.
func (t *turn) checkTask(ctx context.Context) error {
	if t.run.Task == "" {
		return nil
	}
	task, err := t.db.Task(ctx, t.run.Task)
	if errors.Is(err, store.ErrNotFound) || task.EndedAt != 0 {
		return errStopped
	}
	return err
}

func stoppedOutcome(sessionID string) Outcome {
	now := time.Now()
	return Outcome{Status: errStopped.status, Reason: errStopped.reason, Error: errStopped.message, SessionID: sessionID, StartedAt: now, EndedAt: now}
}
