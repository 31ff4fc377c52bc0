package chats

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

// Each account is connected by the replica that claims it, and the calls to jobs' webhooks are made by one.

const (
	reportsTopic = "accounts"
	hooksTopic   = "chat webhook"
	// peerPatience ends before Feishu stops waiting for the answer to an event.
	peerPatience = 2 * time.Second
	// maxForwards bounds the requests, from anyone, that are on their way to another replica.
	maxForwards = 32
	// maxForwardedBytes bounds their bodies together. Those are not yet known to be the service's, and every commit waits behind them.
	maxForwardedBytes = 1 << 20
)

func (h *Hub) hearPeers() []func() {
	return []func(){
		store.Answer(h.DB, reportsTopic, func(context.Context, struct{}) []report { return h.reportsHere() }),
		store.Answer(h.DB, hooksTopic, h.answerForwarded),
		h.DB.Listen(store.PulseTopic, func(string) { h.errands.wake(takeOver, nil) }),
	}
}

// claim reports whether this replica is to do a job. If the database cannot say, it asks again at the next pulse.
func (h *Hub) claim(name string) bool {
	claimed, err := h.DB.Claim(context.Background(), "account "+name)
	if err != nil {
		h.Log.Warn("it is unknown whether another replica has an account", "account", name, "error", err)
	}
	return claimed
}

// takeOver starts what no replica has.
func (h *Hub) takeOver() {
	// Close holds the lock while it waits for this.
	if !h.changing.TryLock() {
		return
	}
	defer h.changing.Unlock()
	if !h.deaf {
		h.startMissing(h.Config().Accounts())
	}
}

func (h *Hub) startMissing(wanted []configs.ChannelAccount) {
	for _, settings := range wanted {
		if h.account(settings.Name()) == nil && h.claim(settings.Name()) {
			a := newAccount(h, settings)
			h.mu.Lock()
			h.accounts[a.name] = a
			h.mu.Unlock()
			a.start()
		}
	}
	if !h.callsWebhooks.Load() && h.claim(agents.WebhookAccount) {
		h.callsWebhooks.Store(true)
		h.errands.wake(catchUp, nil)
	}
}

// forwarded is a chat service's request, or the answer to it.
type forwarded struct {
	Target  string      `json:"target,omitempty"`
	Status  int         `json:"status,omitempty"`
	Headers http.Header `json:"headers"`
	Body    []byte      `json:"body"`
}

func (f *forwarded) Header() http.Header    { return f.Headers }
func (f *forwarded) WriteHeader(status int) { f.Status = status }

func (f *forwarded) Write(p []byte) (int, error) {
	f.Body = append(f.Body, p...)
	return len(p), nil
}

// forward serves a webhook whose account another replica has.
func (h *Hub) forward(w http.ResponseWriter, r *http.Request) {
	const crowded = "too much is on its way to the replica that has the account"
	refuse := func(why string) {
		w.Header().Set("Retry-After", "1")
		http.Error(w, why, http.StatusServiceUnavailable)
	}
	defer h.forwards.Add(-1)
	if h.forwards.Add(1) > maxForwards {
		refuse(crowded)
		return
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(5 * peerPatience)) // Otherwise the server's own limits apply.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxForwardedBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer h.forwardedBytes.Add(-int64(len(body)))
	if h.forwardedBytes.Add(int64(len(body))) > maxForwardedBytes {
		refuse(crowded)
		return
	}
	// The bytes stay on their way if the sender leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), peerPatience)
	defer cancel()
	answers := store.Ask[forwarded](ctx, h.DB, hooksTopic, forwarded{Target: r.URL.RequestURI(), Headers: r.Header, Body: body})
	i := slices.IndexFunc(answers, func(a forwarded) bool { return a.Status != 0 })
	if i < 0 {
		refuse("the replica that has the account is busy or gone")
		return
	}
	maps.Copy(w.Header(), answers[i].Headers)
	w.WriteHeader(answers[i].Status)
	_, _ = w.Write(answers[i].Body) // The service may have left.
}

func (h *Hub) answerForwarded(ctx context.Context, asked forwarded) forwarded {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, asked.Target, bytes.NewReader(asked.Body))
	if err != nil {
		return forwarded{}
	}
	a := h.hookedAt(r.URL.Path)
	if a == nil {
		return forwarded{}
	}
	answer := forwarded{Status: http.StatusOK, Headers: http.Header{}}
	r.Header = asked.Headers
	a.ServeHTTP(&answer, r)
	return answer
}
