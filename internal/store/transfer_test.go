package store

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
)

var transfers = []func(trial){everyTableMovesThereAndBack, aFailedReplaceChangesNothing, anOlderFormatIsCopiedAndMigratedWhenUnused, aNewerOrForeignDatabaseIsRefused}

// file returns a trial on a new SQLite database.
func (t trial) file() trial {
	t.place = filepath.Join(t.TempDir(), "state.db")
	return t.open()
}

func (t trial) onPostgres(do func(*sql.DB) error) {
	t.Helper()
	t.must(withPostgres(t.Context(), t.place, do))
}

func (t trial) execute(statements string) {
	t.Helper()
	t.onPostgres(func(pool *sql.DB) error {
		_, err := pool.Exec(statements)
		return err
	})
}

// rowsOf returns each table of an SQLite file as sorted text.
func (t trial) rowsOf(path string) map[string][]string {
	t.Helper()
	dump := map[string][]string{}
	t.must(peek(path, func(file *sql.DB) error {
		tables, err := tablesOf(t.Context(), file)
		for _, table := range tables {
			rows, err := readTable(t.Context(), file, table)
			t.must(err)
			for dump[table] = nil; rows.Next(); {
				dump[table] = append(dump[table], fmt.Sprintf("%#v", got(rows.Values())))
			}
			t.must(rows.Err())
			slices.Sort(dump[table])
		}
		return err
	}))
	return dump
}

func everyTableMovesThereAndBack(t trial) {
	const text = "长 'a' \"b\" \\N \t\r\n\x00"
	source := t.file()
	source.commit(session("s"), SetSettings("s", Settings{Label: text, Pinned: true}), appendKinds("s", Position{}, "input", "reply"), run("s", text, 1<<52),
		AddUsage(Usage{Day: "2999-01-01", Input: 7, Cost: 0.1 + 1e-12}), notice(noise(9000)), SetWorkspaceMode("w", "bypass"), AddApproval(Approval{ID: "a"}, 0), AddGrant(Grant{ID: "g"}),
		appendLabelled(AuditLabels{Kind: text}), SetAuditedConfig("", "{}"), AddNode(Node{ID: "n"}), OpenTask(Task{ParentID: "s", Spawned: true}), Inbox.Add(Mail{Body: []byte(text)}),
		Outbox.Add(Mail{}), AddPairing(Pairing{}), AddMarks("s", MarkKnown, 1, text), SaveJob(Job{ID: "j"}), AddSlot(Slot{SlotKey: SlotKey{Forced: true}}, All()),
		AddSignIn(SignIn{ExpiresAt: 1}, 0), PutCanvas("s", Canvas{HTML: noise(1 << 20)}), SaveImport(Import{}))
	there, back := filepath.Join(t.TempDir(), "there.db"), filepath.Join(t.TempDir(), "back.db")
	t.must(Snapshot(t.Context(), source.place, there))
	want := t.rowsOf(source.place)
	for table, rows := range want {
		if len(rows) == 0 {
			t.Errorf("give the table %s a row above", table)
		}
	}

	t.commit(session("replaced"))
	t.is(got(InUse(t.Context(), t.place)), true)
	t.is(Replace(t.Context(), t.place, there, t.backups), errReplicasRunning)
	t.close()
	t.is(got(InUse(t.Context(), t.place)), false)
	t.must(Replace(t.Context(), t.place, there, t.backups))
	t = t.open()
	t.must(Snapshot(t.Context(), t.place, back))
	t.is(t.rowsOf(back), want)
	if info, err := os.Stat(back); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the snapshot: %v, %v; want mode 0600", info, err)
	}
	t.is(t.tallies(Hold{Day: "2999-01-01"})[0].Tokens, int64(7))
}

func aFailedReplaceChangesNothing(t trial) {
	source := t.file()
	source.commit(session("new"), statement(`INSERT INTO workspaces (id, mode) VALUES ('`+noise(9000)+`', '')`))
	t.commit(session("kept"))
	t.close()
	t.says(Replace(t.Context(), t.place, source.place, t.backups), "copy workspaces")
	t.lists(t.open().sessions(SessionFilter{}), "ID", "kept")
}

const emptySchema = `DROP SCHEMA public CASCADE; CREATE SCHEMA public`

func anOlderFormatIsCopiedAndMigratedWhenUnused(t trial) {
	ctx, older := t.Context(), latestFormat()-1
	t.execute(emptySchema)
	t.onPostgres(func(pool *sql.DB) error { return migrate(ctx, pool, goose.DialectPostgres, older) })
	t.execute(replicaTables + `; INSERT INTO sessions (id, key, space, agent_id, created_at, updated_at) VALUES ('s', 'k', '', 'main', 1, 1)`)
	t.says(got(OpenAt(ctx, t.place, t.backups)), "stop them all first")
	t.close()
	t.says(got(OpenCurrent(ctx, t.place)), "older format")
	t.says(got(OpenAt(ctx, t.place, filepath.Join(os.DevNull, "none"))), "no copy could be saved")
	t.is(t.formatAt(t.place), older)

	t.lists(t.open().sessions(SessionFilter{}), "ID", "s")
	t.is(t.formatAt(t.place), latestFormat())
	kept := filepath.Join(t.backups, fmt.Sprintf("format-%04d.db", older))
	t.is(t.formatAt(kept), older)
	t.is(len(t.rowsOf(kept)["sessions"]), 1)
}

func (t trial) formatAt(place string) any {
	c, err := Examine(t.Context(), place)
	return got(c.Format, err)
}

func aNewerOrForeignDatabaseIsRefused(t trial) {
	ctx, to := t.Context(), filepath.Join(t.TempDir(), "copy.db")
	t.close()
	t.execute(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`)
	t.is(got(OpenAt(ctx, t.place, t.backups)), ErrNewerFormat)
	t.is(Snapshot(ctx, t.place, to), ErrNewerFormat)
	t.is(Replace(ctx, t.place, t.file().place, t.backups), ErrNewerFormat)
	t.execute(emptySchema)
	t.is(Snapshot(ctx, t.place, to), fs.ErrNotExist)
	t.execute(`CREATE TABLE invoices ()`)
	t.says(got(OpenAt(ctx, t.place, t.backups)), "another program's tables")
	if _, err := OpenAt(ctx, strings.Replace(t.place, "crewgate@", "nobody:hunter2@", 1), t.backups); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a wrong user: %v", err)
	}
}
