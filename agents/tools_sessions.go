package agents

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents/internal/clip"
	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/tools"
)

const (
	defaultRows, mostRows = 20, 200
	lineBytes             = 8 << 10
)

func rows(asked uint32) int { return min(cmp.Or(int(asked), defaultRows), mostRows) }

func (s *settings) stamp(at time.Time) string { return at.In(s.zone).Format("2006-01-02 15:04") }

type listArgs struct {
	AgentID       string `json:"agentId,omitempty"`
	Search        string `json:"search,omitempty" jsonschema:"Part of a key or label"`
	Label         string `json:"label,omitempty" shown:"never"`
	ActiveMinutes uint32 `json:"activeMinutes,omitempty"`
	Limit         uint32 `json:"limit,omitempty"`
}

func (a listArgs) intend(use tools.Use) (tools.Intent, error) {
	return tools.Intent{Subject: a.Search, Run: served(func(ctx context.Context, i invoker) (string, error) {
		v, err := i.viewOf(ctx, use)
		if err != nil {
			return "", err
		}
		filter := store.SessionFilter{AgentID: agentID(a.AgentID), Label: a.Label, Search: a.Search}
		if filter.Space = use.Caller.Sender.Space(); v.narrow {
			filter.Space = i.session.Space
		}
		if a.ActiveMinutes > 0 {
			filter.UpdatedSince = time.Now().UnixMilli() - int64(a.ActiveMinutes)*time.Minute.Milliseconds()
		}
		var lines []string
		cfg, busy := i.settings(), i.busy(ctx, "")
		err = i.db.EachSession(ctx, filter, func(row store.Session) bool {
			if v.sees(row) {
				s := cfg.describe(use.Caller.Sender, row, busy)
				lines = append(lines, fmt.Sprintf("%s %q, %s, last active %s", v.keyOf(row), s.Label, s.state(), cfg.stamp(s.UpdatedAt)))
			}
			return len(lines) < rows(a.Limit)
		})
		return cmp.Or(strings.Join(lines, "\n"), "(no sessions)"), err
	})}, checkKey("the search text", a.Search)
}

type historyArgs struct {
	SessionKey   string `json:"sessionKey"`
	Limit        uint32 `json:"limit,omitempty"`
	IncludeTools bool   `json:"includeTools,omitempty"`
}

func (a historyArgs) intend(use tools.Use) (tools.Intent, error) {
	return tools.Intent{Subject: a.SessionKey, Run: served(func(ctx context.Context, i invoker) (string, error) {
		_, session, err := i.visible(ctx, use, a.SessionKey)
		if err != nil {
			return "", err
		}
		use.Journal.Defer(carryMarks(session.ID, i.session.ID))
		var lines []string
		cfg := i.settings()
		err = i.db.EachSpoken(ctx, session.ID, session.ResetSeq, largestPage, 0, func(row store.Entry) bool {
			if line := cfg.spell(row, a.IncludeTools); line != "" {
				lines = append(lines, line)
			}
			return len(lines) < rows(a.Limit)
		})
		slices.Reverse(lines)
		return cmp.Or(strings.Join(lines, "\n\n"), "(no messages)"), err
	})}, checkKey("the session key", a.SessionKey)
}

// spell writes a journal entry for a model to read, or returns "" if it says nothing.
func (s *settings) spell(row store.Entry, withTools bool) string {
	e, err := journal.Decode(row)
	line := lineOf(e)
	if err != nil || line.Author == FromTool && !withTools {
		return ""
	}
	for _, call := range line.Calls {
		if withTools && line.Author == FromAssistant {
			line.Text += "\n(calls " + call.Name + " " + call.Args + ")"
		}
	}
	if line.Text = strings.TrimSpace(line.Text); line.Text == "" {
		return ""
	}
	return fmt.Sprintf("#%d %s %s: %s", line.Seq, s.stamp(line.At), line.Author, clip.Middle(line.Text, lineBytes))
}

type statusArgs struct {
	SessionKey string `json:"sessionKey,omitempty"`
}

func (a statusArgs) intend(use tools.Use) (tools.Intent, error) {
	return tools.Intent{Subject: a.SessionKey, Run: served(func(ctx context.Context, i invoker) (string, error) {
		_, session, err := i.visible(ctx, use, a.SessionKey)
		if err != nil {
			return "", err
		}
		return i.statusOf(ctx, i.settings(), "en", use.Caller.Sender, session)
	})}, checkKey("the session key", a.SessionKey)
}

func (s Session) state() string {
	if w := s.Waiting; w != nil {
		return fmt.Sprintf("waiting on %s for %s, with %d more messages queued", w.On, time.Since(w.Since).Round(time.Second), s.Queued)
	}
	return "idle"
}
