package update

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/testkit"
)

func updaterOf(home string) *Updater { return New(home, filepath.Join(home, "crewgate.db"), "v1.2.0") }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyANewerSignedReleaseIsStaged(t *testing.T) {
	edit := func(name, old, replacement string) func(*testkit.Publisher) {
		return func(p *testkit.Publisher) {
			data, err := os.ReadFile(filepath.Join(p.Folder, name))
			must(t, err)
			p.Write(name, bytes.ReplaceAll(data, []byte(old), []byte(replacement)))
		}
	}
	signed := func(comment string) func(*testkit.Publisher) {
		return func(p *testkit.Publisher) { p.Publish(comment, []byte("program")) }
	}
	for _, c := range []struct {
		want  string
		alter func(*testkit.Publisher)
	}{
		{"true Crewgate v1.10.0 is verified", signed("crewgate 1.10.0")},
		{"true Crewgate v1.3.0 is verified", edit("SHA256SUMS.minisig", "\n", "\r\n")},
		{"is up to date", signed("crewgate v1.2.0")},
		{"is up to date", signed("crewgate v1.1.9")},
		{"must name the release", signed("other v9.0.0")},
		{"does not fit", edit("SHA256SUMS.minisig", "v1.3.0", "v9.0.0")},
		{"does not fit", edit("SHA256SUMS", "  ", "   ")},
		{"not a signature", edit("SHA256SUMS.minisig", "comment", "")},
		{"not the file that was signed for", edit(testkit.GatewayFile, "program", "other")},
		{"signed with the key", func(p *testkit.Publisher) { p.PublicKey = testkit.NewPublisher(t).PublicKey }},
		{"get SHA256SUMS.minisig", func(p *testkit.Publisher) { must(t, os.Remove(filepath.Join(p.Folder, "SHA256SUMS.minisig"))) }},
		{"limit of 64 KiB", func(p *testkit.Publisher) { p.Write("SHA256SUMS", make([]byte, maxText+1)) }},
	} {
		p := testkit.NewPublisher(t)
		p.Publish("crewgate v1.3.0", []byte("program"))
		c.alter(p)
		server := httptest.NewTLSServer(http.StripPrefix("/latest", http.FileServer(http.Dir(p.Folder))))
		for _, source := range []string{p.Folder, server.URL + "/latest/"} {
			u := updaterOf(t.TempDir())
			u.client = server.Client()
			ready, report, err := u.Stage(t.Context(), configs.Update{Source: source, PublicKey: p.PublicKey}, "")
			_, absent := os.Stat(u.path("new", gatewayProgram))
			if got := fmt.Sprint(ready, " ", report, err); !strings.Contains(got, c.want) || ready != (absent == nil) || ready != strings.HasPrefix(c.want, "true") {
				t.Errorf("from %s: got %q and %v, want %q", source, got, absent, c.want)
			}
		}
		server.Close()
	}
}

func TestASignatureByMinisignItselfIsAccepted(t *testing.T) {
	program, p := testkit.Program(t, "minisign"), testkit.NewPublisher(t)
	p.Publish("unsigned", []byte("program"))
	for _, args := range [][]string{{"-GW", "-p", "pub", "-s", "key"}, {"-Sm", "SHA256SUMS", "-s", "key", "-t", "crewgate v2.0.0"}} {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = p.Folder
		must(t, cmd.Run())
	}
	key, err := os.ReadFile(filepath.Join(p.Folder, "pub"))
	must(t, err)
	cfg := testkit.Config(t, t.TempDir(), fmt.Sprintf("update: {source: %q, publicKey: %q}", p.Folder, key))
	if ready, _, err := updaterOf(t.TempDir()).Stage(t.Context(), cfg.Update, ""); !ready {
		t.Fatal(err)
	}
}

func TestAnUpdateThatWasCutOffIsReportedAndNotMadeAgain(t *testing.T) {
	home, p := t.TempDir(), testkit.NewPublisher(t)
	p.Publish("crewgate v2.0.0", []byte("program"))
	from := configs.Update{Source: p.Folder, PublicKey: p.PublicKey}
	_, _, err := updaterOf(home).Stage(t.Context(), from, "call")
	must(t, err)
	var outcomes []Outcome
	for range 2 {
		u := updaterOf(home)
		must(t, u.Resume(t.Context()))
		must(t, u.Ready(func(o Outcome) { outcomes = append(outcomes, o) }))
		if again, report, err := u.Stage(t.Context(), from, "call"); again || !strings.Contains(report, "was stopped before") || len(outcomes) != 1 {
			t.Errorf("got %v, %q, %v, and the outcomes %v", again, report, err, outcomes)
		}
	}
}

func TestTheDatabaseReturnsIfAFailedReleaseChangedItsFormat(t *testing.T) {
	home := t.TempDir()
	u := updaterOf(home)
	u.latest.Program, u.latest.Failure = filepath.Join(home, "program"), "it crashed"
	must(t, os.WriteFile(u.latest.Program, nil, 0o600))
	db, err := store.Open(t.Context(), u.database)
	must(t, err)
	must(t, errors.Join(db.Close(), u.keepPrevious(t.Context())))
	must(t, u.enter(ended))
	raw, err := sql.Open("sqlite", u.database)
	must(t, err)
	_, err = raw.ExecContext(t.Context(), "INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)")
	must(t, err)
	must(t, raw.Close())

	must(t, updaterOf(home).Resume(t.Context()))
	db, err = store.Open(t.Context(), u.database)
	must(t, err)
	must(t, db.Close())
	_, err = os.Stat(u.path("abandoned-" + u.latest.ID + ".db"))
	must(t, err)
}
