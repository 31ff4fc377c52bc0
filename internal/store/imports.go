package store

import "context"

// Import records that an item was brought in from another program.
type Import struct {
	Item string
	// Origin and State are how it stood there and here, in the importer's own words.
	Origin, State string
}

func (i *Import) fields() []any { return []any{&i.Item, &i.Origin, &i.State} }

// Import returns an item's record, or ErrNotFound.
func (db *DB) Import(ctx context.Context, item string) (Import, error) {
	return one[Import](ctx, db, `SELECT item, origin, state FROM imports WHERE item = $1`, indexable(item))
}

// SaveImport adds or replaces a record.
func SaveImport(i Import) Write {
	return func(tx *Tx) error {
		return tx.run(`INSERT INTO imports (item, origin, state) VALUES ($1, $2, $3)
			ON CONFLICT (item) DO UPDATE SET origin = excluded.origin, state = excluded.state`, indexable(i.Item), i.Origin, i.State)
	}
}

// EmptyJournal takes a session back to before its first entry, and keeps its settings.
func EmptyJournal(sessionID string) Write {
	return func(tx *Tx) error {
		if err := tx.run(`DELETE FROM journal WHERE session_id = $1`, sessionID); err != nil {
			return err
		}
		return tx.change(ErrNotFound, `UPDATE sessions SET last_seq = 0, context_seq = 0, reset_seq = 0, context_tokens = 0 WHERE id = $1`, sessionID)
	}
}

// AddPairing lets a sender in who was approved elsewhere. A request of theirs that waits here is approved.
func AddPairing(p Pairing) Write {
	return keyed(func(tx *Tx) error {
		return tx.run(`INSERT INTO pairings (account, sender, name, code, requested_at, approved_at) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (account, sender) DO UPDATE SET approved_at = excluded.approved_at WHERE pairings.approved_at = 0`,
			p.Account, p.Sender, p.Name, p.Code, p.RequestedAt, p.ApprovedAt)
	}, p.Account, p.Sender)
}

// MoveSession gives a session another key and space. It fails with ErrExists if the key is in use.
func MoveSession(id, key, space string) Write {
	return keyed(func(tx *Tx) error {
		return tx.change(ErrExists, `UPDATE sessions SET key = $2, space = $3 WHERE id = $1 AND NOT EXISTS (SELECT 1 FROM sessions WHERE key = $2)`, id, key, space)
	}, key, space)
}
