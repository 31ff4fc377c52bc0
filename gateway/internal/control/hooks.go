package control

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/security"
)

// Hooks serves the routes by which other programs wake an agent.
type Hooks struct {
	*API
	Config func() *configs.Config

	mu      sync.Mutex
	limiter *rate.Limiter
}

type hookAnswer struct {
	OK    bool   `json:"ok"`
	RunID string `json:"runId,omitempty"`
	Mode  string `json:"mode,omitempty"`
	Error string `json:"error,omitempty"`
}

type wakeBody struct {
	Text           string `json:"text"`
	Mode           string `json:"mode"`
	AgentID        string `json:"agentId"`
	IdempotencyKey string `json:"idempotencyKey"`
}

type agentBody struct {
	Message        string `json:"message"`
	Name           string `json:"name"`
	AgentID        string `json:"agentId"`
	SessionKey     string `json:"sessionKey"`
	WakeMode       string `json:"wakeMode"`
	Deliver        *bool  `json:"deliver"`
	Channel        string `json:"channel"`
	To             string `json:"to"`
	AccountID      string `json:"accountId"`
	Model          string `json:"model"`
	Thinking       string `json:"thinking"`
	TimeoutSeconds uint32 `json:"timeoutSeconds"`
	IdempotencyKey string `json:"idempotencyKey"`
}

// Wake gives a text to an agent's main session.
func (h *Hooks) Wake(w http.ResponseWriter, r *http.Request) {
	var body wakeBody
	if !h.read(w, r, &body) {
		return
	}
	mode := cmp.Or(body.Mode, "now")
	if mode != "now" && mode != "next-heartbeat" {
		reply.JSON(w, http.StatusBadRequest, hookAnswer{Error: "mode is now or next-heartbeat"})
		return
	}
	h.start(w, r, mode, agents.Hook{
		Key: body.IdempotencyKey, Name: "wake", Text: body.Text, Session: agents.SessionRef{Key: "main", Agent: body.AgentID}, Later: mode != "now", Deliver: &agents.Target{},
	})
}

// Agent starts a run in a session of the hook's own.
func (h *Hooks) Agent(w http.ResponseWriter, r *http.Request) {
	var body agentBody
	if !h.read(w, r, &body) {
		return
	}
	if body.SessionKey != "" && !h.Config().Hooks.AllowRequestSessionKey {
		reply.JSON(w, http.StatusBadRequest, hookAnswer{Error: "a sessionKey needs hooks.allowRequestSessionKey"})
		return
	}
	hook := agents.Hook{
		Key: body.IdempotencyKey, Name: body.Name, Text: body.Message, Session: agents.SessionRef{Key: body.SessionKey, Agent: body.AgentID},
		RunOptions: agents.RunOptions{Model: body.Model, Thinking: body.Thinking, Timeout: time.Duration(min(int(body.TimeoutSeconds), h.Config().Agents.Defaults.TimeoutSeconds)) * time.Second},
	}
	if body.Deliver == nil || *body.Deliver {
		hook.Deliver = &agents.Target{Channel: body.Channel, AccountID: body.AccountID, To: body.To}
	}
	h.start(w, r, "", hook)
}

func (h *Hooks) start(w http.ResponseWriter, r *http.Request, mode string, hook agents.Hook) {
	hook.Key = cmp.Or(r.Header.Get("Idempotency-Key"), hook.Key)
	runID, err := h.Agents.Hook(r.Context(), hook)
	switch {
	case err == nil:
		reply.JSON(w, http.StatusOK, hookAnswer{OK: true, RunID: runID, Mode: mode})
	case errors.Is(err, agents.ErrConflict):
		reply.JSON(w, http.StatusConflict, hookAnswer{Error: err.Error()})
	default:
		reply.JSON(w, h.statusOf(r, err), hookAnswer{Error: err.Error()})
	}
}

// read has answered the client if it reports false. A token in the address would end up in logs, so none is taken there.
func (h *Hooks) read(w http.ResponseWriter, r *http.Request, into any) bool {
	settings := h.Config().Hooks
	scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		bearer = r.Header.Get("X-OpenClaw-Token")
	}
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(bearer))), sha256.Sum256([]byte(settings.Token))
	var status int
	var err error
	switch {
	case !settings.Enabled:
		status, err = http.StatusNotFound, errors.New("hooks are off; set hooks.enabled and hooks.token")
	case subtle.ConstantTimeCompare(given[:], wanted[:]) != 1:
		status, err = http.StatusUnauthorized, errors.New("the hooks' token is missing or wrong")
		h.Guard.Refused(h.Guard.Claim(r), "HOOK_TOKEN_MISMATCH", err.Error())
	case !h.withinRate(settings.PerMinute):
		w.Header().Set("Retry-After", "60")
		status, err = http.StatusTooManyRequests, errors.New("there were more calls than hooks.perMinute allows")
	default:
		if denial := h.Guard.Count(security.Principal{User: "hooks:"}, r); denial != nil {
			status, err = denial.Status, denial
		} else {
			status, err = readLimited(w, r, into, settings.MaxBodyBytes)
		}
	}
	if err != nil {
		reply.JSON(w, status, hookAnswer{Error: err.Error()})
	}
	return err == nil
}

func (h *Hooks) withinRate(perMinute int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.limiter == nil || h.limiter.Burst() != perMinute {
		h.limiter = rate.NewLimiter(rate.Every(time.Minute/time.Duration(perMinute)), perMinute)
	}
	return h.limiter.Allow()
}
