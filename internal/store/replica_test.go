package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
)

var replicaParts = []func(trial){
	aClaimEndsWithItsReplica, ordersReachTheReplicaThatHasTheSession, holdsCountUntilTheyOrTheirReplicaEnd,
	everyOtherReplicaAnswers, aTunnelCarriesBytesUntilAnEndGoes, newsArrivesWholeAndInOrder, aFrozenReplicaDoesNotHoldNewsBack,
}

// pair returns two replicas that serve, and know of each other.
func (t trial) pair() (a, b trial) {
	a, b = t, t.open()
	t.must(errors.Join(a.db.Serve(t.Context()), b.db.Serve(t.Context())))
	a.awaitPeers(1)
	b.awaitPeers(1)
	return a, b
}

func (t trial) awaitPeers(n int) {
	t.Helper()
	pulses, stop := t.db.Await(PulseTopic)
	defer stop()
	for deadline := time.Now().Add(time.Minute); len(t.db.replica.peers()) != n; next(t, pulses) {
		if time.Now().After(deadline) {
			t.Fatalf("the peers are %v, want %d", t.db.replica.peers(), n)
		}
	}
}

func next[T any](t trial, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(time.Minute):
		t.Fatal("nothing came")
	}
	return value
}

func (t trial) hear(topic string) <-chan string {
	heard := make(chan string, 1000)
	t.Cleanup(t.db.Listen(topic, func(payload string) { heard <- payload }))
	return heard
}

// cut ends a replica's writing connection as the server would.
func (t trial) cut() {
	t.Helper()
	t.execute(fmt.Sprintf(`SELECT pg_terminate_backend(pid, 60000) FROM pg_locks WHERE classid = %d AND objid = %d AND mode = 'ExclusiveLock'
		AND database = (SELECT oid FROM pg_database WHERE datname = current_database())`, presentLock, t.db.replica.id))
}

func aClaimEndsWithItsReplica(t trial) {
	ctx := t.Context()
	a, b := t.pair()
	t.is(got(a.db.Claim(ctx, "account")), true)
	t.is(got(a.db.Claim(ctx, "account")), true)
	t.is(got(b.db.Claim(ctx, "account")), false)
	a.cut()
	t.is(got(b.db.Claim(ctx, "account")), true)
	t.says(a.db.Commit(ctx, notice("late")), "was lost")
	next(t, a.db.Lost())
	t.says(a.db.Confirm(ctx), "was lost")
	t.lists(got(b.db.UntoldNotices(ctx)), "Key", "")
}

func ordersReachTheReplicaThatHasTheSession(t trial) {
	ctx := t.Context()
	a, b := t.pair()
	toA, toB := a.hear(OrdersTopic), b.hear(OrdersTopic)
	wantOrder := func(orders <-chan string, want Order) {
		t.Helper()
		var o Order
		t.must(json.Unmarshal([]byte(next(t, orders)), &o))
		t.is(o, want)
	}
	keys := []RunKey{{Key: "1"}, {Key: "2"}, {Key: "3"}}
	a.commit(CreateSession(Session{ID: "s", CreatedAt: time.Now().UnixMilli()}), run("s", "1", 1), Dispatch(keys[0], "s", false))
	b.commit(run("s", "2", 2), Dispatch(keys[1], "s", true), StopRuns("s", keys[1:2]))
	wantOrder(toA, Order{Runs: keys[:1]})
	wantOrder(toA, Order{Runs: keys[1:2]})
	wantOrder(toA, Order{Runs: keys[1:2], Stop: true})
	b.refuses(ErrStale, Undisturbed("s"))
	t.is(got(b.db.Load(ctx, "s", "user:ann")), Load{OfSession: 2, All: 2, LastPosition: 2, Replicas: 2})
	t.must(b.db.AdoptOrphans(ctx))

	// A new run waits behind those that the lost replica left.
	a.cut()
	b.commit(run("s", "3", 3), Dispatch(keys[2], "s", false))
	t.must(b.db.AdoptOrphans(ctx))
	wantOrder(toB, Order{Runs: keys, Inherited: true})
	t.lists(got(b.db.OpenRuns(ctx)), "Restarts", fmt.Sprint(0, Stopped, 0))
	ended := b.hear(keys[0].EndTopic())
	b.commit(EndRun(keys[0], nil, true, 1))
	t.is(len(ended), 1)
}

// tallies returns what a hold would be judged by, and adds none.
func (t trial) tallies(h Hold) (seen [3]Tally) {
	t.Helper()
	over := errors.New("over the budget")
	t.refuses(over, AddHold(h, func(tallies [3]Tally) error {
		seen = tallies
		return over
	}))
	return seen
}

func holdsCountUntilTheyOrTheirReplicaEnd(t trial) {
	a, b := t.pair()
	hold := func(id, user string) Write {
		return AddHold(Hold{ID: id, Day: "d", AgentID: "main", UserID: user, USD: 0.5, Tokens: 1 << 33}, func([3]Tally) error { return nil })
	}
	user := "ann\x00" + noise(9000)
	ann, ended := Hold{Day: "d", AgentID: "main", UserID: user}, b.hear(HoldsTopic)
	a.commit(hold("1", user), hold("2", "bob"))
	t.is(b.tallies(ann), [3]Tally{{0, 1, 0, 1 << 34}, {0, 1, 0, 1 << 34}, {0, 0.5, 0, 1 << 33}})
	a.commit(EndHold("1"), AddUsage(Usage{Day: "d", AgentID: "hr", UserID: user, Input: 1, CacheRead: 2, Cost: 0.25}))
	next(t, ended)
	a.cut()
	t.is(b.tallies(ann), [3]Tally{{USD: 0.25, Tokens: 3}, {}, {USD: 0.25, Tokens: 3}})
}

func everyOtherReplicaAnswers(t trial) {
	a, b := t.pair()
	for _, replica := range []trial{a, b} {
		defer Answer(replica.db, "double", func(_ context.Context, text string) string { return text + text })()
	}
	long := strings.Repeat("长\x1e", partBytes)
	t.is(Ask[string](t.Context(), a.db, "double", long), []string{long + long})

	ctx, giveUp := context.WithCancel(t.Context())
	defer Answer(b.db, "stall", func(ctx context.Context, _ int) int {
		giveUp()
		<-ctx.Done()
		return 0
	})()
	t.is(len(Ask[int](ctx, a.db, "stall", 0)), 0)
}

func aTunnelCarriesBytesUntilAnEndGoes(t trial) {
	a, b := t.pair()
	connect := func() (near, far *Tunnel) {
		near, far = a.db.NewTunnel(), b.db.NewTunnel()
		t.is(got(near.Write([]byte("early"))), io.ErrClosedPipe)
		near.Join(far.Endpoint())
		far.Join(near.Endpoint())
		t.Cleanup(func() { _, _ = near.Close(), far.Close() })
		return near, far
	}
	near, far := connect()
	data := []byte("\x00\xff\x1e" + noise(100_000))
	t.is(got(near.Write(data)), len(data))
	t.must(near.Close())
	t.is(got(io.ReadAll(far)), data)
	t.is(got(far.Write(data)), io.ErrClosedPipe)

	near, far = connect()
	a.cut()
	t.is(got(io.ReadAll(far)), []byte{})
	t.is(got(io.ReadAll(near)), []byte{})
}

func newsArrivesWholeAndInOrder(t trial) {
	a, b := t.pair()
	heard := b.hear("topic")
	a.refuses(ErrNotFound, Tell("topic", "undone"), DeleteNode("none"))
	var sent []string
	for i := range 40 {
		// Equal texts must not be merged, and a character may lie across the end of a notification.
		text := strings.Repeat("x", i%4) + strings.Repeat("长", i/4*1000)
		a.db.Spread("topic", text)
		a.db.Spread("topic", text)
		a.commit(Tell("topic", fmt.Sprint(i, "\x00\x1e\x1f")))
		sent = append(sent, text, text, fmt.Sprint(i, "\uFFFD\uFFFD\uFFFD"))
	}
	for _, text := range sent {
		t.is(next(t, heard), text)
	}
}

func FuzzNewsIsJoinedAsItWasCut(f *testing.F) {
	f.Add("topic", "长\x00\x1e 1 2 \xff", uint16(4000))
	f.Fuzz(func(t *testing.T, topic, payload string, repeats uint16) {
		one := frame(topic, strings.Repeat(payload, min(int(repeats), 1+100_000/(len(payload)+1))))
		line := postgresLine{replica: &replica{id: 7}}
		line.notify(everyone, one+one)
		var heard assembly
		var joined string
		for _, part := range line.waiting.QueuedQueries[0].Arguments[1].([]string) {
			if len(part) >= 8000 || part != mend(part) {
				t.Fatalf("PostgreSQL would refuse %q", part)
			}
			heard.add(part, func(_ int32, topic, payload string) { joined += frame(topic, payload) })
		}
		if joined != one+one {
			t.Errorf("sent %q twice, and heard %q", one, joined)
		}
	})
}

// The server keeps every notification until all its listeners have it, and refuses commits once it has 8 GB of them.
func aFrozenReplicaDoesNotHoldNewsBack(t trial) {
	a, b := t.pair()
	thaw := make(chan struct{})
	defer close(thaw)
	b.db.Listen("topic", func(string) { <-thaw })
	// This is more than a socket holds.
	a.commit(Tell("topic", ""), Tell("other", noise(4<<20)))
	pulses, stop := a.db.Await(PulseTopic)
	defer stop()
	for _, want := range []count{1, 0} {
		for deadline := time.Now().Add(time.Minute); ; next(t, pulses) {
			stuck, err := one[count](t.Context(), a.db, `SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'ClientWrite'`)
			if t.must(err); stuck == want {
				break
			} else if time.Now().After(deadline) {
				t.Fatalf("%d connections wait for their client, want %d", stuck, want)
			}
		}
	}
}
