package store

import "context"

// The kinds of Mark.
const (
	MarkSource = "source"
	MarkKnown  = "known"
)

// Mark is a source of untrusted text that a session has read, or a destination that it knows.
type Mark struct {
	Value string
	At    int64
}

func (m *Mark) fields() []any { return []any{&m.Value, &m.At} }

// Marks returns a session's of one kind, oldest first.
func (db *DB) Marks(ctx context.Context, sessionID, kind string) ([]Mark, error) {
	// As for a look-up by key, most sessions have none.
	return all[Mark](context.WithoutCancel(ctx), db, `SELECT value, at FROM marks WHERE session_id = $1 AND kind = $2 ORDER BY at, value`, sessionID, kind)
}

// Knows reports whether a session has a mark of the kind MarkKnown.
func (db *DB) Knows(ctx context.Context, sessionID, value string) (bool, error) {
	n, err := one[count](ctx, db, `SELECT COUNT(*) FROM marks WHERE session_id = $1 AND kind = $2 AND value = $3`, sessionID, MarkKnown, indexable(value))
	return n > 0, err
}

// AddMarks keeps the time of those that the session has already.
func AddMarks(sessionID, kind string, now int64, values ...string) Write {
	return func(tx *Tx) (err error) {
		for i := 0; i < len(values) && err == nil; i++ {
			err = tx.run(`INSERT INTO marks (session_id, kind, value, at) SELECT id, $2, $3, $4 FROM sessions WHERE id = $1 ON CONFLICT DO NOTHING`, sessionID, kind, indexable(values[i]), now)
		}
		return err
	}
}

// CopyMarks gives a session those of one whose text it is getting.
func CopyMarks(fromID, toID string, now int64) Write {
	return func(tx *Tx) error {
		return tx.run(`INSERT INTO marks (session_id, kind, value, at) SELECT s.id, m.kind, m.value, $3 FROM marks m, sessions s
			WHERE m.session_id = $1 AND s.id = $2 ON CONFLICT DO NOTHING`, fromID, toID, now)
	}
}

// ClearMarks removes a session's of one kind.
func ClearMarks(sessionID, kind string) Write {
	return func(tx *Tx) error {
		return tx.run(`DELETE FROM marks WHERE session_id = $1 AND kind = $2`, sessionID, kind)
	}
}
