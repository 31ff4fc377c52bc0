package store

import (
	"context"
	"errors"
)

// Approval is a question to an owner. Request is JSON that only the approvals package reads.
type Approval struct {
	ID, SessionID     string
	Run, Call, Digest string
	BotID             string
	Status            string
	CreatedAt         int64
	ExpiresAt         int64
	ResolvedAt        int64
	ResolvedBy        string
	Reason            string
	Request           []byte
}

const selectApproval = `SELECT id, session_id, run, call, digest, bot_id, status, created_at, expires_at,
	resolved_at, resolved_by, reason, request FROM approvals `

func (a *Approval) fields() []any {
	return []any{&a.ID, &a.SessionID, &a.Run, &a.Call, &a.Digest, &a.BotID, &a.Status, &a.CreatedAt, &a.ExpiresAt,
		&a.ResolvedAt, &a.ResolvedBy, &a.Reason, &a.Request}
}

// Approval returns one approval, or ErrNotFound.
func (db *DB) Approval(ctx context.Context, id string) (Approval, error) {
	return one[Approval](ctx, db, selectApproval+`WHERE id = $1`, id)
}

// ApprovalsOfCall returns what was asked about one call of a run, newest first.
func (db *DB) ApprovalsOfCall(ctx context.Context, run, call string) ([]Approval, error) {
	return all[Approval](ctx, db, selectApproval+`WHERE run = $1 AND call = $2 ORDER BY created_at DESC`, run, call)
}

// PendingApprovals returns the open questions, oldest first. An empty run or bot selects all.
func (db *DB) PendingApprovals(ctx context.Context, run, botID string) ([]Approval, error) {
	return all[Approval](ctx, db, selectApproval+`WHERE status = 'pending' AND ($1 = '' OR run = $1) AND ($2 = '' OR bot_id = $2)
		ORDER BY created_at`, run, botID)
}

// OrphanedApprovals returns the open questions that no open run waits for, and that expire before a time.
func (db *DB) OrphanedApprovals(ctx context.Context, before int64) ([]Approval, error) {
	return all[Approval](ctx, db, selectApproval+`WHERE status = 'pending' AND run <> $1 AND expires_at < $2
		AND run NOT IN (SELECT id FROM runs WHERE ended_at = 0)`, Posted, before)
}

// Posted is the Run of the questions that belong to no run.
const Posted = "posted"

// ErrFull refuses one more of something that waits.
var ErrFull = errors.New("too many are waiting")

// RoomToPost fails with ErrFull if an asker has as many open questions as would be left of most.
// A posted question's Digest names its asker.
func RoomToPost(asker string, most int) Write {
	return func(tx *Tx) error {
		var open Share
		err := tx.scan(open.fields(), `SELECT count(*) FILTER (WHERE digest = $2), count(*) FROM approvals WHERE status = 'pending' AND run || '' = $1`, Posted, asker)
		if err == nil && open.Own >= most-open.All {
			return ErrFull
		}
		return err
	}
}

// NextPostedApproval returns the open one of those whose deadline is the nearest, or ErrNotFound.
func (db *DB) NextPostedApproval(ctx context.Context) (Approval, error) {
	// The concatenation keeps SQLite to the index of open questions, which is far smaller than that of runs.
	return one[Approval](ctx, db, selectApproval+`WHERE status = 'pending' AND run || '' = $1 ORDER BY expires_at LIMIT 1`, Posted)
}

// LatestApprovals returns questions newest first. An empty bot or status selects all.
func (db *DB) LatestApprovals(ctx context.Context, botID, status string, limit int) ([]Approval, error) {
	return all[Approval](ctx, db, selectApproval+`WHERE ($1 = '' OR bot_id = $1) AND ($2 = '' OR status = $2) ORDER BY created_at DESC LIMIT $3`, botID, status, limit)
}

// AddApproval stores a question, and forgets those from before a time.
func AddApproval(a Approval, forgetBefore int64) Write {
	return keyed(func(tx *Tx) error {
		if err := tx.run(`DELETE FROM approvals WHERE created_at < $1 AND status <> 'pending'`, forgetBefore); err != nil {
			return err
		}
		return tx.run(`INSERT INTO approvals (id, session_id, run, call, digest, bot_id, status, created_at, expires_at, request)
			VALUES ($1, $2, $3, $4, $5, $6, 'pending', $7, $8, $9)`,
			a.ID, a.SessionID, a.Run, a.Call, a.Digest, a.BotID, a.CreatedAt, a.ExpiresAt, string(a.Request))
	}, a.ID)
}

// ResolveApproval closes a question. It fails with ErrStale if another answer came first.
func ResolveApproval(id, status, by, reason string, now int64) Write {
	return func(tx *Tx) error {
		return tx.change(ErrStale, `UPDATE approvals SET status = $2, resolved_by = $3, reason = $4, resolved_at = $5
			WHERE id = $1 AND status = 'pending'`, id, status, by, reason, now)
	}
}
