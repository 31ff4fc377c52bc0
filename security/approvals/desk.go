package approvals

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security/audit"
)

// keptFor is how long an answered request is kept whole. The audit trail outlasts it.
const keptFor = 30 * 24 * time.Hour

// Desk is where calls wait for an answer. The database is the truth; a Desk
// only wakes those who wait.
type Desk struct {
	db    *store.DB
	trail *audit.Trail

	mu       sync.RWMutex
	watchers map[*func(Request)]struct{}
}

// NewDesk returns the desk of a database.
func NewDesk(db *store.DB, trail *audit.Trail) *Desk {
	d := &Desk{db: db, trail: trail, watchers: map[*func(Request)]struct{}{}}
	// It listens for as long as the database is open.
	db.Listen(requestsTopic, func(payload string) {
		var r Request
		if json.Unmarshal([]byte(payload), &r) == nil {
			d.announce(r)
		}
	})
	return d
}

const requestsTopic = "approvals"

// tellReplicas returns the write that has the other desks of a shared database announce a request.
func (d *Desk) tellReplicas(r Request) store.Write {
	if !d.db.Shared() {
		return store.All()
	}
	text, _ := json.Marshal(r) // Plain data always encodes.
	return store.Tell(requestsTopic, string(text))
}

// Watch passes see each request when it is opened and when it is closed, until
// stop is called. see must not block, and must check Request.VisibleTo.
func (d *Desk) Watch(see func(Request)) (stop func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.watchers[&see] = struct{}{}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.watchers, &see)
	}
}

func (d *Desk) announce(r Request) {
	d.mu.RLock()
	defer d.mu.RUnlock()
	for see := range d.watchers {
		(*see)(r)
	}
}

// Question is a call that needs an answer.
type Question struct {
	Call
	// Run and Key name the call in the same way after a restart.
	Run, Key string
	// Digest stands for all that would happen. An answer holds for no other.
	Digest  string
	Timeout time.Duration
	// Commit makes a new request durable, with whatever belongs beside it.
	Commit func(context.Context, ...store.Write) error
	// Waiting is called if the answer is not there yet.
	Waiting func(Request)
}

// Ask returns the answer to a question, which may have been put, or even
// answered, before a restart. If ctx ends first the request stays pending, for
// the next Ask or for Cancel.
func (d *Desk) Ask(ctx context.Context, q Question) (Request, error) {
	r, err := d.open(ctx, q)
	if err != nil || r.Status != Pending {
		return r, err
	}
	closed := make(chan struct{}, 1)
	id := r.ID
	defer d.Watch(func(other Request) {
		if other.ID == id && other.Status != Pending {
			closed <- struct{}{}
		}
	})()
	q.Waiting(r)
	// An answer may have come before the watch began.
	if r, err = d.get(ctx, id); err != nil || r.Status != Pending {
		return r, err
	}
	deadline := time.NewTimer(time.Until(r.ExpiresAt))
	defer deadline.Stop()
	select {
	case <-closed:
	case <-deadline.C:
		if _, err := d.close(ctx, r, TimedOut, "", "interaction timed out"); err != nil && !errors.Is(err, ErrResolved) {
			return r, err
		}
	case <-ctx.Done():
		return r, context.Cause(ctx)
	}
	return d.get(ctx, id)
}

func (d *Desk) open(ctx context.Context, q Question) (Request, error) {
	earlier, err := d.db.ApprovalsOfCall(ctx, q.Run, q.Key)
	if err != nil {
		return Request{}, err
	}
	if len(earlier) > 0 && (earlier[0].Digest == q.Digest || Status(earlier[0].Status) == Denied) {
		return requestOf(earlier[0])
	}
	if err := d.cancel(ctx, earlier, "what the call would do has changed"); err != nil {
		return Request{}, err
	}
	return d.add(ctx, newID(), q)
}

func (d *Desk) add(ctx context.Context, id string, q Question) (Request, error) {
	now := time.Now().Truncate(time.Millisecond)
	r := Request{ID: id, Status: Pending, CreatedAt: now, ExpiresAt: now.Add(q.Timeout), Call: q.Call}
	body, err := json.Marshal(q.Call)
	if err != nil {
		return r, err
	}
	add := store.AddApproval(store.Approval{
		ID: r.ID, SessionID: r.SessionID, Run: q.Run, Call: q.Key, Digest: q.Digest, BotID: r.Sender.Bot,
		CreatedAt: now.UnixMilli(), ExpiresAt: r.ExpiresAt.UnixMilli(), Request: body,
	}, now.Add(-keptFor).UnixMilli())
	if err := q.Commit(ctx, add, d.trail.Write(r.record()), d.tellReplicas(r)); err != nil {
		return r, err
	}
	d.announce(r)
	return r, nil
}

// newID is short enough to type. Knowing one gives no right to answer.
func newID() string { return strings.ToLower(rand.Text()[:10]) }

func (d *Desk) get(ctx context.Context, id string) (Request, error) {
	row, err := d.db.Approval(ctx, id)
	if err != nil {
		return Request{}, err
	}
	return requestOf(row)
}

// close gives a pending request its status, unless another was given first.
func (d *Desk) close(ctx context.Context, r Request, status Status, by, reason string, also ...store.Write) (Request, error) {
	r.Status, r.ResolvedBy, r.Reason, r.ResolvedAt = status, by, reason, time.Now()
	err := d.db.Commit(ctx, store.ResolveApproval(r.ID, string(status), by, reason, r.ResolvedAt.UnixMilli()), d.trail.Write(r.record()), store.All(also...), d.tellReplicas(r))
	if errors.Is(err, store.ErrStale) {
		return r, ErrResolved
	}
	if err == nil {
		d.announce(r)
	}
	return r, err
}

// Recall is for a call that the policy now allows, and that may have been asked
// about before a restart. It withdraws a pending request, and returns the latest
// one, if there is any: a person's denial still holds.
func (d *Desk) Recall(ctx context.Context, run, key string) (Request, error) {
	rows, err := d.db.ApprovalsOfCall(ctx, run, key)
	if err != nil || len(rows) == 0 {
		return Request{}, err
	}
	if err := d.cancel(ctx, rows, "the policy now allows the call"); err != nil {
		return Request{}, err
	}
	return d.get(ctx, rows[0].ID)
}

// Cancel closes the pending requests of a run that is ending.
func (d *Desk) Cancel(ctx context.Context, run string) error {
	rows, err := d.db.PendingApprovals(ctx, run, "")
	if err != nil {
		return err
	}
	return d.cancel(ctx, rows, "the run ended")
}

// CancelCutOff closes the requests that a call made while it ran, as a coding worker does, before a crash ended it.
func (d *Desk) CancelCutOff(ctx context.Context, sessionID, callID string) error {
	rows, err := d.db.PendingApprovals(ctx, "", "")
	if err != nil {
		return err
	}
	return d.cancel(ctx, slices.DeleteFunc(rows, func(row store.Approval) bool {
		r, err := requestOf(row)
		return err != nil || r.SessionID != sessionID || r.CallID != callID
	}), "the gateway went down")
}

// CancelOrphans closes the requests whose caller did not outlive a crash. It is
// for a gateway's start, before anything new is asked.
func (d *Desk) CancelOrphans(ctx context.Context) error {
	before := int64(math.MaxInt64)
	if d.db.Shared() {
		// The caller may be at another replica.
		before = time.Now().UnixMilli()
	}
	rows, err := d.db.OrphanedApprovals(ctx, before)
	if err != nil {
		return err
	}
	return d.cancel(ctx, rows, "the gateway restarted")
}

func (d *Desk) cancel(ctx context.Context, rows []store.Approval, reason string) error {
	for _, row := range rows {
		if Status(row.Status) != Pending {
			continue
		}
		// A damaged request can still be closed.
		r, _ := requestOf(row)
		if _, err := d.close(ctx, r, Cancelled, "", reason); err != nil && !errors.Is(err, ErrResolved) {
			return err
		}
	}
	return nil
}
