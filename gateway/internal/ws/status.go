package ws

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/security"
)

const recentSessions = 5

func (c *client) modelDefaults() protocol.ModelDefaults {
	var defaults protocol.ModelDefaults
	if models, err := c.Agents.Models(""); err == nil && len(models) > 0 {
		defaults.ModelProvider, defaults.Model, _ = strings.Cut(models[0].Ref, "/")
		defaults.ContextTokens = models[0].Window
	}
	return defaults
}

func (c *client) summary(ctx context.Context, agentID string) (protocol.SessionSummary, error) {
	sessions, total, err := c.Agents.Sessions(ctx, c.who, agents.SessionFilter{AgentID: agentID, Limit: recentSessions})
	summary := protocol.SessionSummary{Count: total, Defaults: c.modelDefaults(), Recent: []protocol.Session{}}
	for _, session := range sessions {
		summary.Recent = append(summary.Recent, sessionRow(session))
	}
	return summary, err
}

// seesAll reports whether the client may hear of the gateway's own troubles.
func (c *client) seesAll() bool { return c.who.Owner && c.who.Bot == "" }

type healthParams struct {
	Probe protocol.Unused `json:"probe"`
}

func health(ctx context.Context, c *call, _ healthParams) (any, error) {
	began, roster := time.Now(), c.Config.Current().Agents
	h := protocol.Health{OK: c.Storage() == nil, TS: began.UnixMilli(), DefaultAgentID: roster.Default}
	for _, id := range slices.Sorted(maps.Keys(roster.Entries)) {
		sessions, err := c.summary(ctx, id)
		if err != nil {
			return nil, err
		}
		h.Agents = append(h.Agents, protocol.AgentHealth{AgentID: id, IsDefault: id == roster.Default, Sessions: sessions})
		if id == roster.Default {
			h.Sessions = sessions
		}
	}
	h.DurationMs = time.Since(began).Milliseconds()
	return h, nil
}

type statusParams struct {
	IncludeChannelSummary protocol.Unused `json:"includeChannelSummary"`
}

func status(ctx context.Context, c *call, _ statusParams) (any, error) { return c.status(ctx) }

// Status is what an owner would be told.
func (s *Server) Status(ctx context.Context) (protocol.Status, error) {
	return (&client{Server: s, who: security.Principal{Owner: true}}).status(ctx)
}

func (c *client) status(ctx context.Context) (protocol.Status, error) {
	sessions, sessionsErr := c.summary(ctx, "")
	notices, noticesErr := c.Agents.RecentNotices(ctx, c.who)
	s := protocol.Status{
		RuntimeVersion: c.Version, Sessions: sessions, UptimeMs: time.Since(c.started).Milliseconds(),
		Active: []protocol.Activity{}, Problems: []string{}, Notices: []protocol.Notice{},
	}
	s.Heartbeat.DefaultAgentID = c.Config.Current().Agents.Default
	for _, a := range c.Agents.Activity(c.who) {
		s.Active = append(s.Active, protocol.Activity{
			SessionKey: a.SessionKey, RunID: a.RunID, WaitingOn: a.On, Since: a.Since.UnixMilli(), Queued: a.Queued,
		})
	}
	for _, n := range notices {
		s.Notices = append(s.Notices, protocol.Notice{TS: n.At.UnixMilli(), Text: n.Text})
	}
	if c.seesAll() {
		s.Problems = append(append(s.Problems, c.problems()...), c.Chats.Problems(ctx)...)
	}
	return s, cmp.Or(sessionsErr, noticesErr)
}

func (c *client) problems() []string {
	var problems []string
	if err := c.Storage(); err != nil {
		problems = append(problems, err.Error())
	}
	if state := c.Config.State(); state.Stale {
		for _, issue := range state.Issues {
			if issue.Level == "error" {
				problems = append(problems, "serving the last good config: "+issue.String())
			}
		}
	}
	return append(problems, c.Agents.Problems()...)
}

type agentRow struct {
	ID       string `json:"id"`
	Name     string `json:"name,omitempty"`
	Identity struct {
		Name  string `json:"name,omitempty"`
		Emoji string `json:"emoji,omitempty"`
		Theme string `json:"theme,omitempty"`
	} `json:"identity,omitzero"`
	Workspace string `json:"workspace,omitempty"`
	Model     struct {
		Primary   string   `json:"primary,omitempty"`
		Fallbacks []string `json:"fallbacks,omitempty"`
	} `json:"model,omitzero"`
}

func listAgents(_ context.Context, c *call, _ protocol.Unused) (any, error) {
	roster := c.Config.Current().Agents
	var rows []agentRow
	for _, id := range slices.Sorted(maps.Keys(roster.Entries)) {
		agent := roster.Entries[id]
		row := agentRow{ID: id, Name: agent.Name}
		row.Identity.Name, row.Identity.Emoji, row.Identity.Theme = agent.Identity.Name, agent.Identity.Emoji, agent.Identity.Theme
		row.Model.Primary, row.Model.Fallbacks = agent.Model.Primary, agent.Model.Fallbacks
		if c.seesAll() {
			row.Workspace = agent.Workspace
		}
		rows = append(rows, row)
	}
	return struct {
		DefaultID string     `json:"defaultId"`
		MainKey   string     `json:"mainKey"`
		Scope     string     `json:"scope"`
		Agents    []agentRow `json:"agents"`
	}{roster.Default, "main", "per-sender", rows}, nil
}

type modelsParams struct {
	AgentID      string          `json:"agentId"`
	View         protocol.Unused `json:"view"`
	Refresh      protocol.Unused `json:"refresh"`
	PreparedOnly protocol.Unused `json:"preparedOnly"`
}

type modelRow struct {
	ID            string `json:"id"`
	Name          string `json:"name"`
	Provider      string `json:"provider"`
	Alias         string `json:"alias,omitempty"`
	Available     bool   `json:"available"`
	ContextWindow int    `json:"contextWindow,omitempty"`
}

func listModels(_ context.Context, c *call, p modelsParams) (any, error) {
	models, err := c.Agents.Models(strings.ToLower(p.AgentID))
	rows := []modelRow{}
	for _, m := range models {
		provider, id, _ := strings.Cut(m.Ref, "/")
		rows = append(rows, modelRow{ID: id, Name: id, Provider: provider, Alias: m.Alias, Available: m.Unusable == "", ContextWindow: m.Window})
	}
	return struct {
		Models []modelRow `json:"models"`
	}{rows}, err
}

type commandsParams struct {
	AgentID string `json:"agentId"`
	// OpenClaw's clients send these too. They change nothing here.
	Provider    string `json:"provider"`
	Scope       string `json:"scope"`
	IncludeArgs bool   `json:"includeArgs"`
	SessionKey  string `json:"sessionKey"`
}

type commandRow struct {
	Name        string   `json:"name"`
	TextAliases []string `json:"textAliases"`
	Description string   `json:"description"`
	Source      string   `json:"source"`
	Scope       string   `json:"scope"`
	AcceptsArgs bool     `json:"acceptsArgs"`
}

func listCommands(ctx context.Context, c *call, p commandsParams) (any, error) {
	var rows []commandRow
	for _, command := range agents.Commands() {
		rows = append(rows, commandRow{command.Name, []string{"/" + command.Name}, command.Description, "native", "text", command.Argument != ""})
	}
	ofSkills, err := c.Agents.SkillCommands(ctx, c.who, strings.ToLower(p.AgentID))
	for _, command := range ofSkills {
		rows = append(rows, commandRow{command.Name, []string{"/" + command.Name}, command.Description, "skill", "text", true})
	}
	return struct {
		Commands []commandRow `json:"commands"`
	}{rows}, err
}

// listQuestions finds none, as agents here ask theirs in the chat.
func listQuestions(context.Context, *call, protocol.Unused) (any, error) {
	return struct {
		Questions [0]struct{} `json:"questions"`
	}{}, nil
}

// listPluginApprovals finds none, as OpenClaw's plugins do not run here.
func listPluginApprovals(context.Context, *call, protocol.Unused) (any, error) {
	return [0]struct{}{}, nil
}

func reportUsage(ctx context.Context, c *call, p protocol.UsageReport) (any, error) {
	return c.Agents.Usage(ctx, c.who, agents.UsageFilter(p))
}

func listBudgets(ctx context.Context, c *call, _ struct{}) (any, error) {
	caps, err := c.Agents.Caps(ctx, c.who)
	return struct {
		Budgets []agents.Cap `json:"budgets"`
	}{caps}, err
}

func reloadConfig(ctx context.Context, c *call, _ struct{}) (any, error) {
	state := c.Config.Reload()
	c.DB.ReloadPeers(ctx)
	reloaded := protocol.Reloaded{OK: !state.Stale, Issues: []string{}}
	for _, issue := range state.Issues {
		reloaded.Issues = append(reloaded.Issues, issue.String())
	}
	return reloaded, nil
}
