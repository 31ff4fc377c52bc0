package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

const (
	day = 24 * time.Hour
	// A batch is small enough that turns hardly wait for the writer.
	batchRecords = 500
	batchBytes   = 8 << 20
)

// pruning is the detail of a Retention record.
type pruning struct {
	// Through is the last record removed, which the rest of the chain follows.
	Through Link `json:"through"`
	// Faults keeps pruning from erasing the signs of tampering.
	Faults []Fault `json:"faults,omitempty"`

	first int64
}

func pruningOf(row store.AuditRow) (p pruning) {
	// A record that cannot be read vouches for nothing.
	_ = json.Unmarshal(recordOf(row).Detail, &p)
	return p
}

// Keep prunes old records at once and then daily, until ctx ends.
func (t *Trail) Keep(ctx context.Context) {
	for {
		if err := t.prune(ctx); err != nil && ctx.Err() == nil {
			t.log.Error("old audit records could not be pruned; the next try is in a day", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(day):
		}
	}
}

func (t *Trail) prune(ctx context.Context) error {
	for {
		days := t.config().Security.Audit.RetentionDays
		if days <= 0 {
			return nil
		}
		p, err := t.expired(ctx, time.Now().AddDate(0, 0, -days))
		if err != nil || p == nil {
			return err
		}
		r := Record{
			Kind: Retention, Outcome: "pruned",
			Subject: fmt.Sprintf("records up to %d", p.Through.Seq), Reason: fmt.Sprintf("security.audit.retentionDays is %d", days),
		}
		if len(p.Faults) > 0 {
			r.Outcome, r.Severity = "damaged", "critical"
		}
		if r.Detail, err = json.Marshal(p); err != nil {
			return err
		}
		// If another replica has pruned meanwhile, what looks like damage is its work.
		if err := t.db.Commit(ctx, store.PruneAudit(p.first, p.Through.Seq), t.Write(r)); err != nil && !errors.Is(err, store.ErrStale) {
			return err
		}
	}
}

// expired checks a batch of records at the chain's start that are older than cutoff.
// It returns nil if there are none.
func (t *Trail) expired(ctx context.Context, cutoff time.Time) (*pruning, error) {
	var c checker
	size := 0
	err := t.db.EachAudit(ctx, store.AuditQuery{Limit: batchRecords}, func(row store.AuditRow) bool {
		if row.At >= cutoff.UnixMilli() {
			return false
		}
		c.check(row)
		size += len(row.Body)
		return size < batchBytes
	})
	if err != nil || c.Records == 0 {
		return nil, err
	}
	last, err := t.db.LastAudit(ctx, Retention)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	c.checkStart(pruningOf(last).Through)
	return &pruning{Through: c.Head, Faults: c.Faults, first: c.start.Seq + 1}, nil
}
