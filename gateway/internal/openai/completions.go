package openai

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/intake"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/security"
)

const (
	maxBodyBytes = 25 << 20
	bodyTimeout  = time.Minute
	abortTimeout = 5 * time.Second
)

// completion is a whole answer, or a chunk of a streamed one.
type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int     `json:"index"`
	Message      *said   `json:"message,omitempty"`
	Delta        *said   `json:"delta,omitempty"`
	FinishReason *string `json:"finish_reason"`
}

type said struct {
	Role    string `json:"role,omitempty"`
	Content string `json:"content"`
}

type usage struct {
	PromptTokens        int64 `json:"prompt_tokens"`
	CompletionTokens    int64 `json:"completion_tokens"`
	TotalTokens         int64 `json:"total_tokens"`
	PromptTokensDetails struct {
		CachedTokens int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func usageOf(u agents.Usage) *usage {
	shaped := &usage{PromptTokens: u.Tokens() - u.Output, CompletionTokens: u.Output, TotalTokens: u.Tokens()}
	shaped.PromptTokensDetails.CachedTokens = u.CacheRead
	return shaped
}

func finishReason(o agents.Outcome) *string {
	switch o.Reason {
	case "length":
		return new("length")
	case "refusal":
		return new("content_filter")
	}
	return new("stop")
}

// Completions serves one run for each request, streamed or not.
func (a *API) Completions() http.Handler {
	return a.guarded(func(w http.ResponseWriter, r *http.Request, who security.Principal) {
		req, status, err := readRequest(w, r)
		var m agents.Message
		if err == nil {
			m, err = req.message(a.Config(), r.Header)
		}
		if err != nil {
			reply.Error(w, status, "", err.Error())
			return
		}
		m.Sender = who
		head := completion{ID: "chatcmpl-" + m.RunID, Object: "chat.completion", Created: time.Now().Unix(), Model: req.Model}
		if req.Stream {
			a.stream(w, r, m, head, req.StreamOptions.IncludeUsage)
			return
		}
		outcome, err := a.run(r, m)
		if status, problem := trouble(outcome, err); problem != nil {
			refuse(w, status, *problem, err == nil)
			return
		}
		head.Choices = []choice{{Message: &said{Role: "assistant", Content: outcome.Text}, FinishReason: finishReason(outcome)}}
		head.Usage = usageOf(outcome.Usage)
		reply.JSON(w, http.StatusOK, head)
	})
}

// readRequest also returns the status for whatever is wrong with the request.
func readRequest(w http.ResponseWriter, r *http.Request) (request, int, error) {
	var req request
	tooLarge := fmt.Errorf("the request is larger than %d MiB", maxBodyBytes>>20)
	if r.ContentLength > maxBodyBytes {
		return req, http.StatusRequestEntityTooLarge, tooLarge
	}
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return req, http.StatusRequestEntityTooLarge, tooLarge
	}
	if denial, ok := errors.AsType[*access.Denial](err); ok {
		return req, denial.Status, denial
	}
	if err == nil {
		_ = control.SetReadDeadline(time.Time{})
		// A body often comes straight from a file, which may start with a byte order mark.
		err = intake.Decode(bytes.TrimPrefix(body, []byte("\uFEFF")), &req)
	}
	if err != nil {
		err = fmt.Errorf("the request cannot be read: %w", err)
	}
	return req, http.StatusBadRequest, err
}

// run submits a message and waits for its outcome. When the client leaves, the
// run is stopped, unless an Idempotency-Key lets the client come back for it.
func (a *API) run(r *http.Request, m agents.Message) (agents.Outcome, error) {
	ctx := r.Context()
	if err := a.Agents.Submit(ctx, m, func(agents.Receipt) {}); err != nil {
		return agents.Outcome{}, err
	}
	outcome, err := a.Agents.WaitAll(ctx, m.Sender, m.RunID)
	if ctx.Err() != nil && r.Header.Get("Idempotency-Key") == "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTimeout)
		defer cancel()
		_, _ = a.Agents.Abort(ctx, m.Sender, m.Session, m.RunID)
	}
	return outcome, err
}

// trouble returns the error that a client gets in place of an answer, if any.
func trouble(o agents.Outcome, err error) (int, *reply.Problem) {
	status, code, message := http.StatusBadGateway, o.Reason, o.Error
	if err != nil {
		message = err.Error()
	}
	switch {
	case errors.Is(err, agents.ErrInvalid), errors.Is(err, agents.ErrNotFound), o.Reason == "context_length":
		status = http.StatusBadRequest
	case errors.Is(err, agents.ErrForbidden):
		status = http.StatusForbidden
	case errors.Is(err, agents.ErrConflict), o.Status == agents.StatusAborted:
		status = http.StatusConflict
	case err != nil, o.Reason == "no_model":
		status = http.StatusServiceUnavailable
	case o.Status == agents.StatusOK:
		return http.StatusOK, nil
	case o.Reason == "budget", o.Reason == "rate_limit":
		status = http.StatusTooManyRequests
	case o.Reason == "timeout":
		status = http.StatusGatewayTimeout
	}
	return status, new(reply.ProblemOf(status, code, message))
}

func refuse(w http.ResponseWriter, status int, problem reply.Problem, ran bool) {
	if ran {
		// OpenAI's SDKs would send the request again, and the tools would run twice.
		w.Header().Set("X-Should-Retry", "false")
		if status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "60")
		}
	}
	reply.JSON(w, status, problem)
}
