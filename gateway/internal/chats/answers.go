package chats

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/channel"
	"github.com/crewgate/crewgate/gateway/internal/markup"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
)

var approvalID = regexp.MustCompile(`^[a-z2-7]{10}$`)

func decisionOf(word string) approvals.Status {
	switch strings.Trim(strings.ToLower(word), " \t\n.!。！") {
	case "allow", "yes", "允许", "once", "allow-once":
		return approvals.AllowOnce
	case "always", "allow-always", "始终允许":
		return approvals.AllowAlways
	case "deny", "no", "拒绝":
		return approvals.Denied
	}
	return ""
}

// Press is a part of channel.Sink. A value can be forged, so only who pressed counts.
func (a *account) Press(ctx context.Context, by security.Chat, value string) string {
	by.Channel, by.Account = a.initial.Service, a.initial.ID
	id, decision, _ := strings.Cut(strings.TrimPrefix(value, buttonPrefix), " ")
	toast, err := a.decide(ctx, by, id, approvals.Answer{Decision: approvals.Status(decision)})
	if err != nil {
		a.log.Error("an answer cannot be recorded", "error", err)
		return a.words().Of("That did not work. Please try again.")
	}
	return toast
}

// decide returns what to tell the person who answered. Its errors may pass.
func (a *account) decide(ctx context.Context, by security.Chat, id string, answer approvals.Answer) (string, error) {
	say := a.words()
	r, err := a.Approvals.Answer(ctx, agents.Origin{Chat: by}.Sender(a.Config(), false), id, answer)
	switch {
	case err == nil:
		return verdictOf(say, r.Status), nil
	case errors.Is(err, approvals.ErrForbidden):
		return say.Of("Only an owner can answer this."), nil
	case errors.Is(err, approvals.ErrNoOffer):
		return say.Of("This can be allowed only once."), nil
	case errors.Is(err, approvals.ErrInvalid):
		return say.Of("Send `/approve ID`, `/approve ID always` or `/deny ID REASON`."), nil
	case errors.Is(err, approvals.ErrNotFound), errors.Is(err, approvals.ErrResolved):
		return say.Of("That request is not waiting for an answer."), nil
	}
	return "", err
}

// parseAnswer reads "/approve [ID] [DECISION]", "/deny [ID] [REASON]" or a bare word.
func parseAnswer(text string) (id string, answer approvals.Answer, isCommand bool) {
	fields := strings.Fields(normalCommand(text))
	if len(fields) == 0 || !slices.Contains([]string{"/approve", "/deny"}, strings.ToLower(fields[0])) {
		if answer.Decision = decisionOf(text); answer.Decision == approvals.AllowAlways {
			answer.Decision = ""
		}
		return "", answer, false
	}
	rest := fields[1:]
	if len(rest) > 0 && approvalID.MatchString(strings.ToLower(rest[0])) {
		id, rest = rest[0], rest[1:]
	}
	switch {
	case strings.EqualFold(fields[0], "/deny"):
		answer.Decision = approvals.Denied
	case len(rest) == 0:
		answer.Decision = approvals.AllowOnce
	default:
		answer.Decision, rest = decisionOf(rest[0]), rest[1:]
	}
	answer.Reason = strings.Join(rest, " ")
	return id, answer, true
}

// answerApproval takes a message as an answer, if it is one. A bare word is one only
// from an owner who is addressing the bot, in a chat that was showing a card when it came.
func (a *account) answerApproval(ctx context.Context, m channel.Message, receivedAt int64) (reply string, handled bool, err error) {
	id, answer, isCommand := parseAnswer(m.Text)
	isOwner := m.From.FromOwner(a.Config())
	if m.ByBot || !isCommand && (answer.Decision == "" || !isOwner || m.From.Group != "" && !m.Addressed) {
		return "", false, nil
	}
	if id != "" && answer.Decision == approvals.Denied {
		// The first word of a reason, such as "suspicious", can have the shape of an id.
		if _, err := a.Approvals.Get(ctx, everyone(), id); errors.Is(err, approvals.ErrNotFound) {
			id, answer.Reason = "", strings.TrimSpace(id+" "+answer.Reason)
		}
	}
	if id == "" && isOwner {
		shown, err := a.cardsShown(ctx, m.From, receivedAt)
		if err != nil || len(shown) == 0 && !isCommand {
			return "", false, err
		}
		if len(shown) > 1 {
			return a.words().Sprintf("Several requests are waiting. Please press a button, or name one: %s", markup.Literal("/approve "+strings.Join(shown, ", /approve "))), true, nil
		}
		id = strings.Join(shown, "")
	}
	reply, err = a.decide(ctx, m.From, id, answer)
	return reply, true, err
}

// cardsShown returns the pending requests whose cards were in a chat by a time.
func (a *account) cardsShown(ctx context.Context, in security.Chat, by int64) (ids []string, err error) {
	pending, err := a.Approvals.Pending(ctx, everyone())
	for _, r := range pending {
		card, err := a.DB.Mail(ctx, store.Outbox, cardKey(r.ID, in))
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
		if card.MessageID != "" && card.DoneAt != 0 && card.DoneAt <= by && (!r.Sender.Owner || r.Unattended || r.Chat.Topic == in.Topic) {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}
