// Package chats connects agents to chat services. What comes in is stored before it is
// acknowledged, and what goes out is stored with the run that said it.
package chats

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/channel"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
)

// Parts are what a Hub works with.
type Parts struct {
	Config    func() *configs.Config
	DB        *store.DB
	Agents    *agents.Service
	Approvals *approvals.Desk
	Audit     *audit.Trail
	// Open returns an account's adapter, and starts nothing.
	Open func(configs.ChannelAccount, *slog.Logger) channel.Channel
	Log  *slog.Logger
}

// Hub runs the accounts that the config has.
type Hub struct {
	Parts
	// changing lets one Sync, Deafen or Close run at a time, and guards deaf and unwatch.
	changing sync.Mutex
	deaf     bool
	unwatch  []func()
	errands  *lanes[struct{}]
	webhooks *lanes[int]

	synced         atomic.Bool
	callsWebhooks  atomic.Bool
	forwards       atomic.Int32
	forwardedBytes atomic.Int64

	mu       sync.RWMutex
	accounts map[string]*account
}

// everyone is the principal that sees every event.
func everyone() security.Principal { return security.Principal{Owner: true} }

// New returns a Hub that connects nothing until Sync, and which the caller must Close.
func New(parts Parts) *Hub { return &Hub{Parts: parts, accounts: map[string]*account{}} }

// Sync connects the config's accounts, and drops the others. One whose connection's settings are unchanged stays connected.
func (h *Hub) Sync() {
	h.changing.Lock()
	defer h.changing.Unlock()
	wanted := h.Config().Accounts()
	if h.deaf {
		return
	}
	if h.errands == nil {
		h.watch()
	}
	h.synced.Store(true)
	for _, a := range h.all() {
		if !slices.ContainsFunc(wanted, func(s configs.ChannelAccount) bool { return connectionOf(s) == connectionOf(a.initial) }) {
			h.drop(a)
		}
	}
	h.startMissing(wanted)
	h.errands.wake(catchUp, nil)
}

func (h *Hub) drop(a *account) {
	h.mu.Lock()
	delete(h.accounts, a.name)
	h.mu.Unlock()
	a.close()
}

func (h *Hub) account(name string) *account {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.accounts[name]
}

func (h *Hub) all() []*account {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.SortedFunc(maps.Values(h.accounts), func(a, b *account) int { return strings.Compare(a.name, b.name) })
}

func (h *Hub) watch() {
	h.errands, h.webhooks = newLanes(context.Background(), h.runErrand), newLanes(context.Background(), h.callNext)
	mailFor := func(wake func(a *account, lane string)) func(string) {
		return func(payload string) {
			name, lane, _ := strings.Cut(payload, "\n")
			if a := h.account(name); a != nil {
				wake(a, lane)
			} else if name == agents.WebhookAccount {
				h.webhooks.wake(lane, nil)
			}
		}
	}
	h.unwatch = []func(){
		h.DB.Listen(string(store.Inbox), mailFor(func(a *account, lane string) { a.inbox.wake(lane, nil) })),
		h.DB.Listen(string(store.Outbox), mailFor(func(a *account, lane string) { a.outbox.wake(lane, nil) })),
		h.Approvals.Watch(func(r approvals.Request) {
			if r.Chat.Account != "" || r.Unattended {
				h.errands.wake(showApproval+r.ID, nil)
			}
		}),
		h.Agents.Watch(everyone(), func(e agents.Event) {
			if e.Kind == agents.NoticeRaised {
				h.errands.wake(tellOwners+e.Text, nil)
			} else if e.Reply != nil {
				if a := h.account(agents.LaneOf(e.Reply.To).Account); a != nil {
					a.follow(e)
				}
			}
		}),
	}
	h.unwatch = append(h.unwatch, h.hearPeers()...)
}

// Webhook returns the handler of a path that an account has, or nil.
func (h *Hub) Webhook(path string) http.Handler {
	if a := h.hookedAt(path); a != nil {
		return a
	}
	if h.DB.Shared() && slices.ContainsFunc(h.Config().Accounts(), func(s configs.ChannelAccount) bool { return s.WebhookPath == path && s.Unusable == "" }) {
		return http.HandlerFunc(h.forward)
	}
	return nil
}

func (h *Hub) hookedAt(path string) *account {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, a := range h.accounts {
		if a.initial.WebhookPath == path && a.initial.Unusable == "" {
			return a
		}
	}
	return nil
}

// Deafen takes no more messages, so that none meets agents that are shutting down. Answers still go out.
func (h *Hub) Deafen() {
	h.changing.Lock()
	defer h.changing.Unlock()
	h.deaf = true
	for _, a := range h.all() {
		a.deafen()
	}
}

// Close lets the requests under way end. What is still to be sent goes at the next start.
func (h *Hub) Close() {
	h.Deafen()
	h.changing.Lock()
	defer h.changing.Unlock()
	for _, stop := range h.unwatch {
		stop()
	}
	if h.errands != nil {
		h.errands.close()
		h.webhooks.close()
	}
	var closing sync.WaitGroup
	for _, a := range h.all() {
		closing.Go(func() { h.drop(a) })
	}
	closing.Wait()
}
