package store

import "context"

// Pairing is a stranger who asked for access to a chat account, or was given it.
type Pairing struct {
	Account, Sender, Name, Code string
	RequestedAt                 int64
	// ApprovedAt is zero while they wait.
	ApprovedAt int64
}

func (p *Pairing) fields() []any {
	return []any{&p.Account, &p.Sender, &p.Name, &p.Code, &p.RequestedAt, &p.ApprovedAt}
}

const selectPairing = `SELECT account, sender, name, code, requested_at, approved_at FROM pairings `

// Pairing returns a sender's, or ErrNotFound.
func (db *DB) Pairing(ctx context.Context, account, sender string) (Pairing, error) {
	return one[Pairing](ctx, db, selectPairing+`WHERE account = $1 AND sender = $2`, account, sender)
}

// Pairings returns the requests made since a time, and then those approved.
func (db *DB) Pairings(ctx context.Context, since int64) ([]Pairing, error) {
	return all[Pairing](ctx, db, selectPairing+`WHERE approved_at > 0 OR requested_at >= $1 ORDER BY approved_at, requested_at`, since)
}

// RequestPairing adds a request, and drops those from before a time. It fails with
// ErrExists if the sender has one, or the account has the most that may wait.
func RequestPairing(p Pairing, since int64, most int) Write {
	return keyed(func(tx *Tx) error {
		if err := tx.run(`DELETE FROM pairings WHERE approved_at = 0 AND requested_at < $1`, since); err != nil {
			return err
		}
		return tx.change(ErrExists, `INSERT INTO pairings (account, sender, name, code, requested_at) SELECT $1, $2, $3, $4, $5
			WHERE (SELECT COUNT(*) FROM pairings WHERE account = $1 AND approved_at = 0) < $6 ON CONFLICT DO NOTHING`,
			p.Account, p.Sender, p.Name, p.Code, p.RequestedAt, most)
	}, p.Account, p.Sender)
}

// ApprovePairing fails with ErrNotFound unless the request still waits.
func ApprovePairing(code string, now int64) Write {
	return func(tx *Tx) error {
		return tx.change(ErrNotFound, `UPDATE pairings SET approved_at = $2 WHERE code = $1 AND approved_at = 0`, code, now)
	}
}

// DeletePairing withdraws a request, or the access that it gave.
func DeletePairing(code string) Write {
	return func(tx *Tx) error { return tx.change(ErrNotFound, `DELETE FROM pairings WHERE code = $1`, code) }
}
