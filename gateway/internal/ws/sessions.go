package ws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/internal/protocol"
)

const previewChars = 160

func refOf(p protocol.SessionKey) (agents.SessionRef, error) {
	if p.Key == "" {
		return agents.SessionRef{}, invalid("the session's key is required")
	}
	return agents.SessionRef{Key: p.Key, Agent: p.AgentID}, nil
}

func entryOf(s agents.Session, err error) (any, error) {
	return protocol.SessionEntry{OK: true, Key: s.Key, SessionID: s.ID, Entry: sessionRow(s)}, err
}

// subscribe marks a client that a person is looking at, and catches it up on notices.
func subscribe(ctx context.Context, c *call, _ protocol.Unused) (any, error) {
	c.subscribed.Store(true)
	notices, err := c.Agents.UntoldNotices(ctx, c.who)
	if err != nil {
		return nil, err
	}
	c.answer(struct {
		Subscribed bool `json:"subscribed"`
	}{true}, nil)
	for _, notice := range notices {
		c.notify(notice)
	}
	return nil, nil
}

func listSessions(ctx context.Context, c *call, p protocol.SessionsList) (any, error) {
	filter := agents.SessionFilter{AgentID: p.AgentID, Label: p.Label, Search: p.Search, Limit: p.Limit, Offset: p.Offset}
	if p.ActiveMinutes > 0 {
		filter.UpdatedSince = time.Now().Add(-duration(int64(p.ActiveMinutes), time.Minute))
	}
	switch archived := string(p.Archived); archived {
	case "", "null", "false", "true":
		filter.Archived = new(archived == "true")
	case `"all"`:
	default:
		return nil, invalid(`invalid sessions.list params: archived must be true, false or "all"`)
	}
	list := protocol.Sessions{TS: time.Now().UnixMilli(), Defaults: c.modelDefaults(), Sessions: []protocol.Session{}}
	if p.SpawnedBy != "" {
		// No session is spawned by another.
		return list, nil
	}
	sessions, total, err := c.Agents.Sessions(ctx, c.who, filter)
	if err != nil {
		return nil, err
	}
	for _, session := range sessions {
		row := sessionRow(session)
		if p.IncludeLastMessage {
			row.LastMessagePreview = c.preview(ctx, session.Key)
		}
		list.Sessions = append(list.Sessions, row)
	}
	list.Count, list.TotalCount = len(sessions), total
	if next := p.Offset + len(sessions); next < total {
		list.HasMore, list.NextOffset = true, &next
	}
	return list, nil
}

// preview returns the start of a session's last message, or nothing: a list is still of use without it.
func (c *call) preview(ctx context.Context, key string) string {
	history, err := c.Agents.History(ctx, c.who, agents.SessionRef{Key: key}, 1, 0)
	if err != nil || len(history.Lines) == 0 {
		return ""
	}
	return protocol.TextOf(historyMessage(history.Lines[len(history.Lines)-1], previewChars).Content)
}

type describeParams struct {
	protocol.SessionKey
	IncludeLastMessage   bool            `json:"includeLastMessage"`
	IncludeDerivedTitles protocol.Unused `json:"includeDerivedTitles"`
}

func describeSession(ctx context.Context, c *call, p describeParams) (any, error) {
	var described struct {
		Session *protocol.Session `json:"session"`
	}
	ref, err := refOf(p.SessionKey)
	if err != nil {
		return nil, err
	}
	session, err := c.Agents.Session(ctx, c.who, ref)
	if errors.Is(err, agents.ErrNotFound) {
		return described, nil
	}
	described.Session = new(sessionRow(session))
	if p.IncludeLastMessage {
		described.Session.LastMessagePreview = c.preview(ctx, session.Key)
	}
	return described, err
}

type resolveParams struct {
	protocol.SessionKey
	SessionID      string          `json:"sessionId"`
	Label          string          `json:"label"`
	AllowMissing   bool            `json:"allowMissing"`
	IncludeGlobal  protocol.Unused `json:"includeGlobal"`
	IncludeUnknown protocol.Unused `json:"includeUnknown"`
}

type resolved struct {
	OK      bool   `json:"ok"`
	Key     string `json:"key,omitempty"`
	AgentID string `json:"agentId,omitempty"`
}

func resolveSession(ctx context.Context, c *call, p resolveParams) (any, error) {
	ref := agents.SessionRef{Key: p.Key, Agent: p.AgentID}
	var err error
	switch {
	case p.Key != "":
	case p.SessionID != "":
		ref.Key, err = c.Agents.SessionKey(ctx, c.who, p.SessionID)
	case p.Label != "":
		ref.Key, err = c.keyByLabel(ctx, p.AgentID, p.Label)
	default:
		err = invalid("invalid sessions.resolve params: give key, sessionId or label")
	}
	var session agents.Session
	if err == nil {
		session, err = c.Agents.Session(ctx, c.who, ref)
	}
	if p.AllowMissing && errors.Is(err, agents.ErrNotFound) {
		return resolved{}, nil
	}
	return resolved{true, session.Key, session.AgentID}, err
}

func (c *call) keyByLabel(ctx context.Context, agentID, label string) (string, error) {
	sessions, total, err := c.Agents.Sessions(ctx, c.who, agents.SessionFilter{AgentID: agentID, Label: label, Limit: 1})
	if err != nil {
		return "", err
	}
	if len(sessions) == 0 {
		return "", fmt.Errorf("the label %.100q: %w", label, agents.ErrNotFound)
	}
	if total > 1 {
		return "", invalid("%d sessions have the label %.100q; name one by its key", total, label)
	}
	return sessions[0].Key, nil
}

func searchSessions(ctx context.Context, c *call, p protocol.SessionsSearch) (any, error) {
	hits, err := c.Agents.Search(ctx, c.who, p.AgentID, p.Query, cmp.Or(p.Limit, 20))
	found := protocol.SearchResults{Results: []protocol.SearchResult{}}
	for _, hit := range hits {
		found.Results = append(found.Results, protocol.SearchResult{
			SessionKey: hit.SessionKey, SessionID: hit.SessionID, MessageID: strconv.FormatInt(hit.Seq, 10),
			Role: string(hit.Author), Timestamp: hit.At.UnixMilli(), Snippet: hit.Text, Score: 1,
		})
	}
	return found, err
}
