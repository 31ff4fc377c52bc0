//go:build linux

package soak

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/crewgate/crewgate/internal/testkit/postgres"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

const (
	takeoverBound = 15 * time.Second
	// mostStrikes keeps a run short of the ten crashes at one point after which it is ended.
	mostStrikes = 8
)

func everyKind() []kind { return []kind{tools, allowed, denied, left, spawn, job, chat} }

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	s := newStriker(newWorld(t, 1, rig.Options{}))
	for range sized(8, 1000) {
		s.kill()
	}
	s.check()
	s.report()
}

func TestReplicasOutlastKillsFreezesAndRestartsOfTheDatabase(t *testing.T) {
	t.Parallel()
	server := postgres.Start(t)
	between := startProxy(server)
	s := newStriker(newWorld(t, 3, rig.Options{Config: between.settings}))
	s.server, s.proxy = server, between
	strikes := slices.Concat(
		slices.Repeat([]func(){s.kill}, sized(4, 1000)),
		slices.Repeat([]func(){s.killForGood}, sized(1, 20)),
		slices.Repeat([]func(){s.freeze}, sized(0, 3)),
		slices.Repeat([]func(){s.freezeInAWrite}, sized(0, 3)),
		slices.Repeat([]func(){s.freezeInABatch}, sized(1, 3)),
		slices.Repeat([]func(){s.restartDatabase}, sized(1, 10)),
	)
	s.random.Shuffle(len(strikes), func(i, j int) { strikes[i], strikes[j] = strikes[j], strikes[i] })
	for _, strike := range strikes {
		strike()
	}
	s.check()
	s.report()
}

// striker does harm to a world at work, and keeps count of what it hit.
type striker struct {
	*world
	server *postgres.Server
	proxy  *proxy
	random *rand.Rand
	aims   []kind
	// struck counts the strikes by their sort, and inside by the work that the victim had under way.
	struck, inside map[string]int
	takeovers      map[string][]time.Duration
}

func newStriker(w *world) *striker {
	w.employ(everyKind()...)
	return &striker{world: w, random: rand.New(rand.NewPCG(*seed, 0)), struck: map[string]int{}, inside: map[string]int{}, takeovers: map[string][]time.Duration{}}
}

// underWay reports whether a replica has begun an errand, and has yet to ask the model for its last reply.
func underWay(e *errand, r *replica) bool {
	return len(e.calls) > 0 && e.calls[len(e.calls)-1].replica == r.name && e.calls[len(e.calls)-1].step == 0
}

// aim returns a replica at a random moment soon after it has called the model for a kind of work.
func (s *striker) aim(at kind) (victim *replica) {
	s.t.Helper()
	s.awaitNone("gets no further", func(e *errand) bool { return e.strikes >= mostStrikes })
	since := time.Now()
	rig.Eventually(s.t, fmt.Sprintf("an errand of the kind %s is under way", at), func() bool {
		for _, e := range s.openOnes(func(e *errand) bool { return e.kind == at && len(e.calls) > 0 }) {
			// One that is left spends its life waiting.
			if last := e.calls[len(e.calls)-1]; last.at.After(since) || at == left {
				victim = s.replicas[slices.IndexFunc(s.replicas, func(r *replica) bool { return r.name == last.replica })]
			}
		}
		return victim != nil
	})
	time.Sleep(time.Duration(s.random.Int64N(int64(6 * thinking))))
	return victim
}

// aimWithATurn returns a replica that has, besides its other work, a turn that it will never finish.
func (s *striker) aimWithATurn() *replica {
	victim, e := s.aim(s.nextAim()), s.add(tools, s.newPlace(tools))
	s.with(func() { e.stalls, e.acknowledged = true, true })
	conn := victim.Owner()
	defer conn.Close()
	rig.Call[struct{}](conn, "chat.send", e.request())
	s.people.Go(func() {
		s.awaitOutcome(e, e.name)
		s.close(e)
	})
	s.awaitNone("does not begin", func(other *errand) bool { return other == e && !underWay(e, victim) })
	return victim
}

// nextAim goes through the kinds in a random order, again and again.
func (s *striker) nextAim() (next kind) {
	if len(s.aims) == 0 {
		s.aims = append(everyKind(), child)
		s.random.Shuffle(len(s.aims), func(i, j int) { s.aims[i], s.aims[j] = s.aims[j], s.aims[i] })
	}
	next, s.aims = s.aims[0], s.aims[1:]
	return next
}

// note counts a strike that has just landed.
func (s *striker) note(sort string, victim *replica) {
	hit := map[string]bool{}
	s.with(func() {
		for _, e := range s.open {
			if e.strikes++; underWay(e, victim) {
				hit[string(e.kind)] = true
			} else if e.kind.posted() && len(e.calls) > 0 && e.calls[len(e.calls)-1].replica == victim.name && s.timesPosted(e) == 0 {
				hit["last reply or delivery"] = true
			}
		}
	})
	s.struck[sort]++
	for work := range hit {
		s.inside[work]++
	}
}

func (s *striker) kill() {
	victim := s.aim(s.nextAim())
	victim.Kill()
	s.note("kill", victim)
	victim.restart()
}

// killForGood leaves the victim dead until others have its turns.
func (s *striker) killForGood() {
	victim, at := s.aimWithATurn(), time.Now()
	victim.Kill()
	s.awaitTakeover("kill with no restart", victim, at)
	victim.restart()
}

func (s *striker) freeze() {
	victim := s.aimWithATurn()
	victim.route("")
	at := time.Now()
	victim.Freeze()
	s.thawAfterTakeover("freeze", victim, at)
}

// freezeInAWrite freezes a replica again and again, until it is caught inside a transaction.
func (s *striker) freezeInAWrite() {
	db, err := sql.Open("pgx", s.server.URL)
	must(s.t, err)
	defer db.Close()
	victim := s.aimWithATurn()
	victim.route("")
	var at time.Time
	rig.Eventually(s.t, "a replica is frozen in a write", func() (caught bool) {
		at = time.Now()
		victim.Freeze()
		// A replica that runs is never silent for so long in a transaction, unless the machine stalls.
		for _, silent := range []time.Duration{20 * time.Millisecond, time.Second} {
			time.Sleep(silent + 10*time.Millisecond)
			must(s.t, db.QueryRow(`SELECT count(*) > 0 FROM pg_stat_activity WHERE state = 'idle in transaction' AND state_change < now() - $1::interval`, silent).Scan(&caught))
			if !caught {
				victim.Thaw()
				time.Sleep(time.Duration(s.random.Int64N(int64(4 * thinking))))
				break
			}
		}
		return caught
	})
	s.thawAfterTakeover("freeze in a write", victim, at)
}

// freezeInABatch freezes a replica when the server has half of a batch, and so has no timeout running.
func (s *striker) freezeInABatch() {
	victim, e, frozen := s.aimWithATurn(), s.add(tools, s.newPlace(tools)), make(chan time.Time, 1)
	s.with(func() { e.padding = probeWord })
	s.proxy.halving.Store(new(func() {
		victim.Freeze()
		frozen <- time.Now()
	}))
	conn := victim.Owner()
	s.people.Go(func() {
		_ = conn.Try("chat.send", e.request(), nil) // The answer never comes.
		s.insist(e)
		s.awaitOutcome(e, e.name)
		s.close(e)
	})
	rig.Eventually(s.t, "a replica is frozen in a batch", func() bool { return len(frozen) > 0 })
	victim.route("")
	conn.Close()
	s.thawAfterTakeover("freeze in a batch", victim, <-frozen)
}

func (s *striker) thawAfterTakeover(sort string, victim *replica, at time.Time) {
	s.awaitTakeover(sort, victim, at)
	defer s.expectRejoin(victim)()
	victim.Thaw()
	victim.route(victim.URL)
}

// expectRejoin goes by the log, as a replica may answer /readyz before it has noticed that it is lost.
func (s *striker) expectRejoin(r *replica) (await func()) {
	joins := func() int { return strings.Count(r.Log(), `"the database is back"`) }
	before := joins()
	return func() { rig.Eventually(s.t, "a replica has joined again", func() bool { return joins() > before }) }
}

// awaitTakeover measures, for each turn that the victim had, the time until another replica calls the model for it.
func (s *striker) awaitTakeover(sort string, victim *replica, at time.Time) {
	s.t.Helper()
	s.note(sort, victim)
	had := s.openOnes(func(e *errand) bool { return underWay(e, victim) })
	s.awaitNone("is not taken over", func(e *errand) bool { return underWay(e, victim) })
	s.with(func() {
		for _, before := range had {
			calls := s.byName[before.name].calls[len(before.calls):]
			// One that needs approval also waits for that.
			if i := slices.IndexFunc(calls, func(c modelCall) bool { return c.replica != victim.name }); i >= 0 && !before.kind.needsApproval() {
				s.takeovers[sort] = append(s.takeovers[sort], calls[i].at.Sub(at).Round(time.Millisecond))
			}
		}
	})
}

func (s *striker) restartDatabase() {
	victim := s.aim(s.nextAim())
	s.server.Crash()
	s.note("crash of PostgreSQL", victim)
	var rejoins []func()
	for _, r := range s.replicas {
		rejoins = append(rejoins, s.expectRejoin(r))
	}
	s.server.Resume()
	for _, await := range rejoins {
		await()
	}
}

func (s *striker) report() {
	s.t.Logf("seed %d, strikes: %v", *seed, s.struck)
	s.t.Logf("strikes inside: %v", s.inside)
	for sort, times := range s.takeovers {
		slices.Sort(times)
		s.t.Logf("after a %s, %d turns were taken over: median %s, worst %s", sort, len(times), times[len(times)/2], slices.Max(times))
		if *full && slices.Max(times) > takeoverBound {
			s.t.Errorf("a takeover took more than %s", takeoverBound)
		}
	}
	if len(s.inside) == 0 {
		s.t.Error("no strike landed inside any work")
	}
	if !*full {
		return
	}
	for _, work := range append(everyKind(), child, "last reply or delivery") {
		if n := s.inside[string(work)]; n < 20 {
			s.t.Errorf("only %d strikes landed inside %s", n, work)
		}
	}
}
