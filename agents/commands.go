package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/words"
	"github.com/crewgate/crewgate/security"
)

// Command is a slash command that the gateway answers itself.
type Command struct {
	Name string
	// Argument describes what may follow the name, if anything may.
	Argument    string
	Description string

	admit func(a *admission, ctx context.Context, argument string) error
}

// Commands lists the slash commands.
func Commands() []Command {
	return []Command{
		{"new", "[MESSAGE]", "Start afresh, with a first message if you like. The history stays searchable.", (*admission).startAfresh},
		{"stop", "", "Stop the run, the waiting messages, the sub-agents and the background commands.", (*admission).stopAll},
		{"status", "", "Show the model, the context, today's spending and what the session waits on.", (*admission).showStatus},
		{"model", "[NAME|default]", "Show the models, or switch this session to one.", (*admission).switchModel},
		{"perm", "[MODE|default]", "Show or switch this session's permission mode. Only an owner can loosen it.", (*admission).switchMode},
		{"trust", "", "Vouch for the pages and other strangers' text that this session has read. For owners.", (*admission).trust},
		{"compact", "[FOCUS]", "Summarise the conversation so far, to free the model's memory.", (*admission).queueCompaction},
		{"help", "", "List these commands.", (*admission).showHelp},
	}
}

// parseCommand recognises only the known names, so that "/etc/hosts is wrong" reaches the model.
func parseCommand(m Message) (command Command, argument string, ok bool) {
	name, ok := strings.CutPrefix(strings.TrimSpace(m.Text), "/")
	if !ok || m.Literal {
		return Command{}, "", false
	}
	if i := strings.IndexFunc(name, unicode.IsSpace); i >= 0 {
		name, argument = name[:i], strings.TrimSpace(name[i:])
	}
	if name = strings.ToLower(name); name == "reset" {
		name = "new"
	}
	for _, command := range Commands() {
		if command.Name == name {
			return command, argument, true
		}
	}
	return Command{}, "", false
}

func (a *admission) words() words.Language { return a.settings.wordsIn(a.run.Chat) }

// answer commits a command's run already ended, with what the command changed.
func (a *admission) answer(ctx context.Context, format string, args ...any) error {
	outcome := Outcome{
		Status: StatusOK, Reason: "stop", Text: a.words().Sprintf(format, args...), Command: true,
		SessionID: a.session.ID, StartedAt: a.run.acceptedAt, EndedAt: time.Now(),
	}
	if err := a.committed(a.service.db.Commit(ctx, append(a.accept(), a.service.endRun(a.run, outcome, false))...)); err != nil {
		return err
	}
	a.service.settle(a.lane, a.run, outcome)
	return nil
}

func (a *admission) startAfresh(ctx context.Context, message string) error {
	if shared, err := a.sharedWithOthers(ctx); err != nil {
		return err
	} else if shared {
		return a.answer(ctx, "Someone else's work is under way here. Only an owner can end it.")
	}
	reset, err := a.service.prepareReset(ctx, a.lane, a.session)
	if err != nil {
		return err
	}
	a.writes = append(a.writes, reset)
	defer a.service.announce(a.session, "reset")
	if message == "" && len(a.run.Images) == 0 {
		return a.answer(ctx, "Started afresh.")
	}
	a.run.Text = message
	return a.queue(ctx)
}

// prepareReset stops a session's work, and returns the write that empties its context and ends its grants.
func (s *Service) prepareReset(ctx context.Context, l *lane, session store.Session) (store.Write, error) {
	if _, _, err := s.stopEverything(ctx, l, session.ID); err != nil {
		return nil, err
	}
	// The stopped run has moved the journal on.
	if moved, err := s.db.SessionByID(ctx, session.ID); err == nil {
		session = moved
	} else if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	reset, err := journal.ResetOf(session)
	return store.All(store.Undisturbed(session.ID), reset, store.DeleteSessionGrants(session.ID), clearMarks(session.ID)), err
}

func (s *Service) stopEverything(ctx context.Context, l *lane, sessionID string) (stopped []*run, tasks int, err error) {
	stopped, tasks, err = s.stopFamily(ctx, l, sessionID, "")
	below, belowErr := s.db.Descendants(ctx, sessionID)
	ids := map[string]bool{sessionID: true}
	for _, session := range below {
		ids[session.ID] = true
	}
	for _, r := range stopped {
		ids[r.sessionID] = true
	}
	s.stopProcesses(ctx, slices.Collect(maps.Keys(ids))...)
	return stopped, tasks, cmp.Or(err, belowErr)
}

func (a *admission) stopAll(ctx context.Context, _ string) error {
	stopped, tasks, err := a.stopWhatTheyMay(ctx)
	switch {
	case err != nil:
		return err
	case tasks > 0:
		return a.answer(ctx, "Stopped. Tasks cancelled: %d.", tasks)
	case len(stopped) == 0:
		return a.answer(ctx, "No run was active.")
	case len(stopped) == 1:
		return a.answer(ctx, "Stopped.")
	}
	return a.answer(ctx, "Stopped. %d messages go unanswered.", len(stopped))
}

func (a *admission) queueCompaction(ctx context.Context, focus string) error {
	a.run.Compact, a.run.Text, a.run.QueueMode = true, focus, "followup"
	return a.queue(ctx)
}

func (a *admission) showHelp(ctx context.Context, _ string) error {
	var text strings.Builder
	for _, command := range Commands() {
		fmt.Fprintf(&text, "- `%s`: %s\n", strings.TrimSpace("/"+command.Name+" "+command.Argument), a.words().Of(command.Description))
	}
	text.WriteString(a.skillHelp(ctx))
	return a.answer(ctx, "%s\nA message sent during a run steers it.", &text)
}

func (a *admission) switchModel(ctx context.Context, name string) error {
	cfg, agent := a.settings, a.settings.Agents.Entries[a.session.AgentID]
	if name == "" {
		var text strings.Builder
		for _, ref := range cfg.listedModels(agent) {
			text.WriteString("\n- " + ref)
			if alias := cfg.Agents.Defaults.Models[ref].Alias; alias != "" {
				text.WriteString(" (" + alias + ")")
			}
		}
		return a.answer(ctx, "Model: %s\n%s\n\nSwitch with `/model NAME`, and back with `/model default`.", cfg.modelLine(a.session), &text)
	}
	if strings.EqualFold(name, "default") {
		name = ""
	}
	ref, err := cfg.checkModel(a.run.Sender, agent, name)
	if err != nil {
		return a.answer(ctx, "The model is unchanged: %v", err)
	}
	a.session.Model = ref
	a.writes = append(a.writes, store.SetSettings(a.session.ID, a.session.Settings))
	defer a.service.announce(a.session, "patch")
	return a.answer(ctx, "From the next run on, the model is %s.", cfg.modelLine(a.session))
}

// modelLine names a session's model, and what is wrong with it if anything is.
func (s *settings) modelLine(session store.Session) string {
	refs := modelRefs(s.Agents.Entries[session.AgentID], session.Model)
	if len(refs) == 0 {
		return "none. " + noModel(s.Config)
	}
	line := refs[0]
	if unusable := s.describeModel(refs[0]).Unusable; unusable != "" {
		line += " (" + unusable + ")"
	}
	if len(refs) > 1 {
		line += ", then " + strings.Join(refs[1:], ", ")
	}
	return line
}

func (a *admission) showStatus(ctx context.Context, _ string) error {
	text, err := a.service.statusOf(ctx, a.settings, a.words(), a.run.Sender, a.session)
	if err != nil {
		return err
	}
	return a.answer(ctx, "%s", text)
}

func (s *Service) statusOf(ctx context.Context, cfg *settings, say words.Language, who security.Principal, row store.Session) (string, error) {
	session, today := cfg.describe(who, row, s.busy(ctx, row.Key)), cfg.today()
	report, err := s.Usage(ctx, who, UsageFilter{From: today, To: today})
	u := report.Total
	return say.Sprintf("- Session: %s\n- State: %s\n- Model: %s\n- Context: about %d of %d tokens\n- Today: %d calls, $%.4f; tokens: %d in, %d out, %d read from cache, %d written to it",
		session.Key, say.Of(session.state()), cfg.modelLine(row), session.ContextTokens, session.Window,
		u.Calls, u.USD, u.Input, u.Output, u.CacheRead, u.CacheWrite), err
}
