// Package reply writes HTTP responses as JSON, with errors in OpenAI's shape.
package reply

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"

	"github.com/crewgate/crewgate/gateway/internal/access"
)

// Problem is the body of an error.
type Problem struct {
	Error Cause `json:"error"`
}

// Cause says what went wrong.
type Cause struct {
	Message string `json:"message"`
	Type    string `json:"type"`
	Code    string `json:"code,omitempty"`
}

// JSON writes a response. A failure to write means that the client has left.
func JSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	if (status == http.StatusServiceUnavailable || status == http.StatusTooManyRequests) && w.Header().Get("Retry-After") == "" {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// ProblemOf returns the body that goes with an error status.
func ProblemOf(status int, code, message string) Problem {
	kind := "invalid_request_error"
	switch {
	case status == http.StatusUnauthorized:
		kind = "authentication_error"
	case status == http.StatusForbidden:
		kind = "permission_error"
	case status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case status >= http.StatusInternalServerError:
		kind = "api_error"
	}
	return Problem{Cause{Message: message, Type: kind, Code: code}}
}

// Error writes an error.
func Error(w http.ResponseWriter, status int, code, message string) {
	JSON(w, status, ProblemOf(status, code, message))
}

// Deny writes a refusal of access.
func Deny(w http.ResponseWriter, d *access.Denial) {
	if d.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(d.RetryAfter.Seconds()))))
	}
	if d.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	Error(w, d.Status, d.Code, d.Message)
}
