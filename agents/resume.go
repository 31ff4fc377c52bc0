package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/visible"
	"github.com/crewgate/crewgate/internal/store"
)

// maxRestarts ends a run that keeps taking the gateway down at the same point,
// and with it the model calls that each attempt pays for.
const maxRestarts = 10

// resume queues the runs that were open when the last process ended.
func (s *Service) resume(ctx context.Context) error {
	rows, err := s.db.OpenRuns(ctx)
	if err != nil {
		return err
	}
	bySession := map[string][]*run{}
	for _, row := range rows {
		r, err := s.runOf(ctx, row)
		if err != nil {
			return err
		}
		bySession[r.address.key] = append(bySession[r.address.key], r)
	}
	for key, runs := range bySession {
		s.log.Info("resuming", "session", key, "runs", len(runs))
		l, leave := s.enter(key)
		s.enqueue(l, runs...)
		leave()
	}
	return nil
}

var errDamagedRun = errors.New("its stored request is damaged")

// runOf returns an open run as one that may have begun elsewhere.
func (s *Service) runOf(ctx context.Context, row store.Run) (*run, error) {
	session, err := s.db.SessionByID(ctx, row.SessionID)
	if errors.Is(err, store.ErrNotFound) {
		// It was deleted just as another session sent it work. The run ends when it finds so.
		session, err = store.Session{ID: row.SessionID}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the session of run %q: %w", row.Key, err)
	}
	r := &run{
		key: row.RunKey, id: row.ID, address: addressOf(session), sessionID: session.ID, position: row.Position,
		acceptedAt: time.UnixMilli(row.AcceptedAt), inherited: &row, done: make(chan struct{}),
	}
	if err := json.Unmarshal(row.Request, &r.request); err != nil {
		return nil, fmt.Errorf("run %q: %w: %w", row.Key, errDamagedRun, err)
	}
	return r, nil
}

// runsAround returns the open runs, on any replica, of the session at a key and of those that were routed from it.
func (s *Service) runsAround(ctx context.Context, key string) (runs []*run, err error) {
	if s.db.Shared() {
		rows, err := s.db.OpenRunsAround(ctx, key, `"shownIn":`)
		for i := 0; i < len(rows) && err == nil; i++ {
			var r *run
			r, err = s.runOf(ctx, rows[i])
			runs = append(runs, r)
		}
		if err != nil {
			return nil, err
		}
	} else {
		s.mu.Lock()
		runs = slices.Collect(maps.Values(s.open))
		s.mu.Unlock()
	}
	return slices.DeleteFunc(runs, func(r *run) bool { return r.address.key != key && r.audience().key != key }), nil
}

func addressOf(session store.Session) address {
	return address{key: session.Key, agent: session.AgentID, space: session.Space}
}

// recall brings a turn to where its run stood in the last process.
func (t *turn) recall(ctx context.Context) error {
	rows, err := t.db.EntriesSinceRun(context.WithoutCancel(ctx), t.session.ID, t.run.id)
	if err != nil {
		return err
	}
	var steering []string
	for _, row := range rows {
		switch e, err := journal.Decode(row); {
		case err != nil:
			return err
		case e.Input != nil:
			t.placed, steering = true, append(steering, e.Run)
		case e.Note != nil && e.Note.InReply:
			t.speech.paragraph(e.Note.Text)
		case e.Reply != nil:
			t.count(*e.Reply)
			t.speech.paragraph(visible.Text(journal.Text(e.Reply.Message)))
		}
	}
	t.join(t.lane, func(r *run) bool { return slices.Contains(steering, r.id) })

	switch t.run.inherited.Restarts {
	case store.Stopped:
		return errStopped
	case store.Abandoned:
		if !t.placed && !t.run.Compact && t.run.Echo == nil {
			// The history is where its sender will look for the reason.
			t.add(inputOf(t.run, t.settings(), nil, nil))
			t.placed = true
		}
		return failure("error", "The gateway was restored from a backup made during this run. The run may have gone further at the time, so it was not taken up again.")
	}
	restarts := 1
	if t.run.inherited.RestartSeq == t.session.LastSeq {
		restarts += t.run.inherited.Restarts
	}
	if restarts > maxRestarts {
		return failure("error", "The gateway went down %d times at the same point of this run, so the run was ended. Send the message again to retry.", maxRestarts)
	}
	return t.db.Commit(ctx, store.SetRestarts(t.run.key, restarts, t.session.LastSeq))
}
