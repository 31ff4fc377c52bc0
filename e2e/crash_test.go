package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestAcceptedMessagesGetOneAnswerAfterACrash(t *testing.T) {
	t.Parallel()
	var crashed atomic.Bool
	g := rig.Start(t, scripted(func(r fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "re " + lastSaid(r), Hang: !crashed.Load()}
	}))
	c := g.Owner()
	first := protocol.ChatSend{SessionKey: "main", Message: "one", IdempotencyKey: "first"}
	rig.Call[protocol.RunState](c, "chat.send", first)
	awaitRequests(t, g, 1)
	rig.Call[protocol.RunState](c, "chat.send", protocol.ChatSend{SessionKey: "main", Message: "two", IdempotencyKey: "second", QueueMode: "followup"})
	g.Kill()
	crashed.Store(true)

	g.Start()
	c = g.Owner()
	rig.Call[protocol.RunState](c, "chat.send", first)
	if one, two := rig.Answer(c.Wait("first")), rig.Answer(c.Wait("second")); one != "re one" || two != "re two" {
		t.Errorf("answers = %q, %q", one, two)
	}
	if got, want := c.History("main"), []string{"user: one", "assistant: re one", "user: two", "assistant: re two"}; !slices.Equal(got, want) {
		t.Errorf("history = %q, want %q", got, want)
	}
}

func TestACommandCutOffByACrashIsNotRunAgain(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, scripted(rig.Steps(
		rig.Calls(shell("echo $$ >> started; exec sleep 600"), shell("echo next >> next")), says("done"),
	)))
	run := g.Owner().Send("main", "go")
	pid := awaitLine(t, g, "started")
	g.Kill()

	g.Start()
	wantEnd(t, g.Owner().Wait(run), "ok")
	if started, next := awaitLine(t, g, "started"), awaitLine(t, g, "next"); started != pid || next != "next" {
		t.Errorf("started = %q, next = %q; want each command to have run once", started, next)
	}
	messages := lastRequest(g).Messages
	wantIn(t, messages[len(messages)-2].Text, "Outcome unknown")
	rig.Eventually(t, "the crashed gateway's command is gone", func() bool { return !running(pid) })
}

func TestAStopSignalLeavesTheRunToTheNextStart(t *testing.T) {
	t.Parallel()
	var restarted atomic.Bool
	g := rig.Start(t, scripted(func(fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "hello", Hang: !restarted.Load()}
	}))
	run := g.Owner().Send("main", "hi")
	awaitRequests(t, g, 1)
	g.Stop()
	restarted.Store(true)
	g.Start()
	if answer := rig.Answer(g.Owner().Wait(run)); answer != "hello" {
		t.Errorf("answer = %q", answer)
	}
}

func TestARunThatKeepsMeetingCrashesIsEnded(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, scripted(rig.Steps(fakemodel.Reply{Hang: true})))
	run := g.Owner().Send("main", "hi")
	for attempt := 1; attempt <= 11; attempt++ {
		awaitRequests(t, g, attempt)
		g.Kill()
		g.Start()
	}
	wantEnd(t, g.Owner().Wait(run), "error", "went down 10 times")
}

// The verdict comes from the marker file and the history, not from the gateway's own counts.
func TestCrashesAtRandomPointsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	const sessions, rounds = 6, 8
	g := rig.Start(t, scripted(func(r fakemodel.Request) fakemodel.Reply {
		mark := func(part string) fakemodel.Call { return shell("echo " + lastSaid(r) + part + " >> marks") }
		return rig.Steps(rig.Calls(mark("a"), rig.Tool("ls"), mark("b")), rig.Calls(rig.Tool("ls")), rig.Calls(mark("c")), says("re "+lastSaid(r)))(r)
	}))
	random := rand.New(rand.NewPCG(1, 2))
	name := func(session, round int) string { return fmt.Sprintf("s%dr%d", session, round) }
	for round := range rounds {
		c, before := g.Owner(), len(g.Model.Requests())
		for s := range sessions {
			rig.Call[protocol.RunState](c, "chat.send", protocol.ChatSend{
				SessionKey: fmt.Sprint(s), Message: name(s, round), IdempotencyKey: name(s, round), QueueMode: "followup",
			})
		}
		awaitRequests(t, g, before+random.IntN(3*sessions))
		g.Kill()
		g.Start()
	}

	c := g.Owner()
	for s := range sessions {
		wantEnd(t, c.Wait(name(s, rounds-1)), "ok")
		history, marks := c.History(fmt.Sprint(s)), g.Read("workspace/marks")
		for round := range rounds {
			from, to := slices.Index(history, "user: "+name(s, round)), slices.Index(history, "assistant: re "+name(s, round))
			if from != round*10 || to != from+9 {
				t.Fatalf("%s is not asked and answered once, in order: %q", name(s, round), history)
			}
			for part, result := range map[string]string{"a": history[from+2], "b": history[from+4], "c": history[from+8]} {
				if n := strings.Count(marks, name(s, round)+part); n > 1 || n == 0 && !strings.Contains(result, "Outcome unknown") {
					t.Errorf("%s%s ran %d times, and the model was told %q", name(s, round), part, n, result)
				}
			}
		}
	}
}

func TestOnlyOneGatewayServesAStateFolder(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, rig.Options{SQLite: true})
	output, err := g.Try("gateway")
	if err == nil {
		t.Error("a second gateway started")
	}
	wantIn(t, output, "another gateway is using this state folder")
	g.Owner().Ask("main", "still there?")
}
