package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/fakefeishu"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/faketelegram"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// Most of these wait for a replica to be given up, so they run side by side.
func TestReplicas(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"any client": anyReplicaTakesAnyClient, "stop": aStopReachesTheReplicaThatRuns, "approval": anApprovalIsAnsweredAtAnyReplica,
		"killed": aKilledReplicasTurnIsTakenOver, "frozen": aThawedReplicaDoesNothingWithWhatItLost, "outage": aLostDatabaseMeansRefusalsAndThenResumption,
		"budget": aBudgetHoldsAcrossReplicas, "jobs": eachSlotRunsOnOneReplica, "account": oneReplicaHasAnAccountAndAnotherTakesItOver,
		"webhook": aChatsWebhookReachesTheReplicaThatHasTheAccount, "node": aNodeServesEveryReplica, "move": dataMovesBetweenTheDatabases,
		"worker": aWorkersRequestEndsWithItsReplica, "none yet": commandsWorkBeforeAnyReplicaHasRun,
	})
}

func twoReplicas(t *testing.T, config string, script func(fakemodel.Request) fakemodel.Reply) (a, b *rig.Gateway) {
	opts := scripted(script)
	opts.Config, opts.Postgres = config, true
	a = rig.Start(t, opts)
	return a, a.Replica("b")
}

func anyReplicaTakesAnyClient(t *testing.T) {
	long := strings.Repeat("长\x1e", 6000)
	a, b := twoReplicas(t, duo, func(r fakemodel.Request) fakemodel.Reply {
		if heard(r) == "long" {
			return says(long)
		}
		return delegates(r)
	})
	first, second := a.Owner(), b.Owner()
	var senders sync.WaitGroup
	for _, c := range []*rig.Conn{first, second} {
		senders.Go(func() {
			for i := range 8 {
				// The same message at both at once, and in a session that neither has yet.
				send := protocol.ChatSend{SessionKey: fmt.Sprint(i), Message: "once", IdempotencyKey: fmt.Sprint("key", i)}
				if err := c.Try("chat.send", send, nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	for i := range 8 {
		wantEnd(t, second.Wait(fmt.Sprint("key", i)), "ok")
		first.Ask(fmt.Sprint(i), "a")
		second.Ask(fmt.Sprint(i), "b")
		if got, want := first.History(fmt.Sprint(i)), []string{"user: once", "assistant: re once", "user: a", "assistant: re a", "user: b", "assistant: re b"}; !slices.Equal(got, want) {
			t.Errorf("history = %q", got)
		}
	}
	run := first.Send("main", "long")
	for _, state := range []string{"delta", "final"} {
		rig.Await(second, "chat", func(e protocol.ChatEvent) bool {
			return e.RunID == run && e.State == state && protocol.TextOf(e.Message.Content) == long
		})
	}
	awaits := second.Wait(second.Send("main", spawn("writer", "a poem"))).Awaits
	wantIn(t, rig.Answer(second.Wait(awaits[0])), "relay [Writer] re a poem")
	rig.Call[struct{}](second, "sessions.delete", json.RawMessage(`{"key": "1"}`))
	if second.Ask("0", "/new"); len(first.History("0"))+len(first.History("1")) > 0 {
		t.Error("a session outlived its reset or its deletion")
	}
	a.Run("audit", "verify")
}

func aStopReachesTheReplicaThatRuns(t *testing.T) {
	a, b := twoReplicas(t, "", obeys)
	first, second := a.Owner(), b.Owner()
	first.Ask("main", `exec {"command": "echo $$ > background; exec sleep 600", "background": true}`)
	wantIn(t, second.Ask("main", `process {"action": "list"}`), "sleep 600")
	run := first.Send("main", "echo $$ > pid; exec sleep 600")
	pids := []string{awaitLine(t, a, "pid"), awaitLine(t, a, "background")}
	if active := statusOf(second).Active; len(active) != 1 || active[0].WaitingOn != "tool exec" {
		t.Errorf("the other replica shows %+v", active)
	}
	wantIn(t, second.Ask("main", "/stop"), "Stopped.")
	if state := first.Wait(run); state.Status == "ok" {
		t.Errorf("the run ended as %+v", state)
	}
	awaitGone(t, pids...)
	wantIn(t, first.Ask("main", "env"), "PATH=")
	wantNotIn(t, first.Ask("main", "env"), "postgres://")
}

func anApprovalIsAnsweredAtAnyReplica(t *testing.T) {
	a, b := twoReplicas(t, allowlisted, obeys)
	first, second := a.Owner(), b.Owner()
	askedAbout(t, first, second, "main", "echo once >> marks", resolution{Decision: "allow-once"})
	askedAbout(t, second, first, "other", "echo never >> marks", resolution{Decision: "deny"})
	run := first.Send("main", "echo later >> marks")
	asked := nextApproval(t, second)
	a.Kill()
	resolveAs(second, resolution{ID: asked.ID, Decision: "allow-once"})
	if wantEnd(t, second.Wait(run), "ok"); a.Read("workspace/marks") != "once\nlater\n" {
		t.Errorf("marks = %q", a.Read("workspace/marks"))
	}
}

func aKilledReplicasTurnIsTakenOver(t *testing.T) {
	a, b := twoReplicas(t, "", rig.Steps(rig.Calls(shell("echo first >> marks; sleep 5"), shell("echo second >> marks")), says("done")))
	run := a.Owner().Send("main", "go")
	awaitLine(t, a, "marks")
	a.Kill()
	if wantEnd(t, b.Owner().Wait(run), "ok"); a.Read("workspace/marks") != "first\nsecond\n" {
		t.Errorf("marks = %q", a.Read("workspace/marks"))
	}
	wantIn(t, fmt.Sprint(b.Owner().History("main")), "Outcome unknown")
}

func aThawedReplicaDoesNothingWithWhatItLost(t *testing.T) {
	frozen := make(chan struct{})
	var calls atomic.Int32
	a, b := twoReplicas(t, "", func(r fakemodel.Request) fakemodel.Reply {
		if calls.Add(1) == 1 {
			// This reply waits in the frozen replica's socket.
			<-frozen
			return rig.Calls(shell("echo stale >> marks"))
		}
		return rig.Steps(rig.Calls(shell("echo fresh >> marks")), says("done"))(r)
	})
	run := a.Owner().Send("main", "go")
	rig.Eventually(t, "the model is asked", func() bool { return calls.Load() == 1 })
	a.Freeze()
	close(frozen)
	wantEnd(t, b.Owner().Wait(run), "ok")
	a.Thaw()
	rig.Eventually(t, "the thawed replica has joined again", func() bool { return strings.Contains(a.Log(), `"the database is back"`) })
	if history := a.Owner().History("main"); a.Read("workspace/marks") != "fresh\n" || len(history) != 4 {
		t.Errorf("marks = %q, history = %q", a.Read("workspace/marks"), history)
	}
}

func aLostDatabaseMeansRefusalsAndThenResumption(t *testing.T) {
	var back atomic.Bool
	a, b := twoReplicas(t, "", func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Text: "done", Hang: !back.Load()} })
	c := a.Owner()
	run := c.Send("main", "go")
	awaitRequests(t, a, 1)
	a.Postgres.Crash()
	if c.Try("chat.send", protocol.ChatSend{SessionKey: "main", Message: "lost", IdempotencyKey: "lost"}, nil) == nil {
		t.Error("a message was acknowledged with no database")
	}
	answers := func(g *rig.Gateway, path string, status int) bool {
		response, err := http.Get(g.HTTP(path))
		return err == nil && response.Body.Close() == nil && response.StatusCode == status
	}
	rig.Eventually(t, "both are alive and not ready", func() bool {
		return answers(a, "/readyz", 503) && answers(b, "/readyz", 503) && answers(a, "/healthz", 200) && answers(b, "/v1/models", 503)
	})
	back.Store(true)
	a.Postgres.Resume()
	rig.Eventually(t, "both are ready", func() bool { return answers(a, "/readyz", 200) && answers(b, "/readyz", 200) })
	if wantEnd(t, b.Owner().Wait(run), "ok"); len(a.Model.Requests()) != 2 {
		t.Errorf("the model got %d requests, want the first and one more", len(a.Model.Requests()))
	}
}

func aBudgetHoldsAcrossReplicas(t *testing.T) {
	a, b := twoReplicas(t, "security: {budgets: {daily: {tokens: 1}}}", rig.Steps(says("ok")))
	clients := []*rig.Conn{a.Owner(), b.Owner()}
	var runs [8]string
	var senders sync.WaitGroup
	for i := range runs {
		senders.Go(func() { runs[i] = clients[i%2].Send(fmt.Sprint(i), "hi") })
	}
	senders.Wait()
	for _, run := range runs {
		clients[0].Wait(run)
	}
	if n := len(a.Model.Requests()); n != 1 {
		t.Errorf("%d calls were sent, want the one that used the budget up", n)
	}
	a.Run("config", "set", "security.budgets.daily.tokens", "1000000")
	clients[1].Ask("1", "more")
}

func eachSlotRunsOnOneReplica(t *testing.T) {
	a, b := twoReplicas(t, "", delegates)
	const jobs = 20
	c := b.Owner()
	for i := range jobs {
		rig.Call[struct{}](c, "cron.add", json.RawMessage(fmt.Sprintf(`{"name": "j%d", "schedule": {"kind": "at", "at": %q}, "sessionTarget": "isolated", "wakeMode": "now",
			"payload": {"kind": "agentTurn", "message": "job %[1]d"}, "delivery": {"mode": "none"}}`, i, time.Now().Add(2*time.Second).Format(time.RFC3339))))
	}
	rig.Eventually(t, "all have run", func() bool { return countRows(t, a, "slots WHERE status = 'ok'") == jobs })
	if n := len(a.Model.Requests()); n != jobs {
		t.Errorf("%d jobs led to %d calls", jobs, n)
	}
}

func oneReplicaHasAnAccountAndAnotherTakesItOver(t *testing.T) {
	bot := startBot(t, faketelegram.New(t), botOptions{postgres: true, config: allowlisted})
	first := bot.g
	bot.g = first.Replica("b")
	bot.awaitState("connected")
	bot.say(bot.owner, order("exec", "command", "echo one; echo two"))
	card := bot.awaitCard(bot.owner)
	first.Kill()
	bot.awaitState("connected")
	wantIn(t, bot.Press(card, card.Buttons[0].Value, bot.owner), "Allowed once")
	bot.await(bot.owner, "one\ntwo")
	bot.settle()
}

func aChatsWebhookReachesTheReplicaThatHasTheAccount(t *testing.T) {
	app := fakefeishu.New(t, 1)
	bot := startBot(t, app, botOptions{postgres: true, account: "connectionMode: webhook, encryptKey: " + fakefeishu.EncryptKey + ", verificationToken: " + fakefeishu.VerificationToken})
	url := bot.g.Replica("b").HTTP("/feishu/events")
	if status, _ := (fakefeishu.Hook{}).Post(t.Context(), url); status != http.StatusUnauthorized {
		t.Errorf("a forged event got %d", status)
	}
	noError(t, app.SetWebhook(t.Context(), url))
	bot.say(bot.owner, "hello")
	bot.await(bot.owner, "re hello")

	// While the first waits for its answer, the second does not join it in the database.
	bot.g.Freeze()
	defer bot.g.Thaw()
	refusals := make(chan string, 2)
	for range 2 {
		go func() {
			refusals <- httpAs(t.Context(), t, "", http.MethodPost, url, strings.Repeat("x", 600<<10)).body
		}()
	}
	wantIn(t, <-refusals+<-refusals, "too much is on its way", "busy or gone")
}

func aNodeServesEveryReplica(t *testing.T) {
	a, b := twoReplicas(t, "", obeys)
	n, c := startNode(t, a, anything, false), b.Owner()
	awaitNode(t, c, "pending")
	rig.Call[protocol.Node](c, "nodes.approve", protocol.NodeApprove{ID: n.id})
	awaitNode(t, c, "connected")
	wantIn(t, c.Ask("main", `exec {"command": "seq 200000; echo $NODE_ONLY", "host": "node"}`), "200000\nyes")

	n.follow(b)
	a.Kill()
	rig.Eventually(t, "the node has dialled the other replica", func() bool { return strings.Contains(b.Log(), "a node has connected") })
	a.Start()
	awaitNode(t, a.Owner(), "connected")
	a.Run("node", "remove", "box")
	awaitNode(t, c, "pending")
}

func dataMovesBetweenTheDatabases(t *testing.T) {
	opts := scripted(obeys)
	opts.Postgres = true
	g := rig.New(t, opts)
	g.Write("crewgate.yaml", "$include: rig.yaml\nstorage: {url: sqlite}\n")
	g.Start()
	g.Owner().Ask("main", "echo on-sqlite")
	g.Stop()
	g.Run("restore", "--replace", "--storage", g.Postgres.URL, backUp(t, g, t.TempDir()))
	g.Start()
	g.Owner().Ask("main", "echo on-postgres")
	if n := countRows(t, g, "runs"); n != 2 || g.Read("crewgate.db") != "" {
		t.Errorf("PostgreSQL has %d runs, or the file remains", n)
	}
	wantIn(t, g.Run("doctor"), "sound")
	file := backUp(t, g, t.TempDir())
	elsewhere := rig.New(t, rig.Options{Config: "storage: {url: sqlite}"})
	wantRefusal(t, elsewhere, "say where that is to go", "restore", "--replace", file)
	wantRefusal(t, elsewhere, "replicas are using that database", "restore", "--replace", "--storage", g.Postgres.URL, file)
	g.Stop()

	g.Run("restore", "--replace", "--storage", "sqlite", file)
	g.Postgres.Crash()
	g.Start()
	g.Owner().Ask("main", "echo back")
	wantIn(t, fmt.Sprint(g.Owner().History("main")), "on-sqlite", "on-postgres", "back")
	g.Run("audit", "verify")
}

func commandsWorkBeforeAnyReplicaHasRun(t *testing.T) {
	g := newBot(t, faketelegram.New(t), botOptions{postgres: true}).g
	wantIn(t, g.Run("policy", "explain", "read"), "read by agent main")
	wantAuditError(t, g, "no gateway has run", "verify")
	wantIn(t, g.Run("channels", "status"), "its credentials work")
}
