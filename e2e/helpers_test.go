package e2e

import (
	"database/sql"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// scripted returns the options of a gateway whose model follows a script.
func scripted(script func(fakemodel.Request) fakemodel.Reply) rig.Options {
	return rig.Options{Options: fakemodel.Options{Script: script}}
}

func says(text string) fakemodel.Reply { return fakemodel.Reply{Text: text} }

func shell(command string) fakemodel.Call {
	return rig.Tool("exec", "command", command, "yieldMs", 120_000)
}

// lastSaid returns the latest message of the user's, without what the gateway put before it.
func lastSaid(r fakemodel.Request) string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Text[strings.LastIndex(m.Text, "] ")+len("] "):]
		}
	}
	return ""
}

func isSummary(r fakemodel.Request) bool { return strings.HasPrefix(r.System, "You write the notes") }

func lastRequest(g *rig.Gateway) fakemodel.Request {
	requests := g.Model.Requests()
	return requests[len(requests)-1]
}

func awaitRequests(tb testing.TB, g *rig.Gateway, n int) {
	tb.Helper()
	rig.Eventually(tb, fmt.Sprintf("the model has %d requests", n), func() bool { return len(g.Model.Requests()) >= n })
}

// awaitLine returns a file of the workspace once a command has written a line to it.
func awaitLine(tb testing.TB, g *rig.Gateway, name string) string {
	tb.Helper()
	rig.Eventually(tb, name+" is written", func() bool { return strings.HasSuffix(g.Read("workspace/"+name), "\n") })
	return strings.TrimSpace(g.Read("workspace/" + name))
}

// running reports whether a process exists and is no zombie.
func running(pid string) bool {
	state, err := exec.Command("ps", "-o", "stat=", "-p", pid).Output()
	return err == nil && !strings.HasPrefix(strings.TrimSpace(string(state)), "Z")
}

func statusOf(c *rig.Conn) protocol.Status { return rig.Call[protocol.Status](c, "status", struct{}{}) }

func wantEnd(tb testing.TB, state protocol.RunState, status string, inError ...string) {
	tb.Helper()
	if state.Status != status {
		tb.Errorf("the run ended as %s, want %s: %s", state.Status, status, state.Error)
	}
	wantIn(tb, state.Error, inError...)
}

// tamper changes the database of a stopped gateway.
func tamper(tb testing.TB, g *rig.Gateway, statement string) {
	tb.Helper()
	db := databaseOf(tb, g)
	defer db.Close()
	result, err := db.Exec(statement)
	if err != nil {
		tb.Fatal(err)
	}
	if n, _ := result.RowsAffected(); n == 0 {
		tb.Fatalf("%s changed nothing", statement)
	}
}

func onEveryWire(t *testing.T, test func(*testing.T, fakemodel.Wire)) {
	t.Parallel()
	for _, wire := range fakemodel.Wires() {
		t.Run(string(wire), func(t *testing.T) {
			t.Parallel()
			test(t, wire)
		})
	}
}

// countRows takes a table's name, with any condition.
func countRows(tb testing.TB, g *rig.Gateway, of string) (n int) {
	tb.Helper()
	db := databaseOf(tb, g)
	defer db.Close()
	if err := db.QueryRow(`SELECT count(*) FROM ` + of).Scan(&n); err != nil {
		tb.Fatal(err)
	}
	return n
}

func databaseOf(tb testing.TB, g *rig.Gateway) *sql.DB {
	tb.Helper()
	driver, source := "sqlite", filepath.Join(g.Home, "crewgate.db")+"?_pragma=busy_timeout(5000)"
	if g.Postgres != nil {
		driver, source = "pgx", g.Postgres.URL
	}
	db, err := sql.Open(driver, source)
	if err != nil {
		tb.Fatal(err)
	}
	return db
}
