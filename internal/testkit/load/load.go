// Package load puts the same work on any gateway that speaks the protocol, and times it.
package load

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/internal/client"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// The messages of a plain turn and of a tool turn, and the answer to both.
const (
	Plain  = "hello"
	Tools  = "use tools"
	Answer = "Hello."
)

// A session takes this many turns and is then left, so that its history stays short.
const turnsPerSession = 10

// Script is the model. For a tool turn it reads a file and runs a command.
func Script(r fakemodel.Request) fakemodel.Reply {
	replies := 0
	for _, m := range slices.Backward(r.Messages) {
		switch {
		case m.Role == "assistant":
			replies++
		case m.Role == "user" && strings.Contains(m.Text, "] "+Plain):
			return fakemodel.Reply{Text: Answer}
		case m.Role == "user" && strings.Contains(m.Text, "] "+Tools):
			return []fakemodel.Reply{rig.Calls(rig.Tool("read", "path", "SOUL.md")), rig.Calls(rig.Tool("exec", "command", "echo hi")), {Text: Answer}}[min(replies, 2)]
		}
	}
	return fakemodel.Reply{Text: "The message was not understood."}
}

// Workspace returns the files of one that is in use, with 6 KB of instructions.
func Workspace() map[string]string {
	return map[string]string{"SOUL.md": "Be brief.\n", "AGENTS.md": strings.Repeat("word ", 1200)}
}

// Talker takes turns over its own connection, from chat.send to the final event.
type Talker struct {
	tb      testing.TB
	client  *client.Client
	session string
	turns   int

	mu    sync.Mutex
	run   string
	ended chan protocol.ChatEvent
}

// NewTalker signs in.
func NewTalker(tb testing.TB, url, key string) *Talker {
	t := &Talker{tb: tb, ended: make(chan protocol.ChatEvent, 1)}
	var err error
	if t.client, err = client.Dial(tb.Context(), client.Options{URL: url, Key: key, Version: "bench", OnEvent: t.hear}); err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(t.client.Close)
	return t
}

func (t *Talker) hear(name string, payload json.RawMessage) {
	var e protocol.ChatEvent
	if name != protocol.EventChat || json.Unmarshal(payload, &e) != nil || e.State == "delta" || e.State == "status" {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if e.RunID == t.run {
		t.run = ""
		t.ended <- e
	}
}

// Turn takes one in a short session.
func (t *Talker) Turn(message string) {
	if t.turns++; t.turns%turnsPerSession == 1 {
		t.session = uuid.NewString()
	}
	t.TurnIn(t.session, message)
}

// TurnIn takes one in a session. Its answer must begin with Answer.
func (t *Talker) TurnIn(session, message string) {
	run := uuid.NewString()
	t.mu.Lock()
	t.run = run
	t.mu.Unlock()
	if err := t.client.Call(t.tb.Context(), "chat.send", protocol.ChatSend{SessionKey: session, Message: message, IdempotencyKey: run}, nil); err != nil {
		t.tb.Error(err)
		return
	}
	select {
	case e := <-t.ended:
		if e.State != "final" || e.Message == nil || !strings.HasPrefix(protocol.TextOf(e.Message.Content), Answer) {
			t.tb.Errorf("the turn ended as %+v", e)
		}
	case <-t.client.Done():
		t.tb.Error(t.client.Err())
	}
}

// Rate has all take some turns at once, and returns the turns a second.
func Rate(talkers []*Talker, turns int, message string) float64 {
	began := time.Now()
	var all sync.WaitGroup
	for _, t := range talkers {
		all.Go(func() {
			for range turns {
				t.Turn(message)
			}
		})
	}
	all.Wait()
	return float64(len(talkers)*turns) / time.Since(began).Seconds()
}

// Medians runs the jobs in turn, so that each meets the same noise, and returns their median milliseconds.
func Medians(rounds int, jobs ...func()) []float64 {
	times := make([][]time.Duration, len(jobs))
	for range rounds {
		for i, job := range jobs {
			began := time.Now()
			job()
			times[i] = append(times[i], time.Since(began))
		}
	}
	var result []float64
	for _, samples := range times {
		slices.Sort(samples)
		result = append(result, samples[rounds/2].Seconds()*1000)
	}
	return result
}

// ResidentMiB is a process's memory.
func ResidentMiB(tb testing.TB, pid int) float64 {
	output, err := exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	kib, parseErr := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	if err = cmp.Or(err, parseErr); err != nil {
		tb.Fatal(err)
	}
	return kib / 1024
}
