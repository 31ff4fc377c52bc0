package store

import "fmt"

func aQuestionIsAnsweredOnce(t trial) {
	ctx, db := t.Context(), t.db
	a := Approval{ID: "a", SessionID: "s", Run: "r", Call: "c", Digest: "d", BotID: "bot", Status: "pending", CreatedAt: 1, ExpiresAt: 1 << 42, Request: []byte("{}")}
	t.commit(run("s", "r", 1), AddApproval(a, 0), AddApproval(Approval{ID: "again", Run: "r", Call: "c", CreatedAt: 2}, 0),
		AddApproval(Approval{ID: "orphan", Run: "gone", CreatedAt: 3}, 0),
		AddApproval(Approval{ID: "late", Run: Posted, CreatedAt: 4, ExpiresAt: 9}, 0), AddApproval(Approval{ID: "soon", Run: Posted, CreatedAt: 5, ExpiresAt: 8}, 0))
	t.lists(got(db.ApprovalsOfCall(ctx, "r", "c")), "ID", "again a")
	t.lists(got(db.PendingApprovals(ctx, "r", "")), "ID", "a again")
	t.lists(got(db.PendingApprovals(ctx, "", "bot")), "ID", "a")
	t.lists(got(db.OrphanedApprovals(ctx, 1<<43)), "ID", "orphan")
	t.is(got(db.NextPostedApproval(ctx)), Approval{ID: "soon", Run: Posted, Status: "pending", CreatedAt: 5, ExpiresAt: 8})
	t.commit(ResolveApproval("a", "denied", "owner", "no", 1<<42))
	t.refuses(ErrStale, ResolveApproval("a", "approved", "", "", 7))
	a.Status, a.ResolvedBy, a.Reason, a.ResolvedAt = "denied", "owner", "no", 1<<42
	t.is(got(db.Approval(ctx, "a")), a)
	t.lists(got(db.LatestApprovals(ctx, "", "denied", 9)), "ID", "a")
	t.commit(AddApproval(Approval{ID: "new", CreatedAt: 6}, 1<<42))
	t.lists(got(db.LatestApprovals(ctx, "", "", 9)), "ID", "new soon late orphan again")
}

func grantsHoldForOnePersonUntilTheyExpire(t trial) {
	ctx, db := t.Context(), t.db
	g := Grant{"g", "main", "ann", "bot", "s", "key", "command", "ls", "all", "owner", 2, 1 << 42}
	t.commit(AddGrant(Grant{ID: "expired", ExpiresAt: 2}), AddGrant(g), AddGrant(Grant{ID: "wide", AgentID: "main", UserID: "ann", CreatedAt: 1, ExpiresAt: 9}))
	t.lists(got(db.Grants(ctx, "", 0)), "ID", "wide g")
	t.is(got(db.Grants(ctx, "", 9)), []Grant{g})
	t.lists(got(db.GrantsHeld(ctx, "main", "ann", "bot", "s", 3)), "ID", "g")
	t.lists(got(db.GrantsHeld(ctx, "main", "ann", "bot", "other", 3)), "ID", "")
	t.lists(got(db.GrantsHeld(ctx, "main", "ann", "", "other", 3)), "ID", "wide")
	t.commit(DeleteSessionGrants("s"), DeleteGrant("wide"))
	t.refuses(ErrNotFound, DeleteGrant("g"))
}

func mailWaitsInOrder(t trial) {
	ctx, db, lane := t.Context(), t.db, Lane{"feishu:default", "group:1"}
	for _, box := range []Mailbox{Inbox, Outbox} {
		first, second := Mail{Key: "z", Lane: lane, At: 1 << 42, Body: []byte("1")}, Mail{Key: "a", Lane: lane, Body: []byte("2")}
		t.commit(box.Add(first), box.Add(second), box.Add(Mail{Key: "z", Lane: Lane{lane.Account, "repeat"}}))
		t.is(got(db.OpenLanes(ctx, box, lane.Account)), []Lane{lane})
		t.is(got(db.NextMail(ctx, box, lane)), first)
		t.commit(box.Finish("z", 5), box.Prune(5))
		t.is(got(db.NextMail(ctx, box, lane)), second)
		t.is(got(db.Mail(ctx, box, "z")), Mail{Key: "z", Lane: lane, At: 1 << 42, DoneAt: 5})
		t.commit(box.Prune(1 << 42))
		t.is(got(db.Mail(ctx, box, "z")), ErrNotFound)
	}
	t.commit(MarkSent("a", 2, "id"), AddDraft(Mail{Key: "draft", Lane: lane, At: 3}), AddDraft(Mail{Key: "draft", MessageID: "shown"}),
		Outbox.Add(Mail{Key: "lost", Lane: lane}), MarkFailed("lost", "blocked"), Outbox.Finish("lost", 1<<42))
	t.is(got(db.NextMail(ctx, Outbox, lane)), Mail{Key: "a", Lane: lane, Sent: 2, MessageID: "id", Body: []byte("2")})
	t.is(got(db.Mail(ctx, Outbox, "draft")), Mail{Key: "draft", Lane: lane, At: 3, DoneAt: 3, MessageID: "shown"})
	t.is(got(db.Backlog(ctx, lane.Account, 1<<42)), Backlog{1, 1, "blocked"})
	t.is(got(db.Backlog(ctx, lane.Account, 1<<43)), Backlog{Waiting: 1})
}

func strangersPair(t trial) {
	ctx, db := t.Context(), t.db
	ask := func(sender string, at, since int64) Write {
		return RequestPairing(Pairing{Account: "a", Sender: sender, Name: "Name", Code: "code-" + sender, RequestedAt: at}, since, 2)
	}
	t.commit(ask("old", 1, 0), ask("ann", 1<<42, 0))
	t.refuses(ErrExists, ask("third", 3, 0))
	t.refuses(ErrExists, ask("ann", 3, 2))
	t.commit(ask("bob", 4, 2), ApprovePairing("code-ann", 1<<43))
	t.refuses(ErrNotFound, ApprovePairing("code-ann", 6))
	t.lists(got(db.Pairings(ctx, 0)), "Sender", "bob ann")
	t.commit(AddPairing(Pairing{Account: "a", Sender: "bob", Code: "x", ApprovedAt: 7}), AddPairing(Pairing{Account: "a", Sender: "ann", Code: "y", ApprovedAt: 7}))
	t.lists(got(db.Pairings(ctx, 1<<44)), "Sender", "bob ann")
	t.is(got(db.Pairing(ctx, "a", "ann")), Pairing{"a", "ann", "Name", "code-ann", 1 << 42, 1 << 43})
	t.commit(DeletePairing("code-ann"))
	t.refuses(ErrNotFound, DeletePairing("code-old"))
	t.is(got(db.Pairing(ctx, "a", "ann")), ErrNotFound)
}

func aJobsSlotIsClaimedOnce(t trial) {
	ctx, db := t.Context(), t.db
	j := Job{ID: "j", Space: "user:ann", NextAt: 1 << 42, Body: []byte("{}")}
	t.commit(SaveJob(j), SaveJob(Job{ID: "idle"}), SaveJob(Job{ID: "soon", NextAt: 1}))
	t.refuses(ErrStale, SaveJob(j))
	j.Rev = 1
	t.commit(SaveJob(j))
	t.refuses(ErrStale, SaveJob(j))
	t.lists(got(db.Jobs(ctx, "")), "ID", "soon j idle")
	t.lists(got(db.Jobs(ctx, j.Space)), "ID", "j")
	t.lists(got(db.NextJobs(ctx, 1<<42, 5)), "ID", "soon j")
	t.is(got(db.CountJobs(ctx, j.Space)), 1)
	fail := CountFailure("j", 2, "broken", notice("paused"))
	t.commit(fail, ClearFailures("j"), fail)
	t.lists(got(db.PausedJobs(ctx)), "ID", "")
	t.commit(fail, fail, DeleteJob("idle"))
	t.is(got(db.Job(ctx, "j")), Job{"j", j.Space, 7, 0, 3, "broken", j.Body})
	t.lists(got(db.PausedJobs(ctx)), "ID", "j")
	t.is(got(db.CountJobs(ctx, "")), 2)

	slot := Slot{SlotKey: SlotKey{"j", 1 << 42, true}, Run: RunKey{Key: "o"}, StartedAt: 1 << 42}
	t.commit(AddSlot(slot, notice("claimed")), AddSlot(slot, notice("twice")), SpoilSlot(slot.SlotKey, "error", "why"), SpoilSlot(slot.SlotKey, "later", ""),
		session("s"), OpenTask(Task{ID: "t", Origin: "o", ParentID: "s", ResultKey: "result"}))
	over := slot
	over.EndedAt, over.Summary, over.Model = 1<<43, "summary", "m"
	end := EndSlot(over, func(s Slot) Write { return notice("ended:" + s.Status) })
	t.commit(end)
	slot.Status, slot.Error, over.Status, over.Error = "error", "why", "error", "why"
	t.is(got(db.OpenSlot(ctx, "j")), slot)
	t.commit(run("s", "result", 1), EndRun(RunKey{Key: "result"}, nil, true, 1), end, end)
	t.lists(got(db.UntoldNotices(ctx)), "Key", "claimed ended:error paused")
	t.commit(AddSlot(Slot{SlotKey: SlotKey{JobID: "j", At: 1}, EndedAt: 9}, All()), AddSlot(Slot{SlotKey: SlotKey{JobID: "soon"}, EndedAt: 1}, All()), PruneSlots("j", 1, 2))
	t.is(got(db.Slots(ctx, "j", 5)), []Slot{over})
	t.lists(got(db.Slots(ctx, "soon", 5)), "At", "")
}

func usageAddsUp(t trial) {
	u := Usage{"2030-01-02", "main", "ann", "bot", "m", 1, 1 << 33, 3, 4, 5, 0.1}
	t.commit(AddUsage(u), AddUsage(u), AddUsage(Usage{Day: "2030-01-01"}), AddUsage(Usage{Day: "2030-01-03"}))
	t.is(got(t.db.UsageBetween(t.Context(), "2030-01-01", "2030-01-02")), []Usage{{Day: "2030-01-01"}, {"2030-01-02", "main", "ann", "bot", "m", 2, 1 << 34, 6, 8, 10, 0.2}})
}

func smallRecordsAreKeptByKey(t trial) {
	ctx, db := t.Context(), t.db
	node, signIn := Node{"id", "key", "laptop", "owner", 1 << 42}, SignIn{"digest", "proof", 1 << 42}
	t.commit(AddNode(node), AddSignIn(SignIn{Digest: "expired", ExpiresAt: 1}, 0), AddSignIn(signIn, 1),
		SaveImport(Import{Item: "file"}), SaveImport(Import{"file", "there", "here"}), notice("told"), AddNotice(Notice{"untold", 1 << 42, "text"}), MarkTold("told", 2))
	t.refuses(ErrExists, AddNode(Node{ID: "other", Name: "laptop"}))
	t.is(got(db.Nodes(ctx)), []Node{node})
	t.is(got(db.SignIn(ctx, "digest", 1)), signIn)
	t.is(got(db.SignIn(ctx, "digest", 1<<42)), ErrNotFound)
	t.is(got(db.Import(ctx, "file")), Import{"file", "there", "here"})
	t.refuses(ErrExists, notice("told"))
	t.is(got(db.UntoldNotices(ctx)), []Notice{{"untold", 1 << 42, "text"}})
	t.commit(DeleteNode("id"), EndSignIn("digest"))
	t.refuses(ErrNotFound, DeleteNode("id"))
	t.refuses(ErrNotFound, EndSignIn("expired"))
}

func theAuditChainIsFilteredAndPruned(t trial) {
	ctx, db := t.Context(), t.db
	labels := AuditLabels{"call", "r", "c", "s", "main", "ann", "exec", "denied", "high"}
	t.commit(appendLabelled(labels), appendLabelled(AuditLabels{Kind: "config"}), appendLabelled(labels))
	third := AuditRow{Seq: 3, At: 1, AuditLabels: labels, Prev: "xx", Hash: "xxx"}
	t.is(got(db.AuditRecord(ctx, 3)), third)
	t.is(got(db.LastAudit(ctx, "call")), third)
	t.lists(got(db.NewestAudit(ctx, AuditQuery{AuditLabels: labels, Since: 1, Until: 1 << 42})), "Seq", "3 1")
	t.lists(got(db.NewestAudit(ctx, AuditQuery{Before: 3, Limit: 1})), "Seq", "2")
	t.lists(yielded(func(yield func(AuditRow) bool) error {
		return db.EachAudit(ctx, AuditQuery{AuditLabels: AuditLabels{Tool: "exec"}}, yield)
	}), "Seq", "1 3")

	// A walk sees one moment.
	t.lists(yielded(func(yield func(AuditRow) bool) error {
		head, err := db.WalkAudit(ctx, func(r AuditRow) bool {
			t.commit(appendLabelled(labels), PruneAudit(r.Seq, r.Seq))
			return yield(r)
		})
		t.is(head, AuditLink{3, "xxx"})
		return err
	}), "Seq", "1 2 3")
	t.refuses(ErrStale, PruneAudit(3, 5))

	t.is(got(db.AuditedConfig(ctx)), ErrNotFound)
	t.commit(SetAuditedConfig("", "old"), SetAuditedConfig("old", "new"))
	t.refuses(ErrStale, SetAuditedConfig("old", "late"))
	t.is(got(db.AuditedConfig(ctx)), "new")
}

func whatWaitsIsBounded(t trial) {
	ctx, db, full := t.Context(), t.db, Lane{"a", "full"}
	t.commit(statement(fmt.Sprintf(`INSERT INTO outbox (key, seq, account, lane, created_at, body)
		WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT 'k' || i, i, 'a', 'full', 1, '' FROM n`, longestLane)))
	t.commit(Outbox.Add(Mail{Key: "over", Lane: full, At: 1}), Outbox.Add(Mail{Key: "other", Lane: Lane{"a", "other"}, At: 1}))
	t.is(got(db.Waiting(ctx, Outbox, full)), Share{longestLane, longestLane + 1})
	t.commit(Outbox.Finish("k1", 1), Outbox.Add(Mail{Key: "fits", Lane: full, At: 1}))
	t.is(got(db.Backlog(ctx, "a", 0)), Backlog{longestLane + 1, 1, "too many deliveries were waiting for the same chat"})

	post := func(id, asker string) Write {
		return All(RoomToPost(asker, 4), AddApproval(Approval{ID: id, Run: Posted, Digest: asker}, 0))
	}
	t.commit(post("1", "ann"), post("2", "ann"))
	t.refuses(ErrFull, post("3", "ann"))
	t.commit(post("3", "bob"), ResolveApproval("1", "denied", "", "", 1), post("4", "ann"))
}
