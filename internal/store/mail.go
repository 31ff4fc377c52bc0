package store

import (
	"context"
	"database/sql"
	"errors"
)

// Mailbox is the table of what came from chats, or of what goes to them.
type Mailbox string

// The mailboxes. Each is also the topic that is signalled, with a Lane, when it gets mail.
const (
	Inbox  Mailbox = "inbox"
	Outbox Mailbox = "outbox"
)

// Lane is a queue whose mail is dealt with in order.
type Lane struct{ Account, Name string }

func (l *Lane) fields() []any { return []any{&l.Account, &l.Name} }

// Mail is one row of a Mailbox.
type Mail struct {
	Key  string
	Lane Lane
	At   int64
	// DoneAt is zero while it waits.
	DoneAt int64
	// Sent and MessageID are the outbox's.
	Sent      int
	MessageID string
	Body      []byte
}

func (m *Mail) fields() []any {
	return []any{&m.Key, &m.Lane.Account, &m.Lane.Name, &m.At, &m.DoneAt, &m.Sent, &m.MessageID, &m.Body}
}

func (b Mailbox) selectAll() string {
	if b == Inbox {
		return `SELECT key, account, lane, received_at, done_at, 0, '', body FROM inbox `
	}
	return `SELECT key, account, lane, created_at, done_at, sent, message_id, body FROM outbox `
}

// longestLane is the most deliveries that wait for one chat or webhook.
const longestLane = 2000

// Add puts mail at the end of its lane. Mail whose key is known changes nothing,
// and a delivery whose lane is full is recorded as given up.
func (b Mailbox) Add(m Mail) Write {
	at := map[Mailbox]string{Inbox: "received_at", Outbox: "created_at"}[b]
	return keyed(func(tx *Tx) error {
		var seq int64
		err := tx.scan([]any{&seq}, `INSERT INTO `+string(b)+` (key, seq, account, lane, `+at+`, body)
			VALUES ($1, (SELECT COALESCE(MAX(seq), 0) + 1 FROM `+string(b)+` WHERE account = $2 AND lane = $3 AND done_at = 0), $2, $3, $4, $5)
			ON CONFLICT DO NOTHING RETURNING seq`, m.Key, m.Lane.Account, m.Lane.Name, m.At, string(m.Body))
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err == nil && b == Outbox && seq > longestLane {
			err = tx.run(`UPDATE outbox SET done_at = created_at, body = '', failure = 'too many deliveries were waiting for the same chat'
				WHERE key = $1 AND (SELECT count(*) FROM outbox WHERE account = $2 AND lane = $3 AND done_at = 0) > $4`, m.Key, m.Lane.Account, m.Lane.Name, longestLane)
		}
		tx.signal(string(b), m.Lane.Account+"\n"+m.Lane.Name)
		return err
	}, m.Key, m.Lane.Account, m.Lane.Name)
}

// Finish takes mail out of its lane, and keeps its key.
func (b Mailbox) Finish(key string, now int64) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE `+string(b)+` SET done_at = $2, body = '' WHERE key = $1`, key, now)
	}
}

// Prune forgets the mail that was finished before a time.
func (b Mailbox) Prune(before int64) Write {
	return func(tx *Tx) error {
		return tx.run(`DELETE FROM `+string(b)+` WHERE done_at > 0 AND done_at < $1`, before)
	}
}

// Mail returns mail by its key, or ErrNotFound.
func (db *DB) Mail(ctx context.Context, b Mailbox, key string) (Mail, error) {
	return one[Mail](ctx, db, b.selectAll()+`WHERE key = $1`, key)
}

// NextMail returns the first that waits in a lane, or ErrNotFound.
func (db *DB) NextMail(ctx context.Context, b Mailbox, lane Lane) (Mail, error) {
	return one[Mail](ctx, db, b.selectAll()+`WHERE account = $1 AND lane = $2 AND done_at = 0 ORDER BY seq LIMIT 1`, lane.Account, lane.Name)
}

// Share counts what waits for one, and for all.
type Share struct{ Own, All int }

func (s *Share) fields() []any { return []any{&s.Own, &s.All} }

// Waiting counts the mail in a lane, and in all the lanes of its account.
func (db *DB) Waiting(ctx context.Context, b Mailbox, lane Lane) (Share, error) {
	return one[Share](ctx, db, `SELECT count(*) FILTER (WHERE lane = $2), count(*) FROM `+string(b)+` WHERE account = $1 AND done_at = 0`, lane.Account, lane.Name)
}

// OpenLanes returns the lanes of an account in which mail waits.
func (db *DB) OpenLanes(ctx context.Context, b Mailbox, account string) ([]Lane, error) {
	return all[Lane](ctx, db, `SELECT DISTINCT account, lane FROM `+string(b)+` WHERE account = $1 AND done_at = 0`, account)
}

// MarkSent records how many parts of a delivery have gone, and the message that may yet be edited.
func MarkSent(key string, parts int, messageID string) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE outbox SET sent = $2, message_id = $3 WHERE key = $1`, key, parts, messageID)
	}
}

// MarkFailed records why a delivery was given up.
func MarkFailed(key, why string) Write {
	return func(tx *Tx) error { return tx.run(`UPDATE outbox SET failure = $2 WHERE key = $1`, key, why) }
}

// AddDraft records a message that is showing a run under way. It never waits in its lane.
func AddDraft(m Mail) Write {
	return keyed(func(tx *Tx) error {
		return tx.run(`INSERT INTO outbox (key, seq, account, lane, created_at, done_at, message_id, body) VALUES ($1, 0, $2, $3, $4, $4, $5, '')
			ON CONFLICT (key) DO UPDATE SET message_id = excluded.message_id`, m.Key, m.Lane.Account, m.Lane.Name, m.At, m.MessageID)
	}, m.Key)
}

// Backlog is how an account's deliveries stand.
type Backlog struct {
	Waiting, Failed int
	LastFailure     string
}

func (b *Backlog) fields() []any { return []any{&b.Waiting, &b.Failed, &b.LastFailure} }

// Backlog counts the deliveries that wait, and those given up since a time.
func (db *DB) Backlog(ctx context.Context, account string, since int64) (Backlog, error) {
	const failed = `FROM outbox WHERE done_at > 0 AND done_at >= $2 AND account = $1 AND failure <> ''`
	return one[Backlog](ctx, db, `SELECT (SELECT COUNT(*) FROM outbox WHERE account = $1 AND done_at = 0), (SELECT COUNT(*) `+failed+`),
		COALESCE((SELECT failure `+failed+` ORDER BY done_at DESC LIMIT 1), '')`, account, since)
}
