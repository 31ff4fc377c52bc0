package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func BenchmarkFiveThousandIdleClients(b *testing.B) {
	g, alone := startBench(b, rig.Options{}, 5000), benchGateway(b)
	crowded, single := talkersAt(b, 5000, g)[0], load.NewTalker(b, alone.URL, rig.OwnerKey)
	b.ReportMetric(load.ResidentMiB(b, g.PID()), "MiB")
	ms := load.Medians(200, func() { crowded.Turn(load.Plain) }, func() { single.Turn(load.Plain) })
	b.ReportMetric(ms[0], "ms-turn")
	b.ReportMetric(ms[1], "ms-turn-alone")
}

func BenchmarkThousandStreamingTurns(b *testing.B) {
	b.Run("sqlite", func(b *testing.B) { benchStreams(b) })
	b.Run("three-replicas", func(b *testing.B) { benchStreams(b, "b", "c") })
}

// Each reply is 2 KB in 100 pieces over 10 seconds.
func benchStreams(b *testing.B, otherReplicas ...string) {
	const turns = 1000
	var asked atomic.Int32
	var allAsked time.Time
	streaming := make(chan struct{})
	opts := rig.Options{Config: "agents: {defaults: {maxConcurrent: 1000}}", Postgres: len(otherReplicas) > 0}
	opts.Forget, opts.Script = true, func(fakemodel.Request) fakemodel.Reply {
		if asked.Add(1) == turns {
			allAsked = time.Now()
			close(streaming)
		}
		<-streaming
		return fakemodel.Reply{Chunks: slices.Repeat([]string{load.Answer + strings.Repeat(" word", 3)}, 100), Pace: 100 * time.Millisecond}
	}
	g := startBench(b, opts, turns)
	replicas := []*rig.Gateway{g}
	for _, name := range otherReplicas {
		replicas = append(replicas, g.Replica(name))
	}
	talkers, began := talkersAt(b, turns, replicas...), time.Now()
	load.Rate(talkers, 1, load.Plain)
	b.ReportMetric(allAsked.Sub(began).Seconds(), "s-to-start-all")
	b.ReportMetric(time.Since(allAsked).Seconds(), "s-to-stream-all")
	b.ReportMetric(load.ResidentMiB(b, g.PID()), "MiB")
}

func BenchmarkHundredThousandSessions(b *testing.B) {
	full, empty := benchGateway(b), benchGateway(b)
	load.NewTalker(b, full.URL, rig.OwnerKey).Turn(load.Tools)
	full.Stop()
	// Each is a copy of that one, without its large snapshot, under an id as scattered as real ones are.
	tamper(b, full, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000)
		INSERT INTO sessions (id, key, space, agent_id, last_seq, created_at, updated_at)
		SELECT lower(hex(randomblob(18))), 'agent:main:' || lower(hex(randomblob(18))), 'user:' || i, agent_id, last_seq, created_at, updated_at FROM n, sessions`)
	tamper(b, full, `INSERT INTO journal SELECT s.id, j.seq, j.run_id, j.kind, j.at, j.body FROM sessions s, journal j WHERE s.space <> '' AND j.kind <> 'snapshot'`)
	tamper(b, full, `INSERT INTO runs (space, key, id, session_id, position, digest, accepted_at, ended_at, outcome, request)
		SELECT s.space, s.id, s.id, s.id, r.position, r.digest, r.accepted_at, r.ended_at, r.outcome, '' FROM sessions s, runs r WHERE s.space <> ''`)
	full.Start()
	inFull, inEmpty := load.NewTalker(b, full.URL, rig.OwnerKey), load.NewTalker(b, empty.URL, rig.OwnerKey)
	for _, turn := range bothTurns() {
		ms := load.Medians(500, func() { inFull.Turn(turn[1]) }, func() { inEmpty.Turn(turn[1]) })
		b.ReportMetric(ms[0], "ms-"+turn[0])
		b.ReportMetric(ms[1], "ms-"+turn[0]+"-empty")
	}
}

// The times include the fake model's, which reads each request whole.
func BenchmarkSessionLength(b *testing.B) {
	g := benchGateway(b)
	t, turns := load.NewTalker(b, g.URL, rig.OwnerKey), 0
	turn := func() {
		turns++
		t.TurnIn("main", load.Plain+strings.Repeat(" word", 40))
	}
	for _, messages := range []int{100, 1000} {
		for turns < messages/2-10 {
			turn()
		}
		b.ReportMetric(load.Medians(20, turn)[0], fmt.Sprintf("ms-at-%d", messages))
	}
	g.Stop()
	b.ReportMetric(float64(len(g.Read("crewgate.db")))/float64(turns), "B-stored/turn")
}
