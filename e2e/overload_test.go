package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestOverload(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){"flood": aFloodIsRefusedWhileAnotherPersonIsServed, "chat": aChatThatIsFarBehindTakesNoMore})
}

func (a httpAnswer) isBusy(parts ...string) {
	a.t.Helper()
	if a.is(http.StatusServiceUnavailable, parts...).header.Get("Retry-After") == "" {
		a.t.Errorf("there is no Retry-After with %s", a.body)
	}
}

func isBusy(err error, with string) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal.Code == protocol.CodeUnavailable && refusal.Retryable && refusal.RetryAfterMs > 0 && strings.Contains(refusal.Message, with)
}

func aFloodIsRefusedWhileAnotherPersonIsServed(t *testing.T) {
	const messages, requests, onAConnection = 2048, 8192, 512
	opts := scripted(func(r fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "ok", Hang: lastSaid(r) == "flood"}
	})
	opts.Config = fmt.Sprintf(`security: {apiKeys: [{key: %s, user: ann}, {key: %s, user: bob}]}
agents: {defaults: {maxConcurrent: 8}}
messages: {queue: {mode: followup, cap: 200}}`, keyNamed("ann"), keyNamed("bob"))
	g := rig.Start(t, opts)
	ann, bob := g.Connect(keyNamed("ann")), g.Connect(keyNamed("bob"))
	post := func(user, path, body string) httpAnswer {
		return httpCall(t, g.HTTP(path), body, "Authorization", "Bearer "+keyNamed(user))
	}
	bobIsServed := func() {
		t.Helper()
		wantIn(t, bob.Ask("main", "hello"), "ok")
		post("bob", completionsPath, completionOf("hello", "")).is(http.StatusOK)
	}

	send := func(session, n int) error {
		return ann.Try("chat.send", protocol.ChatSend{SessionKey: fmt.Sprint(session), Message: "flood", IdempotencyKey: fmt.Sprint(session, "-", n)}, nil)
	}
	var flood sync.WaitGroup
	for session := range 16 {
		flood.Go(func() {
			for n := range messages / 16 {
				if err := send(session, n); err != nil {
					t.Errorf("within her share: %v", err)
					return
				}
			}
		})
	}
	flood.Wait()
	if err := send(16, 0); !isBusy(err, "of your messages") {
		t.Errorf("past her share of messages: %v", err)
	}
	post("ann", completionsPath, completionOf("flood", "")).isBusy("of your messages")
	bobIsServed()

	ctx, ebb := context.WithCancel(t.Context())
	var refused atomic.Int64
	for range requests/onAConnection + 1 {
		c := g.Connect(keyNamed("ann"))
		for range onAConnection {
			flood.Go(func() {
				if isBusy(c.Call(ctx, "agent.wait", protocol.AgentWait{RunID: "0-0", TimeoutMs: new(int64(600_000))}, nil), "its requests") {
					refused.Add(1)
				}
			})
		}
		context.AfterFunc(ctx, c.Close)
	}
	rig.Eventually(t, "the waits past her share are refused", func() bool { return refused.Load() >= onAConnection })
	for _, path := range []string{completionsPath, "/tools/invoke", "/v1/evaluate"} {
		post("ann", path, "{}").isBusy("its requests")
	}
	bobIsServed()
	ebb()
	flood.Wait()
	rig.Eventually(t, "she is served again", func() bool { return post("ann", "/v1/evaluate", "{}").status == http.StatusOK })
	g.Kill()
}

func aChatThatIsFarBehindTakesNoMore(t *testing.T) {
	b := telegramBot(t, botOptions{})
	// No lane is woken for these, so they stay.
	tamper(t, b.g, `INSERT INTO inbox (key, seq, account, lane, received_at, body) WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
		SELECT 'k' || i, i, 'telegram:default', 'direct:`+b.guest+":"+b.guest+`', 1, '' FROM n`)
	b.say(b.guest, "one more")
	b.say(b.guest, "one more")
	b.say(b.owner, "work")
	b.await(b.owner, "re work")
	b.await(b.guest, "too far behind")
	if told := b.Texts(b.guest); len(told) != 1 || timesHeard(b.g, "one more") > 0 {
		t.Errorf("the guest was told %q", told)
	}
}
