package store

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"
)

// question is a call to the other replicas. Each sends its answer to the Reply topic of From.
type question[Q any] struct {
	From  int32  `json:"from"`
	Reply string `json:"reply"`
	Body  Q      `json:"body"`
}

// Ask returns the answers of the other replicas that serve, or those that came before ctx ended.
func Ask[A, Q any](ctx context.Context, db *DB, topic string, body Q) (answers []A) {
	if db.replica == nil {
		return nil
	}
	r, peers := db.replica, db.replica.peers()
	q := question[Q]{r.id, fmt.Sprint("reply ", r.calls.Add(1)), body}
	text, err := json.Marshal(q)
	if err != nil || len(peers) == 0 {
		return nil
	}
	replies := make(chan string, len(peers))
	defer db.Listen(q.Reply, func(payload string) { replies <- payload })()
	for _, peer := range peers {
		r.send(peer, topic, string(text))
	}
	for range peers {
		select {
		case reply := <-replies:
			if answer := new(A); json.Unmarshal([]byte(reply), answer) == nil {
				answers = append(answers, *answer)
			}
		case <-ctx.Done():
			return answers
		case <-r.life.Done():
			return answers
		}
	}
	return answers
}

// ReloadTopic asks a replica to read the config again.
const ReloadTopic = "reload"

// ReloadPeers returns once the other replicas have read the config again. One that is frozen gets a second.
func (db *DB) ReloadPeers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	Ask[bool](ctx, db, ReloadTopic, struct{}{})
}

// Answer serves the other replicas' questions on a topic, each on its own goroutine, until stop has returned.
func Answer[A, Q any](db *DB, topic string, answer func(context.Context, Q) A) (stop func()) {
	if db.replica == nil {
		return func() {}
	}
	return db.Handle(topic, func(ctx context.Context, payload string) {
		var q question[Q]
		if json.Unmarshal([]byte(payload), &q) == nil {
			text, _ := json.Marshal(answer(ctx, q.Body)) // The asker passes over what it cannot read.
			db.replica.send(q.From, q.Reply, string(text))
		}
	})
}

// Handle is Listen for a listener that blocks, and needs no order. stop ends its calls' context, and waits for them.
func (db *DB) Handle(topic string, handle func(ctx context.Context, payload string)) (stop func()) {
	return db.handleInTwo(topic, func(ctx context.Context, payload string) func() { return func() { handle(ctx, payload) } })
}

// handleInTwo calls begin in the order of the signals, and what that returns on its own goroutine.
func (db *DB) handleInTwo(topic string, begin func(ctx context.Context, payload string) (rest func())) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var mu sync.Mutex
	var calls sync.WaitGroup
	deafen := db.Listen(topic, func(payload string) {
		mu.Lock()
		defer mu.Unlock()
		if ctx.Err() == nil {
			calls.Go(begin(ctx, payload))
		}
	})
	return func() {
		deafen()
		mu.Lock()
		cancel()
		mu.Unlock()
		calls.Wait()
	}
}
