package store

import (
	"context"
	"errors"
)

// ErrExists reports that a row with the same key is already there.
var ErrExists = errors.New("already exists")

// RunKey is an idempotency key within its sender's space.
type RunKey struct {
	Space string
	Key   string
}

// Run is an accepted message and, once that is answered, its outcome.
type Run struct {
	RunKey
	ID        string
	SessionID string
	// TaskID is the task that the run is part of, if it is.
	TaskID string
	// Position orders the open runs of one session.
	Position int64
	// Digest tells a repeat of the message from another one under the same key.
	Digest     string
	AcceptedAt int64
	// EndedAt is zero while the run is open.
	EndedAt int64
	// Restarts counts the crashes that the run has met at journal entry RestartSeq.
	Restarts   int
	RestartSeq int64
	Outcome    []byte
	Request    []byte
}

const selectRun = `SELECT space, key, id, session_id, task_id, position, digest, accepted_at, ended_at,
	restarts, restart_seq, outcome, request FROM runs r `

func (r *Run) fields() []any {
	return []any{&r.Space, &r.Key, &r.ID, &r.SessionID, &r.TaskID, &r.Position, &r.Digest, &r.AcceptedAt, &r.EndedAt,
		&r.Restarts, &r.RestartSeq, &r.Outcome, &r.Request}
}

// Run returns a run, or ErrNotFound.
func (db *DB) Run(ctx context.Context, key RunKey) (Run, error) {
	return one[Run](ctx, db, selectRun+`WHERE space = $1 AND key = $2`, key.Space, key.Key)
}

// OpenRuns returns every run that has not ended, in each session's order: those that had begun first.
func (db *DB) OpenRuns(ctx context.Context) ([]Run, error) {
	return all[Run](ctx, db, selectRun+`WHERE ended_at = 0 ORDER BY session_id, `+begunFirst)
}

const begunFirst = `NOT EXISTS (SELECT 1 FROM journal j WHERE j.session_id = r.session_id AND j.run_id = r.id), position`

// OpenRunsAround returns the open runs of the session at a key, and any others whose request holds a text.
func (db *DB) OpenRunsAround(ctx context.Context, sessionKey, text string) ([]Run, error) {
	return all[Run](ctx, db, selectRun+`WHERE ended_at = 0
		AND (session_id = (SELECT id FROM sessions WHERE key = $1) OR lower(request) LIKE $2 ESCAPE '\') ORDER BY position`, sessionKey, containing(text))
}

// EndTopic is signalled, on a shared database, when a run ends.
func (k RunKey) EndTopic() string { return mend("end " + k.Space + " " + k.Key) }

// UnjournalledRuns returns a session's open runs that have no journal entry yet.
func (db *DB) UnjournalledRuns(ctx context.Context, sessionID string) ([]Run, error) {
	return all[Run](ctx, db, selectRun+`WHERE session_id = $1 AND ended_at = 0
		AND NOT EXISTS (SELECT 1 FROM journal j WHERE j.session_id = $1 AND j.run_id = r.id) ORDER BY position`, sessionID)
}

// AcceptRun adds an open run. It fails with ErrExists if the key is taken.
func AcceptRun(r Run) Write {
	return keyed(func(tx *Tx) error {
		return tx.change(ErrExists, `INSERT INTO runs (space, key, id, session_id, position, digest, accepted_at, request, task_id)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
			r.Space, r.Key, r.ID, r.SessionID, r.Position, r.Digest, r.AcceptedAt, string(r.Request), r.TaskID)
	}, r.Space, r.Key)
}

// EndRun stores a run's outcome. Its request is dropped if the journal holds the message.
func EndRun(key RunKey, outcome []byte, journalled bool, now int64) Write {
	return func(tx *Tx) error {
		if tx.db.Shared() {
			tx.signal(key.EndTopic(), "")
		}
		return tx.change(ErrStale, `UPDATE runs SET outcome = $3, ended_at = $4, request = CASE WHEN $5 THEN '' ELSE request END
			WHERE space = $1 AND key = $2 AND ended_at = 0`, key.Space, key.Key, string(outcome), now, journalled)
	}
}

// SetRestarts records how often a run was resumed at the journal entry seq.
func SetRestarts(key RunKey, restarts int, seq int64) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE runs SET restarts = $3, restart_seq = $4 WHERE space = $1 AND key = $2 AND restarts >= 0`, key.Space, key.Key, restarts, seq)
	}
}

// The Restarts of an open run that is not to go on.
const (
	Abandoned = -1
	Stopped   = -2
)

// AbandonWork is for a copy of a database whose gateway went on. Its open runs will end, and its waiting mail is dropped.
func AbandonWork(now int64) Write {
	return func(tx *Tx) error {
		return errors.Join(
			tx.run(`UPDATE runs SET restarts = $1 WHERE ended_at = 0`, Abandoned),
			tx.run(`UPDATE inbox SET done_at = $1, body = '' WHERE done_at = 0`, now),
			tx.run(`UPDATE outbox SET done_at = $1, body = '' WHERE done_at = 0`, now),
		)
	}
}
