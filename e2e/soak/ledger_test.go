//go:build linux

package soak

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/crewgate/crewgate/internal/protocol"
)

type kind string

// The kinds of errand. A child is a spawn's sub-agent, and a review only shows the model a session.
const (
	tools   kind = "tools"
	allowed kind = "allowed"
	denied  kind = "denied"
	left    kind = "left"
	spawn   kind = "spawn"
	child   kind = "child"
	job     kind = "job"
	chat    kind = "chat"
	review  kind = "review"
)

func (k kind) needsApproval() bool { return k == allowed || k == denied || k == left }

// posted reports whether the answer goes to a chat.
func (k kind) posted() bool { return k == job || k == chat }

// errand is one piece of work, with all that was seen of it from outside.
type errand struct {
	name string
	kind kind
	// place is its session, or the person whose chat gets its answer.
	place string
	// padding makes its message longer.
	padding string
	// stalls has the model leave its first call unanswered.
	stalls bool

	acknowledged bool
	// approved says that an approval was sent, and approvalTaken that it was acknowledged.
	approved, approvalTaken bool
	outcome                 protocol.RunState
	calls                   []modelCall
	// told holds the different results that the model was given, by the mark of their command.
	told map[string][]string
	// strikes counts those since it last got further.
	strikes int
}

func (e *errand) message() string { return "do " + e.name + " " + e.padding }

func (e *errand) request() protocol.ChatSend {
	return protocol.ChatSend{SessionKey: e.place, Message: e.message(), IdempotencyKey: e.name, QueueMode: "followup"}
}

type modelCall struct {
	at      time.Time
	replica string
	step    int
}

// ledger holds the errands. They are read and changed only inside with.
type ledger struct {
	mu     sync.Mutex
	byName map[string]*errand
	all    []*errand
	open   []*errand
}

func (l *ledger) with(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *ledger) add(k kind, place string) (e *errand) {
	l.with(func() { e = l.addNamed(fmt.Sprintf("%s-%d", k, len(l.all)), k, place) })
	return e
}

func (l *ledger) addNamed(name string, k kind, place string) *errand {
	e := &errand{name: name, kind: k, place: place, told: map[string][]string{}}
	l.byName[name], l.all, l.open = e, append(l.all, e), append(l.open, e)
	return e
}

func (l *ledger) close(e *errand) {
	l.with(func() {
		l.open = slices.DeleteFunc(l.open, func(other *errand) bool { return other == e })
	})
}

// openOnes returns copies of the open errands that match.
func (l *ledger) openOnes(match func(*errand) bool) (found []errand) {
	l.with(func() {
		for _, e := range l.open {
			if match(e) {
				found = append(found, *e)
			}
		}
	})
	return found
}

// count returns how many of all errands match.
func (l *ledger) count(match func(*errand) bool) (n int) {
	l.with(func() {
		for _, e := range l.all {
			if match(e) {
				n++
			}
		}
	})
	return n
}
