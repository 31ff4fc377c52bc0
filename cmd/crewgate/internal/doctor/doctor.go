// Package doctor finds what is wrong, missing or risky in an installation, and says
// how to fix each. It mends nothing, and leaves a running gateway as it is.
package doctor

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/security"
)

// The statuses of a Check. A warning is about something that the gateway can work with.
const (
	OK      = "ok"
	Warning = configs.LevelWarning
	Error   = configs.LevelError
)

const (
	// answerTime is for one request, and startTime for what must start or read a lot first.
	answerTime = 15 * time.Second
	startTime  = 75 * time.Second
)

// Check is one line of the report. Only one that is OK has no Fix.
type Check struct {
	Name    string `json:"name"`
	Status  string `json:"status"`
	Finding string `json:"finding"`
	Fix     string `json:"fix,omitempty"`
}

func fine(finding string) Check         { return Check{Status: OK, Finding: finding} }
func warning(finding, fix string) Check { return Check{Status: Warning, Finding: finding, Fix: fix} }
func failure(finding, fix string) Check { return Check{Status: Error, Finding: finding, Fix: fix} }

// Caller makes a request, with no parameters, of the running gateway.
type Caller func(ctx context.Context, method string, result any) error

// Installation is what is examined.
type Installation struct {
	Home, Database string
	// Config is nil if it does not load.
	Config *configs.Config
	Issues []configs.Issue
	// Address is where the config has the gateway listen.
	Address string
	// Gateway is nil if none is running.
	Gateway Caller
	Version string
	// TryModels allows a paid call to each model.
	TryModels bool
}

type examination struct {
	Installation
	// status is the running gateway's, which is asked for once.
	status func() (protocol.Status, error)
}

type subject struct {
	name     string
	patience time.Duration
	examine  func(context.Context) []Check
}

func (e *examination) subjects() []subject {
	always := []subject{
		{"config", answerTime, e.config},
		{"gateway", answerTime, e.gateway},
		{"database", startTime, e.database},
		{"files", answerTime, e.files},
	}
	if e.Config == nil {
		return always
	}
	return append(always,
		subject{"model", startTime, e.models},
		subject{"sandbox", answerTime, e.sandbox},
		subject{"browser", startTime, e.browser},
		subject{"channel", answerTime, e.channels},
		subject{"mcp", startTime, e.mcp},
		subject{"risk", answerTime, e.risks},
	)
}

// Examine looks at all subjects at once, and returns their checks in a fixed order, with secrets masked.
func Examine(ctx context.Context, in Installation) []Check {
	e := &examination{Installation: in}
	e.status = sync.OnceValues(func() (status protocol.Status, err error) {
		ctx, cancel := context.WithTimeout(ctx, answerTime)
		defer cancel()
		err = in.Gateway(ctx, "status", &status)
		return status, err
	})
	return atOnce(e.subjects(), func(s subject) []Check {
		ctx, cancel := context.WithTimeout(ctx, s.patience)
		defer cancel()
		checks := s.examine(ctx)
		for i := range checks {
			checks[i].Name = cmp.Or(checks[i].Name, s.name)
			if in.Config != nil {
				checks[i].Finding = security.Mask(checks[i].Finding, in.Config.Secrets())
			}
		}
		return checks
	})
}

func atOnce[T any](items []T, examine func(T) []Check) []Check {
	found := make([][]Check, len(items))
	var running sync.WaitGroup
	for i, item := range items {
		running.Go(func() { found[i] = examine(item) })
	}
	running.Wait()
	return slices.Concat(found...)
}

// command writes a command line that can be pasted into a shell, whatever a path or name holds.
func command(words ...string) string {
	for i, word := range words {
		// Only a NUL cannot be quoted, and no path or id has one.
		words[i], _ = syntax.Quote(word, syntax.LangBash)
	}
	return "`" + strings.Join(words, " ") + "`"
}
