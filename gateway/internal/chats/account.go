package chats

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/channel"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/words"
	"github.com/crewgate/crewgate/security"
)

const (
	// keptFor is how long a redelivery is recognised. Feishu's last comes after 6 hours, and Telegram's after 24.
	keptFor = 7 * 24 * time.Hour
	// steady is how long a connection must last for its end to count as a first failure.
	steady  = time.Minute
	maxHook = 4 << 20
)

// connection holds the settings whose change takes a new one.
type connection struct {
	name, unusable                              string
	botToken, appToken, token, appID, appSecret string
	domain, apiRoot, proxy, replyToMode         string
	verificationToken, encryptKey               string
	webhookURL, webhookSecret, webhookPath      string
	timeout                                     int
}

func connectionOf(s configs.ChannelAccount) connection {
	return connection{
		s.Name(), s.Unusable, s.BotToken, s.AppToken, s.Token, s.AppID, s.AppSecret, s.Domain, s.APIRoot, s.Proxy, s.ReplyToMode,
		s.VerificationToken, s.EncryptKey, s.WebhookURL, s.WebhookSecret, s.WebhookPath, s.TimeoutSeconds,
	}
}

func (c connection) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", c)))
}

// account is one bot: its connection, and the lanes of its chats. It is its adapter's Sink.
type account struct {
	*Hub
	name    string
	initial configs.ChannelAccount
	log     *slog.Logger
	service channel.Channel
	limits  channel.Limits

	// identified is closed once the service has taken the credentials, which no lane works before.
	identified chan struct{}
	// life ends when the account is closed or refused, and hearing when it is deafened too.
	life, hearing       context.Context
	end, stopHearing    context.CancelFunc
	connecting, tidying sync.WaitGroup
	inbox               *lanes[struct{}]
	outbox              *lanes[chatState]
	webhook             atomic.Pointer[http.Handler]

	pace *rate.Limiter
	// heldUntil is when the service lets the whole account go on, in Unix nanoseconds.
	heldUntil atomic.Int64
	senders   *senders
	health    health
}

func newAccount(h *Hub, settings configs.ChannelAccount) *account {
	a := &account{Hub: h, name: settings.Name(), initial: settings, log: h.Log.With("account", settings.Name()), identified: make(chan struct{}), senders: newSenders()}
	a.service = h.Open(settings, a.log)
	a.limits = a.service.Limits()
	a.pace = rate.NewLimiter(rate.Limit(a.limits.PerSecond), 1)
	a.life, a.end = context.WithCancel(context.Background())
	a.hearing, a.stopHearing = context.WithCancel(a.life)
	a.inbox, a.outbox = newLanes(a.hearing, a.takeNext), newLanes(a.life, a.sayNext)
	return a
}

// settings returns the account's as they are now.
func (a *account) settings() configs.ChannelAccount {
	if now := a.Config().Account(a.initial.Service, a.initial.ID); now.Service != "" {
		return now
	}
	return a.initial
}

func (a *account) words() words.Language { return words.Language(a.settings().Language) }

func (a *account) timeout() time.Duration {
	return time.Duration(a.initial.TimeoutSeconds) * time.Second
}

// explain returns an error's text, which may hold an address with a token in it, for people to read.
func (a *account) explain(err error) string {
	return security.MaskAll(err.Error(), a.Config().Secrets())
}

func (a *account) start() {
	if why := a.initial.Unusable; why != "" {
		a.health.set(disabled, why)
		a.end()
		return
	}
	a.health.set(connecting, "")
	a.connecting.Go(a.stayConnected)
	a.tidying.Go(a.tidy)
}

func (a *account) stayConnected() {
	for failures := 0; ; failures++ {
		began, err := time.Now(), a.listen(a.hearing)
		if a.hearing.Err() != nil || a.refused(err) {
			return
		}
		if time.Since(began) > max(steady, 3*a.timeout()) {
			failures = 0
		}
		why := a.explain(cmp.Or(err, errors.New("the service closed the connection")))
		a.health.set(unhealthy, why)
		a.log.Warn("reconnecting", "error", why)
		wait := backoff(failures)
		if e, ok := errors.AsType[*channel.Error](err); ok {
			wait = max(wait, e.Wait)
		}
		if sleep(a.hearing, wait+rand.N(wait/4)) != nil {
			return
		}
	}
}

func (a *account) listen(ctx context.Context) error {
	select {
	case <-a.identified:
	default:
		if err := a.identify(ctx); err != nil {
			return err
		}
	}
	defer a.webhook.Store(nil)
	return a.service.Listen(ctx, a)
}

func (a *account) identify(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, a.timeout())
	defer cancel()
	bot, err := a.service.Identify(ctx)
	if err != nil {
		return err
	}
	in, inErr := a.DB.OpenLanes(ctx, store.Inbox, a.name)
	out, outErr := a.DB.OpenLanes(ctx, store.Outbox, a.name)
	if err := cmp.Or(inErr, outErr); err != nil {
		return err
	}
	a.health.named(bot)
	close(a.identified)
	for _, lane := range in {
		a.inbox.wake(lane.Name, nil)
	}
	for _, lane := range out {
		a.outbox.wake(lane.Name, nil)
	}
	return nil
}

func (a *account) awaitIdentity(ctx context.Context) error {
	select {
	case <-a.identified:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// refused stops the account if the error says that its credentials are no good. Its mail waits.
func (a *account) refused(err error) bool {
	if channel.FaultOf(err) != channel.Unauthorized {
		return false
	}
	why := a.explain(err)
	a.health.set(disabled, why)
	a.end()
	a.Agents.Notify(a.life, time.Now().Format(time.DateOnly)+" refused "+a.name, a.name+" is switched off until its settings change or the gateway restarts: "+why)
	return true
}

func (a *account) tidy() {
	for sleep(a.life, time.Hour) == nil {
		before := time.Now().Add(-keptFor).UnixMilli()
		if err := a.DB.Commit(a.life, store.Inbox.Prune(before), store.Outbox.Prune(before)); err != nil && a.life.Err() == nil {
			a.log.Warn("old chat records are still stored", "error", err)
		}
	}
}

// Connected is a part of channel.Sink.
func (a *account) Connected() { a.health.set(connected, "") }

// Serve is a part of channel.Sink.
func (a *account) Serve(handler http.Handler) { a.webhook.Store(&handler) }

func (a *account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	handler := a.webhook.Load()
	if handler == nil {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the account is not connected", http.StatusServiceUnavailable)
		return
	}
	// Not every server can, and then its own limits apply.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(a.timeout()))
	http.MaxBytesHandler(*handler, maxHook).ServeHTTP(w, r)
}

func (a *account) deafen() {
	a.stopHearing()
	a.connecting.Wait()
	a.inbox.close()
}

func (a *account) close() {
	a.deafen()
	a.end()
	a.outbox.close()
	a.tidying.Wait()
}
