package store

import "fmt"

func (t trial) sessions(f SessionFilter) any {
	page, _, err := t.db.Sessions(t.Context(), f, 10, 0)
	return got(page, err)
}

// appendKinds adds an entry of each kind to an empty journal. The nth is written at the time n, by the run "r<n>".
func appendKinds(sessionID string, to Position, kinds ...string) Write {
	var entries []Entry
	for i, kind := range kinds {
		entries = append(entries, Entry{Seq: int64(i + 1), At: int64(i + 1), RunID: fmt.Sprint("r", i+1), Kind: kind, Body: []byte("Said " + kind)})
	}
	to.LastSeq = int64(len(kinds))
	return Append(sessionID, 0, entries, to, to.LastSeq)
}

func sessionsAreFoundFilteredAndPaged(t trial) {
	ctx, db := t.Context(), t.db
	a := Session{ID: "a", Key: "100%_done", Space: "user:ann", AgentID: "hr", CreatedAt: 5, UpdatedAt: 5}
	t.commit(CreateSession(a), CreateSession(a), session("b"), CreateSession(Session{ID: "c", Key: "100x-done", CreatedAt: 1 << 42}))
	t.refuses(ErrStale, CreateSession(Session{ID: "other", Key: "b"}))
	a.Settings, a.LastStatus = Settings{"Plans", "m", "high", "full", true, true}, "ok"
	t.commit(SetSettings("a", a.Settings), SetLastStatus("a", "ok"))
	t.refuses(ErrNotFound, SetSettings("none", Settings{}))
	t.is(got(db.SessionByKey(ctx, a.Key)), a)
	t.is(got(db.SessionByID(ctx, "a")), a)
	for want, filters := range map[string][]SessionFilter{
		"a c b": {{}},
		"a":     {{Space: a.Space}, {AgentID: "hr"}, {Label: "Plans"}, {Search: "%_"}, {Search: "PLAN"}, {Archived: new(true)}},
		"a c":   {{Search: "DONE"}, {UpdatedSince: 5}},
		"c":     {{UpdatedSince: 1 << 42}},
		"c b":   {{Archived: new(false)}},
		"":      {{Search: `\`}, {Search: "' OR 1=1 --"}, {Label: "plans"}},
	} {
		for _, f := range filters {
			t.lists(t.sessions(f), "ID", want)
		}
	}
	page, total, err := db.Sessions(ctx, SessionFilter{}, 1, 1)
	t.lists(got(page, err), "ID", "c")
	t.is(total, 3)
	t.lists(yielded(func(yield func(Session) bool) error { return db.EachSession(ctx, SessionFilter{}, yield) }), "ID", "c a b")
	t.refuses(ErrExists, MoveSession("a", "b", ""))
	t.commit(MoveSession("a", "moved", "user:bob"))
	t.lists(t.sessions(SessionFilter{Space: "user:bob"}), "Key", "moved")
}

func textSortsAndFoldsByItsBytes(t trial) {
	ctx, db := t.Context(), t.db
	for _, name := range []string{"b", "é", "a:b", "Z", "a;", "ab", "_"} {
		t.commit(session(name), notice(name), AddNode(Node{ID: name, Name: name}), SaveJob(Job{ID: name}))
	}
	const sorted = "Z _ a:b a; ab b é"
	t.lists(t.sessions(SessionFilter{}), "ID", sorted)
	t.lists(got(db.UntoldNotices(ctx)), "Key", sorted)
	t.lists(got(db.Nodes(ctx)), "Name", sorted)
	t.lists(got(db.Jobs(ctx, "")), "ID", sorted)
	t.lists(got(db.JobsBetween(ctx, "a:", "a;")), "ID", "a:b")
	t.lists(got(db.IdleSessions(ctx, 2, "ab")), "ID", "b é")
	t.commit(SetSettings("b", Settings{Label: "ÉTAT"}), Append("b", 0, []Entry{{Seq: 1, Kind: "input", Body: []byte("ÉTAT")}}, Position{LastSeq: 1}, 1))
	for search, want := range map[string]string{"État": "b", "état": ""} {
		t.lists(t.sessions(SessionFilter{Search: search}), "ID", want)
		t.lists(yielded(func(yield func(Entry) bool) error { return db.EachContaining(ctx, "", "", search, yield) }), "SessionID", want)
	}
}

func aJournalGrowsOnlyFromItsEnd(t trial) {
	ctx, db := t.Context(), t.db
	t.commit(session("s"), appendKinds("s", Position{ResetSeq: 3, ContextSeq: 3}, "snapshot", "input", "switch", "reply", "started", "result"))
	t.refuses(ErrStale, appendKinds("s", Position{}, "note"))
	t.refuses(ErrStale, appendKinds("none", Position{}, "note"))
	t.is(got(db.EntryAt(ctx, "s", 2)), Entry{"s", 2, "r2", "input", 2, []byte("Said input")})
	t.lists(got(db.EntriesFrom(ctx, "s", 4)), "Seq", "4 5 6")
	t.lists(got(db.SaidFrom(ctx, "s", 1, 5)), "Seq", "2 4")
	t.lists(got(db.EntriesSinceRun(ctx, "s", "r5")), "Seq", "5 6")
	t.lists(got(db.EntriesSinceRun(ctx, "s", "none")), "Seq", "")
	t.is(got(db.CountSpoken(ctx, "s", 2)), 2)
	t.lists(yielded(func(yield func(Entry) bool) error { return db.EachSpoken(ctx, "s", 0, 5, 1, yield) }), "Seq", "4 2")
	t.lists(yielded(func(yield func(Entry) bool) error { return db.EachContaining(ctx, "", "main", "SAID", yield) }), "Seq", "4 2")
	t.lists(yielded(func(yield func(Entry) bool) error { return db.EachContaining(ctx, "user:ann", "", "said", yield) }), "Seq", "")
	t.lists(got(db.PrefixChanges(ctx, "", "", 0, 1<<42, 5)), "Seq", "3")
	t.commit(TrimJournal("s", 1<<42))
	t.lists(got(db.EntriesFrom(ctx, "s", 0)), "Seq", "3 4 5 6")
	t.commit(EmptyJournal("s"), appendKinds("s", Position{}, "imported"))
	t.lists(got(db.EntriesFrom(ctx, "s", 0)), "Kind", "imported")
}

func aRunEndsOnce(t trial) {
	ctx, db := t.Context(), t.db
	r := Run{RunKey: RunKey{"user:ann", "k"}, ID: "r1", SessionID: "s", TaskID: "t", Position: 1 << 52, Digest: "d", AcceptedAt: 1 << 42, Request: []byte("{}")}
	t.commit(session("s"), AcceptRun(r), run("s", "k", 2), run("s", "early", 1), run("z", "far", 3), appendKinds("s", Position{}, "input"), SetRestarts(r.RunKey, 2, 1))
	t.refuses(ErrExists, AcceptRun(r))
	r.Restarts, r.RestartSeq = 2, 1
	t.is(got(db.Run(ctx, r.RunKey)), r)
	t.lists(got(db.OpenRuns(ctx)), "ID", "r1 early k far")
	t.lists(got(db.UnjournalledRuns(ctx, "s")), "ID", "early k")
	t.lists(got(db.OpenRunsAround(ctx, "s", "OF FAR")), "ID", "early k far r1")
	t.lists(got(db.OpenRunsAround(ctx, "none", "of far")), "ID", "far")
	t.commit(EndRun(r.RunKey, []byte("done"), true, 1<<42))
	t.refuses(ErrStale, EndRun(r.RunKey, nil, false, 9))
	r.Outcome, r.EndedAt, r.Request = []byte("done"), 1<<42, nil
	t.is(got(db.Run(ctx, r.RunKey)), r)

	t.commit(Inbox.Add(Mail{Key: "m"}), Outbox.Add(Mail{Key: "m"}), AbandonWork(7), SetRestarts(RunKey{Key: "k"}, 1, 1))
	t.lists(got(db.OpenRuns(ctx)), "Restarts", "-1 -1 -1")
	t.is(got(db.NextMail(ctx, Inbox, Lane{})), ErrNotFound)
	t.is(got(db.NextMail(ctx, Outbox, Lane{})), ErrNotFound)

	t.commit(DeleteSession("s"))
	r.Outcome = nil
	t.is(got(db.Run(ctx, r.RunKey)), r)
	t.is(got(db.EntryAt(ctx, "s", 1)), ErrNotFound)
}

func aTaskEndsAfterItsWork(t trial) {
	ctx, db := t.Context(), t.db
	outer := Task{ID: "outer", Origin: "o", ParentRun: "r", ParentID: "a", ChildID: "b", ChildKey: "kb", AgentID: "hr", Spawned: true, Label: "l", ResultKey: "result", Envelope: []byte("{}"), CreatedAt: 2}
	t.commit(session("a"), session("b"), session("c"), OpenTask(outer), AcceptRun(Run{RunKey: RunKey{Key: "work"}, TaskID: "inner"}),
		OpenTask(Task{ID: "inner", Origin: "o", ParentTask: "outer", ParentID: "b", ChildID: "c", Spawned: true, CreatedAt: 1}))
	t.is(got(db.Task(ctx, "outer")), outer)
	t.lists(got(db.TasksOfOrigin(ctx, RunKey{Key: "o"})), "ID", "inner outer")
	t.lists(got(db.Tasks(ctx, "", "", 5)), "ID", "outer inner")
	t.lists(got(db.Descendants(ctx, "a")), "AgentID", "main main")
	t.commit(EndTask("outer", "ok", 3, false, notice("early")), EndTask("inner", "ok", 3, false, notice("busy")))
	t.commit(EndTask("inner", "aborted", 3, true, notice("forced")))
	t.lists(got(db.OpenTasks(ctx)), "ID", "outer")
	t.commit(EndTask("outer", "ok", 4, false, run("a", "result", 1)), EndTask("outer", "ok", 5, true, notice("twice")), EndRun(RunKey{Key: "result"}, nil, true, 6))
	t.lists(got(db.UntoldNotices(ctx)), "Key", "forced")
	t.lists(got(db.Tasks(ctx, "", "", 5)), "Status", "aborted ok")
	t.lists(got(db.Tasks(ctx, "", "a", 5)), "Delivered", "true")
}

func marksAndSettingsGoWithTheirSession(t trial) {
	ctx, db := t.Context(), t.db
	t.commit(session("a"), session("b"), AddMarks("a", MarkKnown, 1<<42, "y", "x"), AddMarks("a", MarkKnown, 2, "x", "z"),
		AddMarks("a", MarkSource, 1, "web"), AddMarks("none", MarkKnown, 1, "x"), CopyMarks("a", "b", 1<<43), ClearMarks("a", MarkSource))
	t.is(got(db.Marks(ctx, "a", MarkKnown)), []Mark{{"z", 2}, {"x", 1 << 42}, {"y", 1 << 42}})
	t.is(got(db.Marks(ctx, "b", MarkSource)), []Mark{{"web", 1 << 43}})
	t.lists(got(db.Marks(ctx, "a", MarkSource)), "Value", "")
	t.is(got(db.Knows(ctx, "b", "x")), true)
	t.is(got(db.Knows(ctx, "b", "web")), false)

	t.commit(SetSessionTools("a", "{}"), SetSessionMode("a", "bypass", true), SetWorkspaceMode("w", "bypass"), SetWorkspaceMode("w", "read-only"))
	t.refuses(ErrNotFound, SetSessionMode("none", "", false))
	t.is(got(db.Limits(ctx, "a", "w")), Limits{"{}", "bypass", true, "read-only"})
	t.is(got(db.Limits(ctx, "none", "none")), Limits{})

	page := Canvas{"Title", "<p>", 1 << 42}
	t.commit(PutCanvas("a", Canvas{}), PutCanvas("a", page), PutCanvas("none", page), PutCanvas("b", page), DeleteCanvas("b"))
	t.is(got(db.Canvas(ctx, "a")), page)
	t.is(got(db.Canvas(ctx, "b")), ErrNotFound)
	t.commit(Undisturbed("a"), DeleteSession("a"))
	t.is(got(db.Canvas(ctx, "a")), ErrNotFound)
	t.is(got(db.Knows(ctx, "a", "x")), false)
}

func whatIsOldExpires(t trial) {
	ctx, db := t.Context(), t.db
	const now = 1 << 42
	t.commit(session("busy"), session("idle"), session("long"), session("pinned"), SetSettings("pinned", Settings{Pinned: true}), run("busy", "open", 1),
		appendKinds("long", Position{ContextSeq: 3}, "input", "reply", "summary", "input"), run("idle", "over", 1), EndRun(RunKey{Key: "over"}, nil, true, 1),
		OpenTask(Task{ID: "t", ParentID: "long"}), EndTask("t", "ok", 1, true, All()), AddNotice(Notice{Key: "new", At: now}))
	t.lists(got(db.IdleSessions(ctx, 2, "")), "ID", "busy idle")
	t.refuses(ErrStale, ExpireSession("busy", now))
	t.refuses(ErrStale, ExpireSession("pinned", now))
	t.commit(ExpireSession("idle", now))
	t.is(got(db.SessionByID(ctx, "idle")), ErrNotFound)
	t.lists(got(db.SessionsWithOldEntries(ctx, now, "")), "ID", "long")
	t.must(db.ExpireEntries(ctx, "long", now))
	t.lists(got(db.EntriesFrom(ctx, "long", 0)), "Seq", "3 4")
	t.lists(got(db.SessionsWithOldEntries(ctx, now, "")), "ID", "")

	var notices []Write
	for i := range pruneBatch + 1 {
		notices = append(notices, notice(fmt.Sprint(i)))
	}
	t.commit(notices...)
	t.must(db.ExpireRecords(ctx, now))
	t.lists(got(db.NoticesSince(ctx, 0)), "Key", "new")
	t.is(got(db.Task(ctx, "t")), ErrNotFound)
	t.is(got(db.Run(ctx, RunKey{Key: "over"})), ErrNotFound)
	t.lists(got(db.OpenRuns(ctx)), "ID", "open")
}
