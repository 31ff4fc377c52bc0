// Package control serves the HTTP routes that call a tool, wake an agent or set a workspace's permission mode.
package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/docker/go-units"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/intake"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/security"
)

const (
	maxBodyBytes = 2 << 20
	bodyTimeout  = time.Minute
)

// API holds what the routes work with.
type API struct {
	Agents *agents.Service
	Guard  *access.Guard
	Log    *slog.Logger
}

// admit has answered the client if it reports false.
func (a *API) admit(w http.ResponseWriter, r *http.Request) (security.Principal, bool) {
	who, denial := a.Guard.AdmitRequest(r)
	if denial != nil {
		reply.Deny(w, denial)
	}
	return who, denial == nil
}

// readBody refuses unknown fields, as a misspelt one would be obeyed in no way.
// An error comes with its status.
func readBody(w http.ResponseWriter, r *http.Request, into any) (int, error) {
	return readLimited(w, r, into, maxBodyBytes)
}

func readLimited(w http.ResponseWriter, r *http.Request, into any, limit int) (int, error) {
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request is larger than %s", units.BytesSize(float64(limit)))
	}
	if denial, ok := errors.AsType[*access.Denial](err); ok {
		return denial.Status, denial
	}
	var whole json.RawMessage
	if err == nil {
		_ = control.SetReadDeadline(time.Time{})
		err = intake.Decode(bytes.TrimPrefix(body, []byte("\uFEFF")), &whole)
	}
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(whole))
		decoder.DisallowUnknownFields()
		err = intake.Explain(decoder.Decode(into))
	}
	if err != nil {
		return http.StatusBadRequest, fmt.Errorf("the request cannot be read: %w", err)
	}
	return http.StatusOK, nil
}

func (a *API) statusOf(r *http.Request, err error) int {
	switch {
	case errors.Is(err, agents.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, agents.ErrForbidden):
		return http.StatusForbidden
	case errors.Is(err, agents.ErrNotFound):
		return http.StatusNotFound
	case !errors.Is(err, agents.ErrBusy) && r.Context().Err() == nil:
		a.Log.Error("a request failed", "route", r.Pattern, "error", err)
	}
	return http.StatusServiceUnavailable
}
