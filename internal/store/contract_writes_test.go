package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
)

func textThatPostgresRefusesIsMended(t trial) {
	ctx, db := t.Context(), t.db
	const raw, mended = "a\x00b\xffc", "a\uFFFDb\uFFFDc"
	t.commit(session(raw), Append(raw, 0, []Entry{{Seq: 1, Kind: "input", Body: []byte(raw)}}, Position{LastSeq: 1}, 1), run(raw, raw, 1),
		EndRun(RunKey{Key: raw}, []byte(raw), false, 1), AddMarks(raw, MarkKnown, 1, raw), Inbox.Add(Mail{Key: raw, Lane: Lane{raw, raw}}),
		AddUsage(Usage{Day: raw, AgentID: raw, UserID: raw}), appendLabelled(AuditLabels{Tool: raw}))
	t.is(got(db.EntryAt(ctx, raw, 1)), Entry{SessionID: mended, Seq: 1, Kind: "input", Body: []byte(mended)})
	t.lists(t.sessions(SessionFilter{Search: raw}), "Key", mended)
	t.is(got(db.Knows(ctx, raw, raw)), true)
	t.is(got(db.OpenLanes(ctx, Inbox, raw)), []Lane{{mended, mended}})
	t.lists(got(db.UsageBetween(ctx, raw, raw)), "UserID", mended)
	t.lists(got(db.NewestAudit(ctx, AuditQuery{AuditLabels: AuditLabels{Tool: raw}})), "Tool", mended)
}

// noise is text that PostgreSQL cannot compress to fit an index.
func noise(size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(rand.Text())
	}
	return text.String()[:size]
}

func longKeysAreShortenedOrRefused(t trial) {
	ctx, db := t.Context(), t.db
	long, part := noise(9000), noise(longestKey)
	t.commit(session("s"), AddMarks("s", MarkKnown, 1, long), notice(long), notice(long+"2"), MarkTold(long, 1), SaveImport(Import{Item: long, State: "here"}),
		AddUsage(Usage{AgentID: long, UserID: long, BotID: long, Model: long, Calls: 1}))
	t.is(got(db.Knows(ctx, "s", long)), true)
	t.is(got(db.Knows(ctx, "s", long+"2")), false)
	t.lists(got(db.UntoldNotices(ctx)), "At", "1")
	t.is(got(db.Import(ctx, long)), Import{Item: indexable(long), State: "here"})
	t.lists(got(db.UsageBetween(ctx, "", "")), "Calls", "1")

	// These keys name their rows to others, so no shorter one can stand in.
	for _, write := range []func(key string) Write{
		func(key string) Write { return CreateSession(Session{ID: "k", Key: key}) },
		func(key string) Write { return CreateSession(Session{ID: "p", Key: "p", Space: key}) },
		func(key string) Write { return MoveSession("s", "m"+key[1:], key) },
		func(key string) Write { return AcceptRun(Run{RunKey: RunKey{key, key}}) },
		func(key string) Write { return OpenTask(Task{ParentID: "s", Space: key, Origin: key}) },
		func(key string) Write { return AddApproval(Approval{ID: key}, 0) },
		func(key string) Write { return AddGrant(Grant{AgentID: key, UserID: key}) },
		func(key string) Write { return AddNode(Node{ID: key, Name: key}) },
		func(key string) Write { return SaveJob(Job{ID: key}) },
		func(key string) Write { return SetWorkspaceMode(key, "") },
		func(key string) Write { return Inbox.Add(Mail{Key: key, Lane: Lane{key, key}}) },
		func(key string) Write { return Outbox.Add(Mail{Key: key, Lane: Lane{key, key}}) },
		func(key string) Write { return AddDraft(Mail{Key: key}) },
		func(key string) Write { return RequestPairing(Pairing{Account: key, Sender: key}, 0, 1) },
		func(key string) Write { return AddPairing(Pairing{Account: key, Sender: key}) },
	} {
		t.refuses(ErrLongKey, write(long))
		t.commit(write(part))
	}
	t.refuses(ErrLongKey, session(strings.Repeat("\x00", longestKey)))
}

func aFailedCommitIsUndoneAndSparesItsGroup(t trial) {
	refused := errors.New("refused")
	endings := []Write{
		All(),
		func(*Tx) error { return refused },
		// On PostgreSQL the first of these fails only as its commit ends, and the second within another statement.
		OpenTask(Task{ParentID: "none"}),
		All(statement(`INSERT INTO audit_config (id, settings) VALUES (2, '')`), notice("never")),
	}
	var group sync.WaitGroup
	for i := range 100 {
		group.Go(func() {
			key, fails, told := fmt.Sprint(i), i%len(endings) > 0, false
			err := t.db.Commit(t.Context(), session(key), OnCommit(func() { told = true }), endings[i%len(endings)])
			_, absent := t.db.SessionByKey(t.Context(), key)
			if (err != nil) != fails || errors.Is(absent, ErrNotFound) != fails || told == fails {
				t.Errorf("commit %d: %v; its session: %v; its hook ran: %t", i, err, absent, told)
			}
		})
	}
	group.Wait()
	t.is(t.db.Healthy(), nil)
	t.is(t.db.Confirm(t.Context()), nil)
	t.close()
	t.refuses(ErrClosed)
}

func signalsFollowOnlyCommits(t trial) {
	var heard []string
	deafen := t.db.Listen(JobsTopic, func(id string) { heard = append(heard, id) })
	mail, stop := t.db.Await(string(Inbox), string(Outbox))
	defer stop()
	t.refuses(ErrNotFound, SaveJob(Job{ID: "undone"}), Inbox.Add(Mail{}), DeleteNode("none"))
	t.is(len(mail), 0)
	t.commit(SaveJob(Job{ID: "saved"}), Outbox.Add(Mail{}), Tell(JobsTopic, "for others"))
	t.db.Spread(JobsTopic, "for others")
	deafen()
	t.commit(SaveJob(Job{ID: "unheard"}))
	t.is(heard, []string{"saved"})
	t.is(len(mail), 1)
	t.is(got(t.db.Claim(t.Context(), "name")), true)
}
