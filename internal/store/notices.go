package store

import "context"

// Notice is something that the owner must be told once.
type Notice struct {
	Key  string
	At   int64
	Text string
}

func (n *Notice) fields() []any { return []any{&n.Key, &n.At, &n.Text} }

// AddNotice stores a notice. It fails with ErrExists if its key was used before.
func AddNotice(n Notice) Write {
	return func(tx *Tx) error {
		return tx.change(ErrExists, `INSERT INTO notices (key, at, text) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`, indexable(n.Key), n.At, n.Text)
	}
}

// MarkTold records that a notice reached an owner.
func MarkTold(key string, now int64) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE notices SET told_at = $2 WHERE key = $1`, indexable(key), now)
	}
}

// noticesAtOnce bounds what a list holds.
const noticesAtOnce = 1000

// UntoldNotices returns the oldest notices that no owner has received.
func (db *DB) UntoldNotices(ctx context.Context) ([]Notice, error) {
	return all[Notice](ctx, db, `SELECT key, at, text FROM notices WHERE told_at = 0 ORDER BY at, key LIMIT $1`, noticesAtOnce)
}

// NoticesSince returns the latest notices from a time on, oldest first.
func (db *DB) NoticesSince(ctx context.Context, since int64) ([]Notice, error) {
	return all[Notice](ctx, db, `SELECT * FROM (SELECT key, at, text FROM notices WHERE at >= $1 ORDER BY at DESC LIMIT $2) latest ORDER BY at, key`, since, noticesAtOnce)
}
