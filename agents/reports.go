package agents

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/security"
)

const (
	defaultUsageDays   = 7
	shownPrefixChanges = 50
)

// UsageFilter selects days, written YYYY-MM-DD. The default is the last week.
type UsageFilter struct {
	From, To string
	AgentID  string
}

// UsageReport is what was spent, and why a prompt cache had to start over.
type UsageReport struct {
	From          string         `json:"from"`
	To            string         `json:"to"`
	Total         Usage          `json:"total"`
	Rows          []UsageRow     `json:"rows"`
	PrefixChanges []PrefixChange `json:"prefixChanges"`
}

// UsageRow is what one user spent through one agent and model in a day.
type UsageRow struct {
	Day     string `json:"day"`
	AgentID string `json:"agentId"`
	User    string `json:"user"`
	Bot     string `json:"bot,omitempty"`
	Model   string `json:"model"`
	Usage
}

// PrefixChange is a point at which a session's requests stopped sharing their start.
type PrefixChange struct {
	At         time.Time `json:"at"`
	SessionKey string    `json:"sessionKey"`
	Reason     string    `json:"reason"`
}

// Usage reports the principal's spending, or everyone's to an owner.
func (s *Service) Usage(ctx context.Context, who security.Principal, f UsageFilter) (UsageReport, error) {
	cfg, space, agentID := s.settings(), who.Space(), strings.ToLower(f.AgentID)
	report := UsageReport{
		From: cmp.Or(f.From, time.Now().In(cfg.zone).AddDate(0, 0, 1-defaultUsageDays).Format(time.DateOnly)),
		To:   cmp.Or(f.To, cfg.today()), Rows: []UsageRow{}, PrefixChanges: []PrefixChange{},
	}
	from, fromErr := time.ParseInLocation(time.DateOnly, report.From, cfg.zone)
	to, toErr := time.ParseInLocation(time.DateOnly, report.To, cfg.zone)
	if fromErr != nil || toErr != nil {
		return report, refuse(ErrInvalid, "write the dates as YYYY-MM-DD")
	}
	rows, err := s.db.UsageBetween(ctx, report.From, report.To)
	if err != nil {
		return report, err
	}
	for _, row := range rows {
		if (space == "" || row.UserID == who.User && row.BotID == who.Bot) && (agentID == "" || row.AgentID == agentID) {
			u := Usage{Calls: row.Calls, Input: row.Input, Output: row.Output, CacheRead: row.CacheRead, CacheWrite: row.CacheWrite, USD: row.Cost}
			report.Rows = append(report.Rows, UsageRow{Day: row.Day, AgentID: row.AgentID, User: row.UserID, Bot: row.BotID, Model: row.Model, Usage: u})
			report.Total.add(u)
		}
	}
	changes, err := s.db.PrefixChanges(ctx, space, agentID, from.UnixMilli(), to.AddDate(0, 0, 1).UnixMilli(), shownPrefixChanges)
	if err != nil {
		return report, err
	}
	for _, row := range changes {
		e, decodeErr := journal.Decode(row)
		key, keyErr := s.SessionKey(ctx, who, row.SessionID)
		if err := cmp.Or(decodeErr, keyErr); err != nil {
			return report, err
		}
		change := PrefixChange{At: e.At, SessionKey: key}
		if e.Switch != nil {
			change.Reason = "the model changed to " + e.Switch.Model
		} else {
			change.Reason = e.Snapshot.Reason
		}
		report.PrefixChanges = append(report.PrefixChanges, change)
	}
	return report, nil
}

// Activity is a session that has a run.
type Activity struct {
	SessionKey string
	Waiting
	Queued int
}

// Activity returns what each of the principal's busy sessions waits on, the longest wait first.
func (s *Service) Activity(who security.Principal) []Activity {
	var busy []Activity
	for _, b := range s.busy(s.life, "") {
		if key, visible := (address{key: b.Key, agent: b.Agent, space: b.Space}).keyFor(who); visible && b.Waiting != nil {
			busy = append(busy, Activity{key, *b.Waiting, b.Queued})
		}
	}
	slices.SortFunc(busy, func(a, b Activity) int { return a.Since.Compare(b.Since) })
	return busy
}

// ModelProblems says which of the agents' models the config leaves unusable.
func (s *Service) ModelProblems() (problems []string) {
	cfg := s.settings()
	for _, agent := range cfg.Agents.Entries {
		refs := modelRefs(agent, "")
		if len(refs) == 0 {
			problems = append(problems, noModel(cfg.Config))
		}
		for _, ref := range refs {
			if unusable := cfg.describeModel(ref).Unusable; unusable != "" {
				problems = append(problems, ref+" cannot be called: "+unusable)
			}
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}

// Problems says what keeps models from answering now, each with its fix. It is for owners.
func (s *Service) Problems() []string {
	cfg, problems := s.settings(), s.ModelProblems()
	for _, cooling := range cfg.cooldowns.List() {
		problems = append(problems, cooling.Reason+" (until "+cooling.Until.In(cfg.zone).Format(time.TimeOnly)+", any fallback goes first)")
	}
	problems = slices.Concat(problems, s.door.Problems(), s.pausedJobs())
	slices.Sort(problems)
	return slices.Compact(problems)
}
