package e2e

import (
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// oldHome is an OpenClaw state folder in a scratch home, and a Crewgate with no config to import it into.
type oldHome struct {
	t     *testing.T
	g     *rig.Gateway
	state string
}

func newOldHome(t *testing.T, env ...string) oldHome {
	home, opts := filepath.Join(t.TempDir(), "Zoë 家"), scripted(delegates)
	opts.Env = append([]string{"HOME=" + home}, env...)
	o := oldHome{t: t, g: rig.New(t, opts), state: filepath.Join(home, ".openclaw")}
	o.check(os.Remove(filepath.Join(o.g.Home, "crewgate.yaml")))
	o.check(os.MkdirAll(o.state, 0o700))
	return o
}

func (o oldHome) check(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o oldHome) write(name, text string) {
	o.t.Helper()
	path := filepath.Join(o.state, name)
	o.check(os.MkdirAll(filepath.Dir(path), 0o700))
	o.check(os.WriteFile(path, []byte(text), 0o600))
}

// configure writes a config with the fake model, whose members are laid over it.
func (o oldHome) configure(wire fakemodel.Wire, members string) {
	o.write("base.json5", fmt.Sprintf(`{gateway: {mode: "local", port: 0, auth: {token: %q}},
		agents: {defaults: {model: "%s/test", sandbox: {mode: "off"}}},
		models: {providers: {%[2]s: {baseUrl: %q, api: %q, apiKey: %q, models: [{id: "test", input: ["text", "image"]}]}}}}`,
		rig.OwnerKey, wire, o.g.Model.URL(wire), wire.API(), fakemodel.Key))
	o.write("openclaw.json", `{$include: "base.json5", `+members+"}")
}

type importReport struct {
	OK       bool
	Keys     []struct{ Key, As, Verdict, Note string }
	Items    []struct{ Kind, Name, Status, As, Note string }
	Stricter []struct{ Key, Value string }
	Looser   []struct{ Key, Value string }
	text     string
}

// run imports, and fails the test if that changed anything in the source.
func (o oldHome) run(args ...string) (r importReport) {
	o.t.Helper()
	before := treeOf(o.t, o.state)
	text, err := o.g.Try(append([]string{"import", "openclaw", "--json"}, args...)...)
	if json.Unmarshal([]byte(text), &r) != nil || r.OK != (err == nil) {
		o.t.Fatalf("the import ended with %v:\n%s", err, text)
	}
	if after := treeOf(o.t, o.state); after != before {
		o.t.Errorf("the source changed from\n%s\nto\n%s", before, after)
	}
	r.text = text
	return r
}

// want checks the status or verdict of items and keys, given as name, status, name, status.
func (r importReport) want(t *testing.T, pairs ...string) {
	t.Helper()
	got := map[string]string{}
	for _, key := range r.Keys {
		got[key.Key] = key.Verdict + " " + key.As + " " + key.Note
	}
	for _, item := range r.Items {
		got[item.Name] = item.Status + " " + item.As + " " + item.Note
	}
	for pair := range slices.Chunk(pairs, 2) {
		status, part, _ := strings.Cut(pair[1], " ")
		if !strings.HasPrefix(got[pair[0]], status+" ") || !strings.Contains(got[pair[0]], part) {
			t.Errorf("%s is %q, want %q", pair[0], got[pair[0]], pair[1])
		}
	}
}

// treeOf lists every file and folder with its time and content.
func treeOf(t *testing.T, root string) string {
	var list strings.Builder
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		// To close a file would give up the locks that the test's own SQLite holds on it.
		var data []byte
		if !strings.Contains(path, ".sqlite") {
			data, _ = os.ReadFile(path)
		}
		fmt.Fprintf(&list, "%s %d %d %.4x\n", path, info.Size(), info.ModTime().UnixNano(), sha256.Sum256(data))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return list.String()
}

func oldEvent(id, parent, members string) string {
	parentID := "null"
	if parent != "" {
		parentID = `"` + parent + `"`
	}
	return fmt.Sprintf(`{"id":%q,"parentId":%s,"timestamp":%q,%s}`, id, parentID, time.Now().UTC().Format(time.RFC3339), members)
}

func oldMessage(role, text string) string {
	return fmt.Sprintf(`"type":"message","message":{"role":%q,"content":[{"type":"text","text":%q}],"provider":"chat","model":"test"}`, role, text)
}

// oldExchange is a transcript in which texts are said by the user and the assistant in turn.
func oldExchange(texts ...string) []string {
	events, parent := []string{`{"type":"session","version":3,"id":"s"}`}, ""
	for i, text := range texts {
		events = append(events, oldEvent(fmt.Sprint("e", i), parent, oldMessage([]string{"user", "assistant"}[i%2], text)))
		parent = fmt.Sprint("e", i)
	}
	return events
}

// oldSession has further members of its entry in more, each followed by a comma.
type oldSession struct {
	key, more string
	events    []string
	// live lists the events of the live branch, for the database. Nil leaves the list out.
	live []int
	// before is the key of the session that had this transcript until it was reset.
	before string
}

func (s oldSession) id() string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.key))) }

func (s oldSession) entry() string {
	return fmt.Sprintf(`{%s"sessionId":%q,"updatedAt":%d}`, s.more, s.id(), time.Now().UnixMilli())
}

func (o oldHome) fileSessions(sessions ...oldSession) {
	var entries []string
	for _, s := range sessions {
		entries = append(entries, fmt.Sprintf("%q: %s", s.key, s.entry()))
		o.write("agents/main/sessions/"+s.id()+".jsonl", strings.Join(s.events, "\n")+"\n")
	}
	o.write("agents/main/sessions/sessions.json", "{"+strings.Join(entries, ",\n")+"}")
}

// database stays open, as that of a running OpenClaw does, so all that is written is only in its log.
func (o oldHome) database(name, schema string) func(query string, args ...any) {
	o.write(name, "")
	db, err := sql.Open("sqlite", filepath.Join(o.state, name))
	o.check(err)
	db.SetMaxOpenConns(1)
	o.t.Cleanup(func() { db.Close() })
	exec := func(query string, args ...any) {
		o.t.Helper()
		_, err := db.Exec(query, args...)
		o.check(err)
	}
	exec("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0;" + schema)
	return exec
}

func (o oldHome) storeSessions(sessions ...oldSession) {
	exec := o.database("agents/main/agent/openclaw-agent.sqlite", `
		CREATE TABLE session_nodes (session_key, current_session_id, entry_json);
		CREATE TABLE session_windows (session_id, previous_session_id, reason);
		CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
		CREATE TABLE session_transcript_active_events (session_id, active_position, event_seq)`)
	encoder, err := zstd.NewWriter(nil)
	o.check(err)
	defer encoder.Close()
	for _, s := range sessions {
		if s.before != "" {
			exec(`INSERT INTO session_windows VALUES (?, ?, 'rollover')`, oldSession{key: s.before}.id(), s.id())
		} else {
			exec(`INSERT INTO session_nodes VALUES (?, ?, ?)`, s.key, s.id(), s.entry())
		}
		for seq, event := range s.events {
			if seq%2 == 0 {
				exec(`INSERT INTO transcript_events VALUES (?, ?, ?, NULL)`, s.id(), seq, event)
			} else {
				exec(`INSERT INTO transcript_events VALUES (?, ?, NULL, ?)`, s.id(), seq, encoder.EncodeAll([]byte(event), nil))
			}
		}
		for position, seq := range s.live {
			exec(`INSERT INTO session_transcript_active_events VALUES (?, ?, ?)`, s.id(), position, seq)
		}
	}
}

func (o oldHome) sharedDatabase() func(query string, args ...any) {
	return o.database("state/openclaw.sqlite", `
		CREATE TABLE config_machine_state (state_key, value_json);
		CREATE TABLE exec_approvals_config (config_key, raw_json);
		CREATE TABLE channel_pairing_allow_entries (channel_key, account_id, entry);
		CREATE TABLE cron_jobs (job_id, job_json)`)
}

// contextOf returns all that the model was last sent of a conversation.
func contextOf(g *rig.Gateway) string {
	var text strings.Builder
	for _, m := range lastRequest(g).Messages {
		fmt.Fprintf(&text, "%s: %s %v\n", m.Role, m.Text, m.Calls)
	}
	return text.String()
}

// wantOnly checks that a text has each part, and none of those that start with !.
func wantOnly(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, banned := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == banned {
			t.Errorf("want %q in:\n%.3000s", part, text)
		}
	}
}
