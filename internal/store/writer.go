package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrClosed reports a commit after Close.
var ErrClosed = errors.New("the database is closed")

// maxGroup bounds how long the first commit of a group waits for the others. Past 64 savepoints PostgreSQL slows down.
const maxGroup = 64

// line is the writer's connection.
type line interface {
	// begin makes the transaction the only one that writes.
	begin() error
	// run may put a statement off until the next exec or scan, which then has its error.
	run(query string, args ...any) error
	// exec returns how many rows a statement changed.
	exec(query string, args ...any) (int64, error)
	// scan reads one row, or fails with sql.ErrNoRows.
	scan(into []any, query string, args ...any) error
	// idle is called between transactions.
	idle()
	close() error
}

// Tx is a transaction in progress. It is valid only inside a Write.
type Tx struct {
	line
	db      *DB
	current *commit
}

// OnCommit has do called once the write is on disk, and never if it is undone.
// It runs on the goroutine that called Commit, before that returns.
func (tx *Tx) OnCommit(do func()) { tx.current.hooks = append(tx.current.hooks, do) }

// change runs a statement that must change a row, and returns otherwise if it does not.
func (tx *Tx) change(otherwise error, query string, args ...any) error {
	changed, err := tx.exec(query, args...)
	if err == nil && changed == 0 {
		return otherwise
	}
	return err
}

// Write is one part of a transaction. It runs on the writer's goroutine, so it
// must not block.
type Write func(*Tx) error

// All returns one write that makes several.
func All(writes ...Write) Write {
	return func(tx *Tx) error {
		for _, write := range writes {
			if err := write(tx); err != nil {
				return err
			}
		}
		return nil
	}
}

// OnCommit returns a write that only has do called once its transaction is on disk.
func OnCommit(do func()) Write {
	return func(tx *Tx) error {
		tx.OnCommit(do)
		return nil
	}
}

// Commit applies all the writes or none, and returns once they are on disk.
// When ctx ends it gives up only if they have not begun. After an error they
// are undone, unless the DB is Lost, which may have hidden a commit that worked.
func (db *DB) Commit(ctx context.Context, writes ...Write) error {
	c := &commit{write: All(writes...), done: make(chan struct{})}
	select {
	case db.writer.commits <- c:
		if <-c.done; c.err != nil {
			return c.err
		}
		for _, do := range c.hooks {
			do()
		}
		return nil
	case <-db.writer.stopped:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type commit struct {
	write Write
	hooks []func()
	err   error
	done  chan struct{}
}

type writer struct {
	tx        Tx
	commits   chan *commit
	nudged    <-chan struct{}
	stopping  chan struct{}
	stopped   chan struct{}
	lastFault atomic.Pointer[error]
}

// startWriter takes a channel, which may be nil, that asks for a call of the line's idle.
func startWriter(db *DB, on line, nudged <-chan struct{}) *writer {
	w := &writer{tx: Tx{line: on, db: db}, commits: make(chan *commit), nudged: nudged, stopping: make(chan struct{}), stopped: make(chan struct{})}
	go w.loop()
	return w
}

func (w *writer) loop() {
	defer close(w.stopped)
	for {
		select {
		case <-w.stopping:
			w.tx.idle()
			return
		case <-w.nudged:
			w.tx.idle()
		case first := <-w.commits:
			group := w.gather(first)
			w.tx.idle()
			err := w.transact(group)
			w.lastFault.Store(&err)
			for _, c := range group {
				if err != nil {
					// What it failed on may be the work of another, which is now undone.
					c.err = err
				}
				close(c.done)
			}
		}
	}
}

// gather takes the commits that queued up during the previous sync.
func (w *writer) gather(first *commit) []*commit {
	group := []*commit{first}
	for len(group) < maxGroup {
		select {
		case c := <-w.commits:
			group = append(group, c)
		default:
			return group
		}
	}
	return group
}

func (w *writer) transact(group []*commit) (err error) {
	defer func() {
		if err != nil {
			// SQLite has already rolled back after some faults, and then refuses this.
			_, _ = w.tx.exec("ROLLBACK")
			err = fmt.Errorf("the database could not commit (is it down, or its disk full?): %w", err)
		}
	}()
	if err := w.tx.begin(); err != nil {
		return err
	}
	defer func() { w.tx.current = nil }()
	if only := group[0]; len(group) == 1 {
		// There is nobody for a savepoint to spare.
		w.tx.current = only
		if only.err = only.write(&w.tx); only.err != nil {
			if _, err := w.tx.exec("ROLLBACK"); err != nil {
				return errors.Join(only.err, err)
			}
			return nil
		}
	} else {
		for _, c := range group {
			if err := w.apply(c); err != nil {
				return err
			}
		}
	}
	_, err = w.tx.exec("COMMIT")
	return err
}

// apply runs one commit under a savepoint, so that its failure spares the group.
func (w *writer) apply(c *commit) error {
	if err := w.tx.run("SAVEPOINT one"); err != nil {
		return err
	}
	w.tx.current = c
	if c.err = c.write(&w.tx); c.err == nil {
		if _, c.err = w.tx.exec("RELEASE one"); c.err == nil {
			return nil
		}
	}
	if _, err := w.tx.exec("ROLLBACK TO one"); err != nil {
		return errors.Join(c.err, err)
	}
	_, err := w.tx.exec("RELEASE one")
	return err
}

func (w *writer) fault() error {
	if err := w.lastFault.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *writer) stop() error {
	close(w.stopping)
	<-w.stopped
	return w.tx.close()
}
