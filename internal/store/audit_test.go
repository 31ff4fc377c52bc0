package store

import (
	"strings"
	"testing"
)

func appendLabelled(labels AuditLabels) Write {
	return AppendAudit(func(head AuditLink) AuditRow {
		return AuditRow{Seq: head.Seq + 1, At: 1, AuditLabels: labels, Prev: head.Hash, Hash: head.Hash + "x"}
	})
}

func TestAnAuditQueryTakesTheIndexOfItsRarestLabelAndSortsNothing(t *testing.T) {
	db := openTemp(t)
	all := AuditLabels{"a", "a", "a", "a", "a", "a", "a", "a", "a"}
	mustCommit(t, db, appendLabelled(all))
	for index, q := range map[string]AuditQuery{
		"time":     {Since: 1, Until: 2, Before: 1},
		"kind":     {AuditLabels: AuditLabels{Kind: "rare", RunID: "a"}},
		"run":      {AuditLabels: AuditLabels{Kind: "a", RunID: "rare"}, Since: 1, Until: 2},
		"call":     {AuditLabels: AuditLabels{CallID: "rare"}, Before: 1},
		"session":  {AuditLabels: AuditLabels{Session: "rare"}},
		"agent":    {AuditLabels: AuditLabels{Agent: "rare", Tool: "a"}},
		"user":     {AuditLabels: AuditLabels{User: "rare"}},
		"tool":     {AuditLabels: AuditLabels{Agent: "a", Tool: "rare"}},
		"outcome":  {AuditLabels: AuditLabels{Outcome: "rare"}},
		"severity": {AuditLabels: AuditLabels{Severity: "rare"}},
	} {
		where, args, err := db.auditWhere(t.Context(), q)
		if err != nil {
			t.Fatal(err)
		}
		var plan string
		err = each(t.Context(), db, func(step planStep) bool {
			plan += step.detail + "\n"
			return true
		}, `EXPLAIN QUERY PLAN SELECT * FROM audit `+where+newestFirst, args...)
		if err != nil || !strings.Contains(plan, "SEARCH audit USING INDEX audit_by_"+index) || strings.Contains(plan, "TEMP") {
			t.Errorf("%s: %v\n%s", where, err, plan)
		}
	}
}

type planStep struct{ detail string }

func (s *planStep) fields() []any { return []any{new(int), new(int), new(int), &s.detail} }
