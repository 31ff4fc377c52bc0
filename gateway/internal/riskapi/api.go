// Package riskapi offers the policy engine to other programs, in Risk Guard's formats.
package riskapi

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/intake"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools"
)

const (
	maxBodyBytes = 1 << 20
	bodyTimeout  = time.Minute
)

// API holds what the routes work with.
type API struct {
	Config *configs.Live
	// Edit says where the config's files are.
	Edit      configs.Options
	DB        *store.DB
	Door      *tools.Door
	Consult   tools.Consult
	Approvals *approvals.Desk
	Audit     *audit.Trail
	Guard     *access.Guard
	Log       *slog.Logger

	debugging sync.Mutex
}

// problem is an error that the client is to be told.
type problem struct {
	status  int
	Code    string `json:"error"`
	Message string `json:"message,omitempty"`
}

func (p *problem) Error() string { return p.Message }

func invalid(format string, args ...any) error {
	return &problem{http.StatusBadRequest, "invalid_request", fmt.Sprintf(format, args...)}
}

func forbidden(message string) error { return &problem{http.StatusForbidden, "forbidden", message} }

func busy(cause error) *problem {
	return &problem{http.StatusServiceUnavailable, "busy", cause.Error()}
}

// route returns the body of its response.
type route func(r *http.Request, who security.Principal) (any, error)

// Register adds the routes that need a key.
func (a *API) Register(mux *http.ServeMux) {
	for pattern, serve := range map[string]route{
		"POST /v1/evaluate": a.evaluate, "POST /v1/confirm": a.confirm, "GET /v1/approvals": a.listApprovals,
		"GET /v1/policy": ownerOnly(a.policy), "POST /v1/policy": ownerOnly(a.setPolicy), "GET /v1/audit": ownerOnly(a.listDecisions),
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			who, denial := a.Guard.Admit(a.Guard.Claim(r))
			if denial == nil {
				a.answer(w, r, who, serve)
				return
			}
			if w.Header().Set("WWW-Authenticate", "Bearer"); denial.RetryAfter > 0 {
				w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(denial.RetryAfter.Seconds()))))
			}
			reply.JSON(w, denial.Status, problem{Code: "unauthorized", Message: denial.Message})
		})
	}
}

func ownerOnly(serve route) route {
	return func(r *http.Request, who security.Principal) (any, error) {
		if who.Space() != "" {
			return nil, forbidden("this takes an owner's key that is tied to no bot")
		}
		return serve(r, who)
	}
}

// keyless is whoever calls the listener. No key's user can have this name.
func keyless() security.Principal { return security.Principal{User: "risk-guard:loopback"} }

// Keyless returns the handler of the loopback listener.
func (a *API) Keyless() http.Handler {
	routes := map[string]route{
		"POST /v1/evaluate": a.evaluate, "POST /v1/confirm": a.confirm,
		"GET /health": func(*http.Request, security.Principal) (any, error) { return done{OK: true}, nil },
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serve := routes[r.Method+" "+r.URL.Path]
		switch {
		case !a.Config.Current().Security.Risk.Listener.Enabled:
			reply.JSON(w, http.StatusForbidden, problem{Code: "forbidden", Message: "security.risk.listener.enabled is false"})
		case !access.FromLocalProgram(r):
			reply.JSON(w, http.StatusForbidden, problem{Code: "forbidden", Message: "this port serves only programs on this machine: no web page, and no proxy"})
		case serve == nil:
			reply.JSON(w, http.StatusNotFound, problem{Code: "not_found"})
		default:
			a.answer(w, new(*r), keyless(), serve)
		}
	})
}

type done struct {
	OK     bool                `json:"ok"`
	Record *approval           `json:"record,omitempty"`
	Policy *configs.RiskPolicy `json:"policy,omitempty"`
}

func (a *API) answer(w http.ResponseWriter, r *http.Request, who security.Principal, serve route) {
	if denial := a.Guard.Count(who, r); denial != nil {
		reply.JSON(w, denial.Status, busy(denial))
		return
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	var body any
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = &problem{http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the request is larger than %d MiB", maxBodyBytes>>20)}
	} else if denial, ok := errors.AsType[*access.Denial](err); ok {
		err = busy(denial)
	} else if err != nil {
		err = invalid("the request cannot be read: %v", err)
	} else {
		_ = control.SetReadDeadline(time.Time{})
		r.Body = io.NopCloser(bytes.NewReader(bytes.TrimPrefix(text, []byte("\uFEFF"))))
		body, err = serve(r, who)
	}
	if err == nil {
		reply.JSON(w, http.StatusOK, body)
		return
	}
	p, ok := errors.AsType[*problem](err)
	switch {
	case errors.Is(err, approvals.ErrForbidden):
		p = &problem{http.StatusForbidden, "forbidden", err.Error()}
	case errors.Is(err, store.ErrFull):
		p = busy(errors.New("the gateway is busy, and too many of your calls wait for a confirmation; try again when some have one"))
	case !ok:
		if r.Context().Err() == nil {
			a.Log.Error("a request failed", "route", r.URL.Path, "error", err)
		}
		p = &problem{http.StatusServiceUnavailable, "unavailable", "the request could not be served; the gateway's log says why"}
	}
	reply.JSON(w, p.status, p)
}

// decode reads a JSON object, and returns its text. No body counts as an empty object.
func decode(r *http.Request, into any) ([]byte, error) {
	text, _ := io.ReadAll(r.Body) // It is in memory.
	if text = bytes.TrimSpace(text); len(text) == 0 {
		text = []byte("{}")
	}
	if err := intake.Decode(text, into); err != nil {
		return nil, invalid("the request cannot be read: %v", err)
	}
	if text[0] != '{' {
		return nil, invalid("the request must be a JSON object")
	}
	return text, nil
}

// listQuery reads the limit, and a filter that is empty or one of some values.
func listQuery(r *http.Request, key string, values ...string) (filter string, limit int, err error) {
	const most = 1000
	query, limit := r.URL.Query(), 100
	if text := query.Get("limit"); text != "" {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 {
			return "", 0, invalid("limit is a whole number from 1; at most %d are listed", most)
		}
	}
	for _, value := range append(values, "") {
		if strings.EqualFold(query.Get(key), value) {
			return value, min(limit, most), nil
		}
	}
	return "", 0, invalid("%s is one of %s", key, strings.Join(values, ", "))
}

type list[T any] struct {
	Items []T `json:"items"`
}
