// Package access decides which HTTP requests reach the gateway, and as whom.
package access

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/audit"
)

// unguessable is the length from which a right key passes a lockout. Nobody
// finds such a key by trying, and so nobody can lock its holder out.
const unguessable = 32

// placeholder is the length below which a key may be the dummy that an SDK insists on.
const placeholder = 16

// Denial is a refused request.
type Denial struct {
	Status int
	// Code is OpenClaw's name for the cause.
	Code       string
	Message    string
	RetryAfter time.Duration
}

func (d *Denial) Error() string { return d.Message }

// Claim is who a request says it is.
type Claim struct {
	Key string
	Bot string
	// From is the client's address, as far as trusted proxies vouch for it.
	From netip.Addr
	// local says that the client is on this machine, with no proxy between.
	local bool
}

// Guard authenticates clients against the config in force, and shares the gateway between them.
type Guard struct {
	config   func() *configs.Config
	log      *slog.Logger
	failures *failures
	refusals *refusals

	connections, requests, bytes *pool
}

// NewGuard returns a guard that has seen no failures.
func NewGuard(config func() *configs.Config, trail *audit.Trail, log *slog.Logger) *Guard {
	return &Guard{
		config: config, log: log, failures: newFailures(), refusals: &refusals{trail: trail, log: log},
		connections: newPool("connections", maxConnections), requests: newPool("requests", maxRequests), bytes: newPool("memory", maxRequestBytes),
	}
}

// Close records what the guard has yet to.
func (g *Guard) Close() { g.refusals.close() }

// Claim reads the key from the key header, the Bearer token or the query, whichever comes first.
func (g *Guard) Claim(r *http.Request) Claim {
	cfg, query := g.config(), r.URL.Query()
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	from, local := clientAddress(cfg, r)
	return Claim{
		Key:  strings.TrimSpace(cmp.Or(r.Header.Get(cfg.Security.APIKeyHeader), token, query.Get("api_key"))),
		Bot:  strings.ToLower(strings.TrimSpace(cmp.Or(r.Header.Get("X-Bot-ID"), query.Get("bot_id")))),
		From: from, local: local,
	}
}

// Admit signs a client in. An address that keeps presenting wrong keys is locked out for a while.
func (g *Guard) Admit(claim Claim) (security.Principal, *Denial) {
	limit := g.config().Gateway.Auth.RateLimit
	who, denial := g.Verify(claim)
	counted := !limit.ExemptLoopback || !claim.local
	if wait := g.failures.lockedFor(claim.From); counted && wait > 0 && (denial != nil || len(claim.Key) < unguessable && claim.Key != "") {
		denial = &Denial{http.StatusTooManyRequests, "AUTH_RATE_LIMITED",
			fmt.Sprintf("unauthorized: too many wrong keys from this address; try again in %s", wait.Round(time.Second)), wait}
		g.refusals.record(claim.From, denial)
		return security.Principal{}, denial
	}
	if denial == nil {
		g.log.Debug("signed in", "user", who.User, "bot", who.Bot, "from", claim.From)
		return who, nil
	}
	// The failure counts before the record waits for the disk, or guesses sent together would all be tried.
	locked := counted && claim.Key != "" && g.failures.record(claim.From, limit)
	// The log shares the trail's bound.
	if g.refusals.record(claim.From, denial) && claim.Key != "" {
		g.log.Warn("sign-in refused", "from", claim.From, "cause", denial.Code)
		if locked {
			g.log.Warn("address locked out", "from", claim.From, "ms", limit.LockoutMs)
		}
	}
	return who, denial
}

// Refused records a sign-in that failed for something other than its key.
func (g *Guard) Refused(claim Claim, code, message string) {
	g.refusals.record(claim.From, unauthorized(code, message))
}

// Verify says whom a claim stands for now. It counts no failure, so it also
// serves to check that an open connection's key is still valid.
func (g *Guard) Verify(claim Claim) (security.Principal, *Denial) {
	cfg := g.config()
	who, known := security.Identify(cfg, claim.Key)
	switch keyless := cfg.Gateway.Auth.Mode == "none"; {
	case known:
	case keyless && claim.local && len(claim.Key) >= placeholder:
		// Withdrawing a user's key must not make its holder the owner.
		return who, unauthorized("AUTH_TOKEN_MISMATCH", "the key is not known; in keyless mode, send none")
	case keyless && claim.local:
		who = security.Principal{User: "anonymous", Owner: true}
	case keyless:
		return who, unauthorized("AUTH_TOKEN_MISSING", "keyless mode serves only this machine, with no proxy between; give this client a key")
	case claim.Key == "":
		return who, unauthorized("AUTH_TOKEN_MISSING", "no key was given; `crewgate key` prints the owner's")
	default:
		return who, unauthorized("AUTH_TOKEN_MISMATCH", "the key is not known; `crewgate key` prints the owner's")
	}
	// The key alone decides the bot. A client that names one can only be wrong.
	if claim.Bot != "" && claim.Bot != who.Bot {
		return security.Principal{}, unauthorized("UNAUTHORIZED", "bot_id mismatch: the key is not tied to that bot in security.apiKeys")
	}
	return who, nil
}

func unauthorized(code, message string) *Denial {
	return &Denial{Status: http.StatusUnauthorized, Code: code, Message: "unauthorized: " + message}
}
