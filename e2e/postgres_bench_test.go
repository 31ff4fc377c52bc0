package e2e

import (
	"database/sql"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/postgres"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func bothTurns() [][2]string { return [][2]string{{"plain", load.Plain}, {"tools", load.Tools}} }

// Everything shares this machine's cores, so more replicas show the cost of sharing, and no gain.
func BenchmarkPostgres(b *testing.B) {
	const users, turns = 32, 50
	g := startBench(b, rig.Options{Postgres: true}, users)
	db := databaseOf(b, g)
	defer db.Close()
	stored := func() (size float64) {
		if err := db.QueryRowContext(b.Context(), `SELECT pg_database_size(current_database())`).Scan(&size); err != nil {
			b.Fatal(err)
		}
		return size
	}
	talkers := talkersAt(b, users, g)
	for _, turn := range bothTurns() {
		name, message := turn[0], turn[1]
		b.ReportMetric(load.Medians(300, func() { talkers[0].Turn(message) })[0], name+"-ms")
		size, cpu := stored(), cpuTime(b, g.PID())
		b.ReportMetric(load.Rate(talkers, turns, message), name+"/s-on-1")
		b.ReportMetric((cpuTime(b, g.PID())-cpu).Seconds()*1000/(users*turns), name+"-ms-cpu")
		b.ReportMetric((stored()-size)/1000/(users*turns), name+"-KB-stored")
	}

	second, third := g.Replica("b"), g.Replica("c")
	bystander := g.Replica("d")
	talkers = talkersAt(b, users, g, second, third)
	for _, turn := range bothTurns() {
		cpu := cpuTime(b, bystander.PID())
		b.ReportMetric(load.Rate(talkers, turns, turn[1]), turn[0]+"/s-on-3")
		b.ReportMetric((cpuTime(b, bystander.PID())-cpu).Seconds()*1000/(users*turns), turn[0]+"-ms-cpu-bystander")
	}
}

// One transaction writes at a time, so the round trip to the server bounds the rate of all replicas together.
func BenchmarkDistantPostgres(b *testing.B) {
	url := postgres.Start(b).Relay(func() (ask, answer postgres.Edit) {
		return func(sent []byte) []byte { time.Sleep(time.Millisecond); return sent }, func(sent []byte) []byte { return sent }
	})
	db, err := sql.Open("pgx", url)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	b.ReportMetric(load.Medians(200, func() {
		if err := db.PingContext(b.Context()); err != nil {
			b.Fatal(err)
		}
	})[0], "ms-round-trip")

	g := startBench(b, rig.Options{Config: "storage: {url: '" + url + "'}"}, 32)
	talkers := talkersAt(b, 32, g, g.Replica("b"), g.Replica("c"))
	for _, turn := range bothTurns() {
		b.ReportMetric(load.Rate(talkers, 20, turn[1]), turn[0]+"/s-on-3")
	}
}
