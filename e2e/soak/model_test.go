//go:build linux

package soak

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// markScript is every side effect. Its pause gives a kill something to land in.
const markScript = "#!/bin/sh\necho \"$1\" >> \"${0%/*}/marks\"\nsleep 0.02\necho marked\n"

// thinking is how long the model takes over a reply.
const thinking = 10 * time.Millisecond

var (
	asking    = regexp.MustCompile(`\bdo ([a-z]+-\d+)`)
	answering = regexp.MustCompile(`\bdone ([a-z]+-\d+)`)
	marking   = regexp.MustCompile(`\b([a-z]+-\d+\.[ab])\b`)
)

func find(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// resultIn names the child whose result, or failure, a message brings to its parent.
func resultIn(text string) string {
	if strings.Contains(text, "The task did not finish") {
		return find(asking, text)
	}
	return find(answering, text)
}

func childOf(name string) string { return strings.Replace(name, string(spawn), string(child), 1) }

// marksOf names the side effects that an errand is to have.
func marksOf(e *errand) []string {
	switch e.kind {
	case tools:
		return []string{e.name + ".a", e.name + ".b"}
	case spawn, review:
		return nil
	default:
		return []string{e.name + ".a"}
	}
}

// answer is the model. Its reply depends only on the request, so it is the same after a crash.
func (w *world) answer(r fakemodel.Request) fakemodel.Reply {
	defer time.Sleep(thinking)
	var said string
	var since []fakemodel.Message
	for i, m := range r.Messages {
		if m.Role == "user" {
			said, since = m.Text, r.Messages[i+1:]
		}
	}
	if name := resultIn(said); name != "" {
		return fakemodel.Reply{Text: "relayed " + name}
	}
	e, stalled := w.noteCall(find(asking, said), r, since)
	switch {
	case e == nil:
		w.t.Errorf("the model was asked what nobody sent: %.300q", said)
		return fakemodel.Reply{Text: "what?"}
	case stalled:
		return fakemodel.Reply{Hang: true}
	case len(since) > 0 || e.kind == review:
		return fakemodel.Reply{Text: "done " + e.name}
	case e.kind == spawn:
		return rig.Calls(rig.Tool("sessions_spawn", "task", "do "+childOf(e.name)))
	}
	program := "mark"
	if e.kind.needsApproval() {
		program = "guarded"
	}
	var calls []fakemodel.Call
	for _, mark := range marksOf(e) {
		calls = append(calls, rig.Tool("exec", "command", filepath.Join(w.folder, program)+" "+mark, "yieldMs", 120_000), rig.Tool("ls"))
	}
	return rig.Calls(calls...)
}

func (w *world) noteCall(name string, r fakemodel.Request, since []fakemodel.Message) (e *errand, stalled bool) {
	w.with(func() {
		if e = w.byName[name]; e == nil {
			return
		}
		call := modelCall{time.Now(), r.Header.Get("X-Replica"), rig.Step(r)}
		if len(e.calls) == 0 || e.calls[len(e.calls)-1].step < call.step {
			e.strikes = 0
		}
		stalled = e.stalls && len(e.calls) == 0
		if e.calls = append(e.calls, call); e.kind == review {
			w.transcripts[e.place] = r.Messages
		}
		marks := map[string]string{}
		for _, m := range since {
			for _, c := range m.Calls {
				marks[c.ID] = find(marking, c.Args)
			}
			if mark := marks[m.CallID]; mark != "" && !slices.Contains(e.told[mark], m.Text) {
				e.told[mark] = append(e.told[mark], m.Text)
			}
		}
	})
	return e, stalled
}
