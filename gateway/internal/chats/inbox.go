package chats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/channel"
	"github.com/crewgate/crewgate/gateway/internal/markup"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

const (
	// longestIDs is far more than any service's. Storing longer ones would fail, and the service would send them for ever.
	longestIDs = 512
	// A message is skipped if this many wait in its chat, in either direction, or as many as the account then has room for.
	mostInChat, mostInAccount = 1000, 10_000
)

// Receive is a part of channel.Sink.
func (a *account) Receive(ctx context.Context, m channel.Message) error {
	m.From.Channel, m.From.Account = a.initial.Service, a.initial.ID
	cfg, settings, lane := a.Config(), a.settings(), agents.LaneOf(m.From)
	key := a.name + ":" + lane.Name + ":" + m.ID
	if len(key)+len(m.From.SenderID) > longestIDs {
		a.log.Warn("a message is dropped, as its ids are too long", "bytes", len(key)+len(m.From.SenderID))
		return nil
	}
	if _, err := a.DB.Mail(ctx, store.Inbox, key); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	if admitted, err := a.admits(ctx, cfg, settings, m, key); !admitted || a.senders.looping(m) {
		return err
	}
	if strings.TrimSpace(m.Text+m.Quote+m.QuoteRef) == "" && !slices.ContainsFunc(m.Attachments, func(a channel.Attachment) bool { return a.Ref != "" }) {
		// A sticker between people needs no apology, and a bare mention is a call for help.
		if m.From.Group != "" && !m.Addressed {
			return nil
		} else if len(m.Attachments) == 0 {
			m.Text = "/help"
		}
	}
	// One person's slow download holds up nobody else in a group.
	own := store.Lane{Account: lane.Account, Name: lane.Name + ":" + m.From.SenderID}
	if crowded, err := a.crowded(ctx, own, lane); err != nil {
		return err
	} else if crowded {
		notice := a.replyTo(m, a.words().Of("I am too far behind here, so I skipped this message and any that follow before I catch up. Please send it again later."))
		return a.DB.Commit(ctx, notice.Queue(fmt.Sprint("behind:", a.name, ":", m.From.SenderID, ":", time.Now().Unix()/3600)))
	}
	if !m.From.FromOwner(cfg) && !a.senders.withinRate(m.From.SenderID, settings.MessagesPerMinute) {
		if m.ByBot {
			return nil
		}
		notice := a.replyTo(m, a.words().Of("That is more than I can take in a minute, so I skipped this message and any that follow too soon. Please wait a little, and send it again."))
		return a.DB.Commit(ctx, notice.Queue(fmt.Sprint("slow:", a.name, ":", m.From.SenderID, ":", time.Now().Unix()/60)))
	}
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return a.DB.Commit(ctx, store.Inbox.Add(store.Mail{Key: key, Lane: own, At: time.Now().UnixMilli(), Body: body}))
}

func (a *account) crowded(ctx context.Context, in, out store.Lane) (bool, error) {
	for box, lane := range map[store.Mailbox]store.Lane{store.Inbox: in, store.Outbox: out} {
		if waiting, err := a.DB.Waiting(ctx, box, lane); err != nil || waiting.Own >= min(mostInChat, mostInAccount-waiting.All) {
			return true, err
		}
	}
	return false, nil
}

func (a *account) admits(ctx context.Context, cfg *configs.Config, settings configs.ChannelAccount, m channel.Message, key string) (bool, error) {
	switch judge(cfg, settings, m) {
	case admit:
		return true, nil
	case admitIfPaired:
		paired, err := a.paired(ctx, m.From)
		if !paired && err == nil && m.From.Group == "" {
			err = a.offerCode(ctx, m.From)
		}
		return paired && err == nil, err
	case unlistedGroup:
		return false, a.DB.Commit(ctx, a.replyTo(m, a.words().Sprintf("I am not set up for this group. To admit it, run:\n\n`crewgate config set '%s' true`", groupKey(settings, m.From))).Queue("hint:"+key))
	}
	a.log.Debug("a message is ignored", "sender", m.From.SenderID, "group", m.From.Group)
	return false, nil
}

// groupKey is the setting that admits a group.
func groupKey(s configs.ChannelAccount, chat security.Chat) string {
	key := "channels." + s.Service
	if s.ID != "default" {
		key += fmt.Sprintf(".accounts[%q]", s.ID)
	}
	if chat.Guild != "" {
		return fmt.Sprintf("%s.guilds[%q].channels[%q].enabled", key, chat.Guild, chat.Group)
	}
	return fmt.Sprintf("%s.%s[%q].enabled", key, cmp.Or(map[string]string{"slack": "channels"}[s.Service], "groups"), chat.Group)
}

func (a *account) replyTo(m channel.Message, text string) agents.Delivery {
	return agents.Delivery{To: m.From, ReplyTo: m.ID, Text: text}
}

// takeNext deals with a lane's first message. Whatever that leads to is keyed by
// the message, so it can be done again after a crash.
func (a *account) takeNext(ctx context.Context, lane string, _ *struct{}) time.Duration {
	if a.awaitIdentity(ctx) != nil {
		return idle
	}
	mail, err := a.DB.NextMail(ctx, store.Inbox, store.Lane{Account: a.name, Name: lane})
	if errors.Is(err, store.ErrNotFound) {
		return idle
	}
	if err == nil {
		err = a.take(ctx, mail)
	}
	if err != nil && ctx.Err() == nil {
		a.log.Error("a message cannot be taken in yet", "error", a.explain(err))
		_ = sleep(ctx, 5*time.Second)
	}
	return 0
}

func (a *account) take(ctx context.Context, mail store.Mail) error {
	done := store.Inbox.Finish(mail.Key, time.Now().UnixMilli())
	var m channel.Message
	if err := json.Unmarshal(mail.Body, &m); err != nil {
		a.log.Error("a stored message is damaged, and is dropped", "key", mail.Key, "error", err)
		return a.DB.Commit(ctx, done)
	}
	reply, handled, err := a.answerApproval(ctx, m, mail.At)
	if !handled && err == nil {
		reply, err = a.submit(ctx, m, mail.Key)
	}
	if err != nil {
		return err
	}
	if reply != "" {
		done = store.All(done, a.replyTo(m, reply).Queue("reply:"+mail.Key))
	}
	return a.DB.Commit(ctx, done)
}

// submit hands a message to its agent, and returns what the sender must be told of any part that it did not get.
func (a *account) submit(ctx context.Context, m channel.Message, key string) (reply string, err error) {
	cfg := a.Config()
	origin := agents.Origin{Chat: m.From, MessageID: m.ID, Kind: m.Kind, Roles: m.Roles, Team: m.Team}
	message := agents.Message{RunID: key, Origin: &origin, Sender: origin.Sender(cfg, m.ByBot), Text: normalCommand(m.Text), Quote: m.Quote, Literal: m.ByBot}
	if m.From.Group != "" {
		message.Instructions = rulesOf(a.settings(), m.From).SystemPrompt
	}
	complaints := a.download(ctx, m, &message)
	if strings.TrimSpace(message.Text) == "" && message.Quote != "" {
		message.Text = "(see the quoted message)"
	}
	if strings.TrimSpace(message.Text) != "" || len(message.Images)+len(message.Files) > 0 || complaints == nil {
		err = a.Agents.Submit(ctx, message, func(agents.Receipt) {})
	}
	if slices.ContainsFunc([]error{agents.ErrInvalid, agents.ErrForbidden, agents.ErrNotFound, agents.ErrConflict, agents.ErrBusy}, func(kind error) bool { return errors.Is(err, kind) }) {
		complaints, err = append(complaints, a.words().Sprintf("I could not take this message: %s", markup.Literal(err.Error()))), nil
	}
	return strings.Join(complaints, "\n"), cmp.Or(ctx.Err(), err)
}

// normalCommand takes the slash of a Chinese keyboard, and the command with which Telegram opens a chat.
func normalCommand(text string) string {
	trimmed := strings.TrimSpace(text)
	if rest, wide := strings.CutPrefix(trimmed, "／"); wide {
		return "/" + rest
	} else if trimmed == "/start" {
		return "/help"
	}
	return text
}

// isCommand reports whether a text is for the gateway itself, and so needs no mention.
func isCommand(text string) bool {
	fields := strings.Fields(strings.ToLower(normalCommand(fmt.Sprintf("%.64s", text))))
	return len(fields) > 0 && (slices.Contains([]string{"/approve", "/deny", "/reset"}, fields[0]) ||
		slices.ContainsFunc(agents.Commands(), func(c agents.Command) bool { return "/"+c.Name == fields[0] }))
}
