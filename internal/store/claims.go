package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"
)

// OrdersTopic is signalled, with an Order as JSON, at the replica that has a session, in the order of the commits.
const OrdersTopic = "orders"

// Order tells a replica what to do with some runs of one session.
type Order struct {
	// Runs are to be queued in this order, unless Stop is set.
	Runs []RunKey `json:"runs"`
	// Inherited says that another replica may have begun them.
	Inherited bool `json:"inherited,omitempty"`
	Stop      bool `json:"stop,omitempty"`
}

const (
	// affinity is how long an idle session stays with its replica, which has its background commands and browser tabs.
	affinity = time.Hour
	// orphansAtOnce is small, so that the replicas that are left share the work.
	orphansAtOnce = 8
)

// abandoned is true of a claim that its replica can no longer act on. $1 is this replica.
const abandoned = `claims.replica <> $1 AND gone(claims.replica)`

// Claim reports whether this replica has a name, which it takes if no other does. On SQLite it always has.
func (db *DB) Claim(ctx context.Context, name string) (bool, error) {
	if db.replica == nil {
		return true, nil
	}
	taken, err := one[count](ctx, db, `SELECT count(*) FROM claims WHERE name = $2 AND replica <> $1 AND NOT gone(replica)`, db.replica.id, name)
	if err != nil || taken > 0 {
		return false, err
	}
	err = db.Commit(ctx, func(tx *Tx) error {
		return tx.change(ErrExists, `INSERT INTO claims (replica, name) VALUES ($1, $2)
			ON CONFLICT (name) DO UPDATE SET replica = $1 WHERE claims.replica = $1 OR gone(claims.replica)`, db.replica.id, name)
	})
	if errors.Is(err, ErrExists) {
		return false, nil
	}
	return err == nil, err
}

// HolderOf returns the other replica that has a session, if there is one. If not, this one has it now.
func (db *DB) HolderOf(ctx context.Context, sessionID string) (holder int32, other bool, err error) {
	if db.replica == nil {
		return 0, false, nil
	}
	me := db.replica.id
	holders, err := all[count](ctx, db, `SELECT replica FROM claims WHERE name = $2 AND NOT (`+abandoned+`)`, me, sessionID)
	if err != nil {
		return 0, false, err
	}
	if len(holders) > 0 {
		return int32(holders[0]), int32(holders[0]) != me, nil
	}
	err = db.Commit(ctx, func(tx *Tx) error {
		// Runs that a lost replica has left come with the session.
		_, err := tx.adopt(sessionID)
		return errors.Join(err,
			tx.run(`INSERT INTO claims (replica, name) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET replica = $1 WHERE `+abandoned, me, sessionID),
			tx.scan([]any{&holder}, `SELECT replica FROM claims WHERE name = $1`, sessionID))
	})
	return holder, err == nil && holder != me, err
}

// Dispatch follows AcceptRun, and orders the session's replica to queue the run.
// A session that has none goes to this one, or with spread to any.
func Dispatch(key RunKey, sessionID string, spread bool) Write {
	return func(tx *Tx) error {
		r := tx.db.replica
		taker := r.id
		if serving := *r.serving.Load(); spread && len(serving) > 0 {
			taker = serving[rand.N(len(serving))]
		}
		// Runs that a lost replica has left go first, so this one waits with them for AdoptOrphans.
		err := tx.run(`INSERT INTO claims (name, replica) SELECT $2, $3
			WHERE NOT EXISTS (SELECT 1 FROM runs WHERE session_id = $2 AND ended_at = 0 AND (space, key) <> ($4, $5))
			ON CONFLICT (name) DO UPDATE SET replica = excluded.replica
			WHERE `+abandoned+` OR (SELECT updated_at FROM sessions WHERE id = $2) < $6`,
			r.id, sessionID, taker, key.Space, key.Key, time.Now().Add(-affinity).UnixMilli())
		return errors.Join(err, tx.order(sessionID, Order{Runs: []RunKey{key}}))
	}
}

func (tx *Tx) order(sessionID string, o Order) error {
	var holder int32
	if err := tx.scan([]any{&holder}, `SELECT replica FROM claims WHERE name = $1`, sessionID); errors.Is(err, sql.ErrNoRows) {
		return nil
	} else if err != nil {
		return err
	}
	text, err := json.Marshal(o)
	tx.tell(holder, OrdersTopic, string(text))
	return err
}

// StopRuns marks open runs of a session as Stopped, which outlasts its replica, and orders that one to end them.
func StopRuns(sessionID string, keys []RunKey) Write {
	return func(tx *Tx) (err error) {
		for _, key := range keys {
			err = errors.Join(err, tx.run(`UPDATE runs SET restarts = $3 WHERE space = $1 AND key = $2 AND ended_at = 0`, key.Space, key.Key, Stopped))
		}
		if _, adoptErr := tx.adopt(sessionID); err != nil || adoptErr != nil {
			return errors.Join(err, adoptErr)
		}
		return tx.order(sessionID, Order{Runs: keys, Stop: true})
	}
}

// orphaned is true of a run r whose session has no replica. $1 is this one.
const orphaned = `r.ended_at = 0 AND NOT EXISTS (SELECT 1 FROM claims WHERE name = r.session_id AND NOT (` + abandoned + `))`

// AdoptOrphans claims for this replica the sessions that have open runs and no replica, and orders it to take those up.
func (db *DB) AdoptOrphans(ctx context.Context) error {
	waiting, err := one[count](ctx, db, `SELECT count(*) FROM (SELECT 1 FROM runs r WHERE `+orphaned+` LIMIT 1) any_one`, db.replica.id)
	for adopted := int(waiting); err == nil && adopted > 0; {
		err = db.Commit(ctx, func(tx *Tx) (err error) {
			adopted, err = tx.adopt("")
			return err
		})
	}
	return err
}

// adopt takes one session if it is an orphan or, with no id, several.
func (tx *Tx) adopt(sessionID string) (sessions int, err error) {
	me := tx.db.replica.id
	var adopted [][]RunKey
	err = tx.scan([]any{&adopted}, `WITH found AS (
			SELECT session_id FROM runs r WHERE ($2 = '' OR session_id = $2) AND `+orphaned+` LIMIT $3 FOR UPDATE SKIP LOCKED
		), taken AS (
			INSERT INTO claims (name, replica) SELECT DISTINCT session_id, $1 FROM found ON CONFLICT (name) DO UPDATE SET replica = $1 RETURNING name
		) SELECT coalesce(json_agg((
			SELECT json_agg(json_build_object('Space', space, 'Key', key) ORDER BY `+begunFirst+`) FROM runs r WHERE session_id = taken.name AND ended_at = 0
		)), '[]') FROM taken`, me, sessionID, orphansAtOnce)
	for _, keys := range adopted {
		text, _ := json.Marshal(Order{Runs: keys, Inherited: true}) // Plain data always encodes.
		tx.tell(me, OrdersTopic, string(text))
	}
	return len(adopted), err
}

// Undisturbed fails with ErrStale if another replica has just given a session a run. On SQLite the session's gate sees to that.
func Undisturbed(sessionID string) Write {
	return func(tx *Tx) error {
		if !tx.db.Shared() {
			return nil
		}
		return tx.change(ErrStale, `SELECT WHERE NOT EXISTS (SELECT 1 FROM runs WHERE session_id = $1 AND ended_at = 0)`, sessionID)
	}
}

// Load counts open runs.
type Load struct {
	OfSession, OfSpace, All int
	// LastPosition is the highest of the session's.
	LastPosition int64
	Replicas     int
}

func (l *Load) fields() []any { return []any{&l.OfSession, &l.OfSpace, &l.All, &l.LastPosition} }

// Load counts those of all replicas.
func (db *DB) Load(ctx context.Context, sessionID, space string) (Load, error) {
	load, err := one[Load](ctx, db, `SELECT count(*) FILTER (WHERE session_id = $1), count(*) FILTER (WHERE space = $2), count(*),
		coalesce(max(position) FILTER (WHERE session_id = $1), 0) FROM runs WHERE ended_at = 0`, sessionID, space)
	load.Replicas = max(len(*db.replica.serving.Load()), 1)
	return load, err
}
