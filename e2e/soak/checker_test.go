//go:build linux

package soak

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/internal/testkit/fakechat"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// check ends the work, and holds all that was seen against the promises.
func (w *world) check() {
	w.t.Helper()
	w.finish()
	w.reviewSessions()
	marks, errands, commands := w.marks(), map[kind]int{}, map[string]int{}
	w.with(func() {
		for _, e := range w.all {
			if e.acknowledged {
				errands[e.kind]++
			}
			answered := w.checkAnswer(e)
			for _, mark := range marksOf(e) {
				commands[w.checkCommand(e, mark, marks[mark], answered)]++
				delete(marks, mark)
			}
		}
		w.checkOrder()
	})
	if len(marks) > 0 {
		w.t.Errorf("commands ran that the model never called: %v", marks)
	}
	if n := w.feishu.Unacknowledged(); n > 0 {
		w.t.Errorf("%d chat messages were never acknowledged", n)
	}
	w.t.Logf("acknowledged: %v", errands)
	w.t.Logf("commands: %v", commands)
	w.t.Logf("audit: %s", strings.TrimSpace(w.replicas[0].Run("audit", "verify")))
}

func (w *world) marks() map[string]int {
	text, err := os.ReadFile(filepath.Join(w.folder, "marks"))
	must(w.t, err)
	marks := map[string]int{}
	for mark := range strings.FieldsSeq(string(text)) {
		marks[mark]++
	}
	return marks
}

// reviewSessions sends one more message to each session. The strict model must accept it, and so sees the whole session.
func (w *world) reviewSessions() {
	w.t.Helper()
	places := map[string]kind{}
	w.with(func() {
		for _, e := range w.all {
			if e.kind != job && e.kind != review {
				places[e.place] = e.kind
			}
		}
	})
	for place, k := range places {
		e := w.add(review, place)
		w.people.Go(func() {
			defer w.close(e)
			if k == chat {
				w.feishu.Deliver(fakechat.Incoming{N: int(w.turn.Add(1)), Sender: place, Text: e.message()})
				w.awaitPost(e)
			} else {
				w.insist(e)
				w.awaitOutcome(e, e.name)
			}
		})
		w.awaitNone("finds its session broken", func(*errand) bool { return len(w.open) > 4 })
	}
	w.finish()
}

// shown counts the messages of a role, in an errand's session, that have a verb before its name.
func (w *world) shown(e *errand, role, verb string) (n int) {
	for _, m := range w.transcripts[e.place] {
		if m.Role == role {
			n += strings.Count(strings.Join(strings.Fields(m.Text), " ")+" ", verb+" "+e.name+" ")
		}
	}
	return n
}

// checkAnswer reports whether an errand was carried to its end.
func (w *world) checkAnswer(e *errand) bool {
	var counts []int
	excused := !e.acknowledged
	switch e.kind {
	case review:
		if len(e.calls) == 0 {
			w.t.Errorf("the session %s is broken: %s", e.place, e.outcome.Error)
		}
		return true
	case job:
		counts, excused = []int{w.timesPosted(e)}, excused || w.excuses(e.outcome.Error)
	case chat:
		counts, excused = []int{w.shown(e, "user", "do"), w.shown(e, "assistant", "done"), w.timesPosted(e)}, w.excuses(e.outcome.Error)
	case child:
		var results []string
		for _, m := range w.transcripts[e.place] {
			if m.Role == "user" && resultIn(m.Text) == e.name {
				results = append(results, m.Text)
			}
		}
		counts, excused = []int{len(results), w.shown(e, "assistant", "relayed")}, excused || w.excuses(e.outcome.Error)
		if len(results) == 1 && find(answering, results[0]) == "" {
			if !w.excuses(results[0]) {
				w.t.Errorf("%s failed: %s", e.name, results[0])
			}
			return false
		}
	default:
		counts, excused = []int{w.shown(e, "user", "do"), w.shown(e, "assistant", "done")}, w.excuses(e.outcome.Error)
		if !excused && find(answering, rig.Answer(e.outcome)) != e.name {
			w.t.Errorf("%s ended as %s, with %q: %s", e.name, e.outcome.Status, rig.Answer(e.outcome), e.outcome.Error)
		}
	}
	if slices.Max(counts) > 1 || slices.Min(counts) == 0 && !excused {
		w.t.Errorf("%s is lost or doubled: its message and answer appear %v times", e.name, counts)
	}
	return slices.Min(counts) > 0
}

// checkCommand holds how often a command ran against what the model was told, and says how it ended.
func (w *world) checkCommand(e *errand, mark string, ran int, answered bool) (ending string) {
	told, least, most := strings.Join(e.told[mark], "\n"), 0, 1
	switch {
	case told == "" && !answered:
		ending = "run never got so far"
	case strings.Contains(told, "Outcome unknown"):
		ending = fmt.Sprintf("cut off, ran %d", ran)
	case strings.HasPrefix(told, "marked"):
		ending, least = "ran", 1
	case e.kind.needsApproval() && !e.approvalTaken && (strings.Contains(told, "denied") || strings.Contains(told, "timed out")):
		ending, most = "not approved", 0
	case w.mayFail && told != "":
		ending, most = "refused", 0
	default:
		w.t.Errorf("of %s the model was told %q", mark, told)
	}
	switch {
	case ran > 0 && e.kind.needsApproval() && !e.approved:
		w.t.Errorf("%s ran without approval", mark)
	case ran > 1:
		w.t.Errorf("%s was repeated: it ran %d times", mark, ran)
	case ran < least || ran > most:
		w.t.Errorf("%s ran %d times, and the model was told %q", mark, ran, told)
	case len(e.told[mark]) > 1 && !w.mayFail:
		w.t.Errorf("%s has more than one result: %q", mark, e.told[mark])
	}
	return ending
}

// checkOrder wants each session's messages in the order in which they were sent.
func (w *world) checkOrder() {
	for place, messages := range w.transcripts {
		var order []int
		for _, m := range messages {
			if name := find(asking, m.Text); m.Role == "user" && name != "" && resultIn(m.Text) == "" {
				order = append(order, slices.Index(w.all, w.byName[name]))
			}
		}
		if !slices.IsSorted(order) {
			w.t.Errorf("the session %s has its messages in the order %v", place, order)
		}
	}
}
