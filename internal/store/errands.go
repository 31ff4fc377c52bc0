package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrUnanswered says that a replica was lost after it was sent an errand, which it may have done or not.
var ErrUnanswered = errors.New("the replica is gone")

// errand is a question to one replica. Sent again as Withdrawn, it ends the work on it.
type errand[Q any] struct {
	question[Q]
	Withdrawn bool `json:"withdrawn,omitempty"`
}

// Entrust returns one replica's answer, however long that takes. When ctx ends, so does the work there.
func Entrust[A, Q any](ctx context.Context, db *DB, to int32, topic string, body Q) (answer A, err error) {
	r := db.replica
	e := errand[Q]{question: question[Q]{r.id, fmt.Sprint("reply ", r.calls.Add(1)), body}}
	text, err := json.Marshal(e)
	if err != nil {
		return answer, err
	}
	replies := make(chan string, 1)
	defer db.Listen(e.Reply, func(payload string) { replies <- payload })()
	pulse, stop := db.Await(PulseTopic)
	defer stop()
	r.send(to, topic, string(text))
	for {
		select {
		case reply := <-replies:
			err = json.Unmarshal([]byte(reply), &answer)
			return answer, err
		case <-pulse:
			if len(replies) == 0 && !slices.Contains(r.peers(), to) {
				return answer, ErrUnanswered
			}
		case <-r.life.Done():
			return answer, ErrUnanswered
		case <-ctx.Done():
			text, _ = json.Marshal(errand[*Q]{question[*Q]{From: e.From, Reply: e.Reply}, true}) // Plain data always encodes.
			r.send(to, topic, string(text))
			return answer, context.Cause(ctx)
		}
	}
}

// Undertake does what other replicas Entrust on a topic, until stop has returned.
// An errand's context ends when it is withdrawn, or the replica that sent it is gone.
func Undertake[A, Q any](db *DB, topic string, do func(context.Context, Q) A) (stop func()) {
	type id struct {
		from  int32
		reply string
	}
	var underWay sync.Map // Of id to context.CancelFunc.
	deafen := db.Listen(PulseTopic, func(string) {
		for key, cancel := range underWay.Range {
			if !slices.Contains(db.replica.peers(), key.(id).from) {
				cancel.(context.CancelFunc)()
			}
		}
	})
	stopHandling := db.handleInTwo(topic, func(ctx context.Context, payload string) func() {
		var e errand[Q]
		if json.Unmarshal([]byte(payload), &e) != nil {
			return func() {}
		}
		key := id{e.From, e.Reply}
		if e.Withdrawn {
			if cancel, ok := underWay.Load(key); ok {
				return cancel.(context.CancelFunc)
			}
			return func() {}
		}
		ctx, cancel := context.WithCancel(ctx)
		underWay.Store(key, cancel)
		return func() {
			defer cancel()
			defer underWay.Delete(key)
			text, _ := json.Marshal(do(ctx, e.Body)) // The sender reports what it cannot read.
			db.replica.send(e.From, e.Reply, string(text))
		}
	})
	return func() {
		deafen()
		stopHandling()
	}
}
