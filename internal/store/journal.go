package store

import "context"

// Entry is one row of a session's journal. Body is JSON that only the turn loop reads.
type Entry struct {
	SessionID string
	Seq       int64
	RunID     string
	Kind      string
	At        int64
	Body      []byte
}

const selectEntry = `SELECT j.session_id, j.seq, j.run_id, j.kind, j.at, j.body FROM journal j `

// spoken selects the kinds of entry that a person reading the conversation sees.
const spoken = `j.kind IN ('input', 'imported', 'reply', 'result', 'note', 'end')`

func (e *Entry) fields() []any { return []any{&e.SessionID, &e.Seq, &e.RunID, &e.Kind, &e.At, &e.Body} }

// Append adds entries to a journal whose last entry is after, and moves the
// session to the position that follows them. It fails with ErrStale otherwise.
func Append(sessionID string, after int64, entries []Entry, to Position, now int64) Write {
	return func(tx *Tx) error {
		err := tx.change(ErrStale, `UPDATE sessions SET last_seq = $3, context_seq = $4, reset_seq = $5,
			context_tokens = $6, updated_at = $7 WHERE id = $1 AND last_seq = $2`,
			sessionID, after, to.LastSeq, to.ContextSeq, to.ResetSeq, to.ContextTokens, now)
		if err != nil {
			return err
		}
		for _, e := range entries {
			err := tx.run(`INSERT INTO journal (session_id, seq, run_id, kind, at, body) VALUES ($1, $2, $3, $4, $5, $6)`,
				sessionID, e.Seq, e.RunID, e.Kind, e.At, string(e.Body))
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// EntriesFrom returns a journal from the entry seq on.
func (db *DB) EntriesFrom(ctx context.Context, sessionID string, seq int64) ([]Entry, error) {
	return all[Entry](ctx, db, selectEntry+`WHERE session_id = $1 AND seq >= $2 ORDER BY seq`, sessionID, seq)
}

// EntryAt returns one entry of a journal.
func (db *DB) EntryAt(ctx context.Context, sessionID string, seq int64) (Entry, error) {
	return one[Entry](ctx, db, selectEntry+`WHERE session_id = $1 AND seq = $2`, sessionID, seq)
}

// SaidFrom returns at most limit of the messages of people and models, from the entry seq on.
func (db *DB) SaidFrom(ctx context.Context, sessionID string, seq int64, limit int) ([]Entry, error) {
	return all[Entry](ctx, db, selectEntry+`WHERE session_id = $1 AND seq >= $2 AND kind IN ('input', 'imported', 'reply') ORDER BY seq LIMIT $3`, sessionID, seq, limit)
}

// EntriesSinceRun returns a journal from a run's first entry on, or nothing if it has none.
func (db *DB) EntriesSinceRun(ctx context.Context, sessionID, runID string) ([]Entry, error) {
	return all[Entry](ctx, db, selectEntry+`WHERE session_id = $1
		AND seq >= (SELECT min(seq) FROM journal WHERE session_id = $1 AND run_id = $2) ORDER BY seq`, sessionID, runID)
}

// CountSpoken counts the visible entries that follow the entry after.
func (db *DB) CountSpoken(ctx context.Context, sessionID string, after int64) (int, error) {
	n, err := one[count](ctx, db, `SELECT count(*) FROM journal j WHERE session_id = $1 AND seq > $2 AND `+spoken, sessionID, after)
	return int(n), err
}

// EachSpoken yields the visible entries that follow the entry after, newest first.
func (db *DB) EachSpoken(ctx context.Context, sessionID string, after int64, limit, offset int, yield func(Entry) bool) error {
	return each(ctx, db, yield, selectEntry+`WHERE session_id = $1 AND seq > $2 AND `+spoken+`
		ORDER BY seq DESC LIMIT $3 OFFSET $4`, sessionID, after, limit, offset)
}

// EachContaining yields the messages whose body holds part, newest first. An
// empty space or agent selects all.
func (db *DB) EachContaining(ctx context.Context, space, agentID, part string, yield func(Entry) bool) error {
	return each(ctx, db, yield, selectEntry+`JOIN sessions s ON s.id = j.session_id
		WHERE `+unlessEmpty("s.space", "$1", space)+` AND ($2 = '' OR s.agent_id = $2) AND j.kind IN ('input', 'imported', 'reply')
		AND lower(j.body) LIKE $3 ESCAPE '\' ORDER BY j.at DESC, j.seq DESC`, space, agentID, containing(part))
}

// PrefixChanges returns the latest changes of model, and the prompt snapshots
// that replaced an earlier one, newest first. An empty space or agent selects all.
func (db *DB) PrefixChanges(ctx context.Context, space, agentID string, from, to int64, limit int) ([]Entry, error) {
	return all[Entry](ctx, db, selectEntry+`JOIN sessions s ON s.id = j.session_id
		WHERE j.kind IN ('snapshot', 'switch') AND j.seq > 1 AND j.at >= $3 AND j.at < $4 AND ($1 = '' OR s.space = $1) AND ($2 = '' OR s.agent_id = $2)
		ORDER BY j.at DESC, j.seq DESC LIMIT $5`, space, agentID, from, to, limit)
}

// TrimJournal deletes a session's entries that are both from before a time and before its last reset.
func TrimJournal(sessionID string, before int64) Write {
	return func(tx *Tx) error {
		return tx.run(`DELETE FROM journal WHERE session_id = $1 AND at < $2 AND seq < (SELECT reset_seq FROM sessions WHERE id = $1)`, sessionID, before)
	}
}
