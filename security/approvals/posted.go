package approvals

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// maxPosted bounds the posted requests that are pending. One person gets half at most.
const maxPosted = 1024

// Post opens a request about another program's call, for which no run waits. It
// outlasts a restart, and Expire ends it. The writes commit with it.
// It fails with store.ErrFull if the sender has their share.
func (d *Desk) Post(ctx context.Context, id string, call Call, timeout time.Duration, with store.Write) (Request, error) {
	asker := call.Sender.Bot + ":" + call.Sender.User
	return d.add(ctx, id, Question{Call: call, Run: store.Posted, Key: id, Digest: asker, Timeout: timeout, Commit: func(ctx context.Context, writes ...store.Write) error {
		return d.db.Commit(ctx, store.RoomToPost(asker, maxPosted), with, store.All(writes...))
	}})
}

// Posted reports whether the request is about another program's call.
func (c Call) Posted() bool { return c.Host == security.Elsewhere && c.Source != "" }

// Withdraw closes a posted request as Cancelled or TimedOut, on the word of the program that asked.
func (d *Desk) Withdraw(ctx context.Context, who security.Principal, id string, status Status) (Request, error) {
	r, err := d.Get(ctx, who, id)
	if err != nil {
		return r, err
	}
	if !r.Posted() || status != Cancelled && status != TimedOut {
		return r, fmt.Errorf("%w: the gateway's own call takes allow-once, allow-always or deny", ErrInvalid)
	}
	return d.close(ctx, r, status, who.User, "the program that asked gave up")
}

// Await returns a request once it is closed.
func (d *Desk) Await(ctx context.Context, id string) (Request, error) {
	wait, closed := context.WithCancel(ctx)
	defer closed()
	defer d.Watch(func(r Request) {
		if r.ID == id && r.Status != Pending {
			closed()
		}
	})()
	// An answer may have come before the watch began.
	if r, err := d.get(ctx, id); err != nil || r.Status != Pending {
		return r, err
	}
	<-wait.Done()
	return d.get(ctx, id)
}

// Latest is History for one status, or for all if it is empty.
func (d *Desk) Latest(ctx context.Context, who security.Principal, status Status, limit int) ([]Request, error) {
	rows, err := d.db.LatestApprovals(ctx, who.Bot, string(status), min(max(limit, 1), 1000))
	return visible(who, rows, err, func(Request) bool { return true })
}

// Expire closes each posted request at its deadline, until ctx ends.
func (d *Desk) Expire(ctx context.Context) {
	const retry = 5 * time.Second
	// due is the deadline that the timer is set for, or zero.
	var due atomic.Int64
	sooner := make(chan struct{}, 1)
	defer d.Watch(func(r Request) {
		if at := due.Load(); r.Posted() && r.Status == Pending && (at == 0 || r.ExpiresAt.UnixMilli() < at) {
			select {
			case sooner <- struct{}{}:
			default:
			}
		}
	})()
	for ctx.Err() == nil {
		due.Store(0)
		next, err := d.expireDue(ctx)
		if err != nil {
			next = time.Now().Add(retry).UnixMilli()
		}
		var timer <-chan time.Time
		if due.Store(next); next != 0 {
			timer = time.After(time.Until(time.UnixMilli(next)))
		}
		select {
		case <-timer:
		case <-sooner:
		case <-ctx.Done():
		}
	}
}

// expireDue returns the next deadline, or zero if there is none.
func (d *Desk) expireDue(ctx context.Context) (int64, error) {
	for {
		row, err := d.db.NextPostedApproval(ctx)
		if errors.Is(err, store.ErrNotFound) {
			return 0, nil
		} else if err != nil || row.ExpiresAt > time.Now().UnixMilli() {
			return row.ExpiresAt, err
		}
		// A damaged request can still be closed.
		r, _ := requestOf(row)
		if _, err := d.close(ctx, r, TimedOut, "", "interaction timed out"); err != nil && !errors.Is(err, ErrResolved) {
			return 0, err
		}
	}
}
