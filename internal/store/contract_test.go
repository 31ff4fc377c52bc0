package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crewgate/crewgate/internal/testkit/postgres"
)

// contract is what both databases must do alike.
var contract = []func(trial){
	sessionsAreFoundFilteredAndPaged, textSortsAndFoldsByItsBytes, aJournalGrowsOnlyFromItsEnd, aRunEndsOnce, aTaskEndsAfterItsWork,
	aQuestionIsAnsweredOnce, grantsHoldForOnePersonUntilTheyExpire, marksAndSettingsGoWithTheirSession, mailWaitsInOrder, whatWaitsIsBounded, strangersPair,
	aJobsSlotIsClaimedOnce, usageAddsUp, smallRecordsAreKeptByKey, theAuditChainIsFilteredAndPruned, whatIsOldExpires,
	textThatPostgresRefusesIsMended, longKeysAreShortenedOrRefused, aFailedCommitIsUndoneAndSparesItsGroup, signalsFollowOnlyCommits,
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	runTrials(t, contract, func(t *testing.T) string { return filepath.Join(t.TempDir(), "state.db") })
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server := postgres.Start(t)
	runTrials(t, slices.Concat(replicaParts, transfers, contract), func(*testing.T) string {
		name := "db" + strings.ToLower(rand.Text())
		// English sorts and folds text unlike its bytes.
		server.Admin("CREATE DATABASE " + name + " OWNER crewgate TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
		return strings.Replace(server.URL, "@/crewgate", "@/"+name, 1)
	})
}

func runTrials(t *testing.T, trials []func(trial), newPlace func(*testing.T) string) {
	for _, run := range trials {
		name := runtime.FuncForPC(reflect.ValueOf(run).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) {
			t.Parallel()
			run(trial{T: t, place: newPlace(t), backups: t.TempDir()}.open())
		})
	}
}

// trial is a test with a database of its own.
type trial struct {
	*testing.T
	db             *DB
	place, backups string
}

// open connects again, which on PostgreSQL is another replica.
func (t trial) open() trial {
	t.Helper()
	db, err := OpenAt(t.Context(), t.place, t.backups)
	t.must(err)
	t.db = db
	t.Cleanup(t.close)
	return t
}

func (t trial) close() {
	select {
	case <-t.db.writer.stopped:
	default:
		t.is(t.db.Close(), nil)
	}
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (t trial) commit(writes ...Write) {
	t.Helper()
	mustCommit(t, t.db, writes...)
}

func (t trial) refuses(want error, writes ...Write) {
	t.Helper()
	t.is(t.db.Commit(t.Context(), writes...), want)
}

// got returns a query's error if it has one, and else its result.
func got[T any](result T, err error) any {
	if err != nil {
		return err
	}
	return result
}

func (t trial) is(got, want any) {
	t.Helper()
	if err, failed := got.(error); failed {
		if wanted, _ := want.(error); !errors.Is(err, wanted) {
			t.Errorf("got the error %q, want %v", err, want)
		}
	} else if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b []byte) bool { return string(a) == string(b) })); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func (t trial) says(got any, part string) {
	t.Helper()
	if err, _ := got.(error); err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", got, part)
	}
}

// lists compares one field of some rows with the words of want.
func (t trial) lists(rows any, field, want string) {
	t.Helper()
	if err, failed := rows.(error); failed {
		t.Errorf("got the error %q, want %q", err, want)
		return
	}
	var values []string
	for _, row := range reflect.ValueOf(rows).Seq2() {
		values = append(values, fmt.Sprint(row.FieldByName(field)))
	}
	t.is(strings.Join(values, " "), want)
}

// yielded is got for a query that yields its rows.
func yielded[T any](query func(yield func(T) bool) error) any {
	var rows []T
	err := query(func(row T) bool {
		rows = append(rows, row)
		return true
	})
	return got(rows, err)
}

func session(id string) Write {
	return CreateSession(Session{ID: id, Key: id, AgentID: "main", CreatedAt: 1})
}

func run(sessionID, key string, position int64) Write {
	return AcceptRun(Run{RunKey: RunKey{Key: key}, ID: key, SessionID: sessionID, Position: position, Request: []byte("request of " + key)})
}

func statement(query string) Write { return func(tx *Tx) error { return tx.run(query) } }

func notice(key string) Write { return AddNotice(Notice{Key: key, At: 1}) }
