package budget

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

func newLedger(t *testing.T) *Ledger {
	db, err := store.Open(t.Context(), filepath.Join(t.TempDir(), "db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return NewLedger(db)
}

func TestACallWaitsForThoseThatCouldUseUpTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ledger, budgets := newLedger(t), configs.Budgets{Daily: configs.Budget{Tokens: new(int64(100))}}
		call := Call{Day: "2026-01-01", Most: Amount{Tokens: 100}}
		hold, err := ledger.Reserve(t.Context(), budgets, call)
		if err != nil {
			t.Fatal(err)
		}
		// The first call costs little, and lets the second in; that one uses up the rest.
		for _, cost := range []int64{10, 90} {
			var next *Hold
			done := make(chan error, 1)
			go func() {
				var err error
				next, err = ledger.Reserve(t.Context(), budgets, call)
				done <- err
			}()
			if synctest.Wait(); len(done) > 0 {
				t.Fatal("a call did not wait")
			}
			hold.Settle(t.Context(), store.Usage{Input: cost})
			if _, refused := errors.AsType[*Refusal](<-done); refused != (cost == 90) {
				t.Fatalf("after spending %d more, refused = %t", cost, refused)
			}
			hold = next
		}

		call.Day = "2026-01-02"
		if _, err := ledger.Reserve(t.Context(), budgets, call); err != nil {
			t.Errorf("the next day: %v", err)
		}
	})
}

func TestACapOfZeroAllowsNothing(t *testing.T) {
	budgets := configs.Budgets{PerUser: configs.Budget{USD: new(0.0)}}
	if _, err := newLedger(t).Reserve(t.Context(), budgets, Call{Day: "2026-01-01", User: "ann", Priced: true}); err == nil {
		t.Error("a call was admitted")
	}
}
