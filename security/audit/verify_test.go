package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security/audit"
)

const day = 24 * time.Hour

func (f *fixture) wantFault(problem string) {
	f.tb.Helper()
	if report := f.verify(""); report.OK || !strings.Contains(fmt.Sprint(report.Faults), problem) {
		f.tb.Errorf("want %q in %+v", problem, report)
	}
}

// keep runs the pruning for a while of the fake clock.
func (f *fixture) keep(period time.Duration) {
	ctx, cancel := context.WithTimeout(f.tb.Context(), period)
	defer cancel()
	f.Keep(ctx)
}

func TestAChangeToAnyColumnOfAnyRecordIsFound(t *testing.T) {
	f := open(t)
	f.add(3, decision())
	f.sql(`CREATE TABLE saved AS SELECT * FROM audit`)
	for column := range strings.FieldsSeq("at kind run_id call_id session agent_id user_id tool outcome severity prev hash body") {
		for seq := 1; seq <= 3; seq++ {
			f.sql(fmt.Sprintf(`UPDATE audit SET %s = %[1]s || '1' WHERE seq = %d`, column, seq))
			if report := f.verify(""); report.OK || report.Faults[0].Seq != int64(seq) {
				t.Errorf("%s of record %d: %+v", column, seq, report)
			}
			f.sql(`DELETE FROM audit; INSERT INTO audit SELECT * FROM saved`)
		}
	}
}

func TestRemovedInsertedAndMovedRecordsAreNamed(t *testing.T) {
	copyOf := func(from, to int) string {
		return fmt.Sprintf(`CREATE TABLE c AS SELECT * FROM audit WHERE seq = %d; UPDATE c SET seq = %d; INSERT INTO audit SELECT * FROM c`, from, to)
	}
	swap := func(a, b int) string {
		return fmt.Sprintf(`UPDATE audit SET seq = seq - %d WHERE seq IN (%d, %d); UPDATE audit SET seq = -seq WHERE seq < 0`, a+b, a, b)
	}
	for statements, problem := range map[string]string{
		`DELETE FROM audit WHERE seq = 1`:       "record 1 was removed",
		`DELETE FROM audit WHERE seq IN (2, 3)`: "records 2 to 3 were removed",
		`DELETE FROM audit WHERE seq = 5`:       "record 5 was removed",
		`DELETE FROM audit`:                     "records 1 to 5 were removed",
		`DELETE FROM audit_head`:                "the head was changed",
		`UPDATE audit_head SET hash = 'x'`:      "record 5 is not the head",
		copyOf(1, 0):                            "record 0 was inserted",
		copyOf(5, 6):                            "record 6 was inserted",
		`UPDATE audit SET seq = -seq - 1 WHERE seq > 2; UPDATE audit SET seq = -seq WHERE seq < 0; ` + copyOf(2, 3): "record 3 is out of place",
		swap(1, 2): "record 2 is out of place",
		swap(2, 4): "record 2 is out of place",
		swap(4, 5): "record 4 is out of place",
	} {
		f := open(t)
		f.add(5, decision())
		f.sql(statements)
		f.wantFault(problem)
	}
}

func TestARecordFromAnotherChainIsFound(t *testing.T) {
	f, other := open(t), open(t)
	f.add(3, decision())
	other.add(3, audit.Record{Kind: audit.Decision})
	f.sql(`ATTACH '` + other.path + `' AS other; REPLACE INTO audit SELECT * FROM other.audit WHERE seq = 2`)
	f.wantFault("record 2 does not follow record 1")
}

func TestOnlyANotedHeadShowsAChainThatWasRebuilt(t *testing.T) {
	f := open(t)
	f.add(3, decision())
	noted := f.verify("").Head.Hash
	f.add(1, decision())
	if report := f.verify(noted); !report.OK || report.Noted != 3 {
		t.Errorf("%+v", report)
	}
	f.sql(`DELETE FROM audit WHERE seq > 2; UPDATE audit_head SET seq = 2, hash = (SELECT hash FROM audit WHERE seq = 2)`)
	if !f.verify("").OK || f.verify(noted).OK {
		t.Errorf("without the hash %+v, with it %+v", f.verify(""), f.verify(noted))
	}
}

func TestTheChainVerifiesWhileItGrows(t *testing.T) {
	f := open(t)
	var writers sync.WaitGroup
	defer writers.Wait()
	for range 4 {
		writers.Go(func() {
			for range 50 {
				if err := f.Append(t.Context(), decision()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for records := int64(0); records < 200 && !t.Failed(); {
		report := f.verify("")
		if records = report.Records; !report.OK {
			t.Errorf("%+v", report)
		}
	}
}

func TestOldRecordsArePrunedInBatchesAndTheChainHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := open(t)
		f.add(600, decision())
		time.Sleep(20 * day)
		f.add(1, decision())
		if f.keep(2 * day); f.verify("").Records != 601 {
			t.Fatal("records were pruned with no retention set")
		}

		f.config.Security.Audit.RetentionDays = 10
		f.keep(time.Minute)
		pruned := f.list(audit.Filter{Kind: audit.Retention})
		if report := f.verify(""); !report.OK || report.Records != 3 || len(pruned) != 2 || pruned[0].Subject != "records up to 600" {
			t.Fatalf("at start: %+v, %+v", report, pruned)
		}
		f.keep(30 * day)
		if report := f.verify(""); !report.OK || len(f.list(audit.Filter{Kind: audit.Decision})) > 0 {
			t.Fatalf("a month later: %+v", report)
		}
		f.add(1, decision())
		f.sql(`DELETE FROM audit WHERE kind = 'retention'`)
		f.wantFault("were removed")
	})
}

func TestPruningDoesNotEraseTheSignsOfTampering(t *testing.T) {
	for statement, problem := range map[string]string{
		`DELETE FROM audit WHERE seq = 1`:        "pruned: record 1 was removed",
		`UPDATE audit SET at = 1 WHERE seq >= 3`: "pruned: record 3 was changed",
	} {
		synctest.Test(t, func(t *testing.T) {
			f := open(t)
			f.config.Security.Audit.RetentionDays = 1
			f.add(2, decision())
			time.Sleep(2 * day)
			f.add(1, decision())
			f.sql(statement)
			f.keep(time.Minute)
			f.wantFault(problem)
		})
	}
}

func TestReplicasThatPruneAtOnceFindNoDamage(t *testing.T) {
	for range 5 {
		synctest.Test(t, func(t *testing.T) {
			f := open(t)
			f.add(1, decision())
			time.Sleep(2 * day)
			f.add(400, decision())
			time.Sleep(2 * day)
			// A record may come of age between two replicas' looks. Here all but the first do.
			var replicas sync.WaitGroup
			var logs [2]bytes.Buffer
			for i, days := range []int{3, 1} {
				cfg := new(configs.Config)
				cfg.Security.Audit.RetentionDays = days
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				replicas.Go(func() {
					audit.New(f.db, func() *configs.Config { return cfg }, slog.New(slog.NewTextHandler(&logs[i], nil))).Keep(ctx)
				})
			}
			replicas.Wait()
			if report, log := f.verify(""), logs[0].String()+logs[1].String(); !report.OK || strings.Contains(log, "ERROR") {
				t.Errorf("%+v\n%s", report, log)
			}
		})
	}
}
