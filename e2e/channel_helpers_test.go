package e2e

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakechat"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/fakediscord"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/fakefeishu"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/fakeslack"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/faketelegram"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func chatServices() map[string]func(testing.TB) fakechat.Service {
	return map[string]func(testing.TB) fakechat.Service{
		"discord":  func(tb testing.TB) fakechat.Service { return fakediscord.New(tb) },
		"feishu":   func(tb testing.TB) fakechat.Service { return fakefeishu.New(tb, 1) },
		"slack":    func(tb testing.TB) fakechat.Service { return fakeslack.New(tb) },
		"telegram": func(tb testing.TB) fakechat.Service { return faketelegram.New(tb) },
	}
}

// together runs tests side by side, more of them than go test would: they mostly wait for a service's rate limit.
func together(t *testing.T, tests map[string]func(*testing.T)) {
	var all sync.WaitGroup
	places := make(chan struct{}, 6)
	for name, test := range tests {
		places <- struct{}{}
		all.Go(func() {
			defer func() { <-places }()
			t.Run(name, test)
		})
	}
	all.Wait()
}

// bot is a gateway with one chat account, which has an owner, a guest that is let in, and a group.
type bot struct {
	fakechat.Service
	*fakechat.Room
	t                   testing.TB
	g                   *rig.Gateway
	owner, guest, group string
	messages            *atomic.Int32
}

type botOptions struct {
	// account and group are further members of those YAML maps, and config is further lines.
	account, group, config string
	postgres, sqlite       bool
	// special gives the replies that are not those of delegates.
	special func(fakemodel.Request) *fakemodel.Reply
}

func newBot(tb testing.TB, service fakechat.Service, opts botOptions) bot {
	b := bot{Service: service, Room: service.Chats(), t: tb, owner: service.Person(1), guest: service.Person(2), group: service.Group(1), messages: new(atomic.Int32)}
	gateway := scripted(func(r fakemodel.Request) fakemodel.Reply {
		if opts.special != nil {
			if reply := opts.special(r); reply != nil {
				return *reply
			}
		}
		return delegates(r)
	})
	gateway.Config = fmt.Sprintf("commands: {ownerAllowFrom: ['%s:%s']}\nchannels:\n  %[1]s: {%[3]s, language: en, allowFrom: [%q], %s, %s}\n%s",
		service.Name(), b.owner, service.Settings(), b.guest, service.Admitting(b.group, opts.group), opts.account, opts.config)
	gateway.Postgres, gateway.SQLite = opts.postgres, opts.sqlite
	b.g = rig.New(tb, gateway)
	return b
}

func startBot(tb testing.TB, service fakechat.Service, opts botOptions) bot {
	b := newBot(tb, service, opts)
	b.g.Start()
	b.awaitState("connected")
	return b
}

func (b bot) awaitState(state string) (account protocol.ChannelAccount) {
	b.t.Helper()
	c := b.g.Owner()
	rig.Eventually(b.t, "the account is "+state, func() bool {
		accounts := rig.Call[protocol.Channels](c, "channels.status", struct{}{}).Accounts
		i := slices.IndexFunc(accounts, func(a protocol.ChannelAccount) bool { return a.Channel == b.Name() && a.State == state })
		if i >= 0 {
			account = accounts[i]
		}
		return i >= 0
	})
	return account
}

// send numbers a message and delivers it.
func (b bot) send(in fakechat.Incoming) fakechat.Incoming {
	in.N, in.Sender = int(b.messages.Add(1)), cmp.Or(in.Sender, b.owner)
	b.Deliver(in)
	return in
}

func (b bot) say(person, text string) { b.send(fakechat.Incoming{Sender: person, Text: text}) }

func (b bot) mention(person, text string) {
	b.send(fakechat.Incoming{Sender: person, Group: b.group, Mention: true, Text: text})
}

func (b bot) awaitPost(chat, what string, match func(fakechat.Post) bool) (found fakechat.Post) {
	b.t.Helper()
	defer func() {
		if found.ID == "" {
			b.t.Logf("the chat shows %.300q", b.Texts(chat))
		}
	}()
	rig.Eventually(b.t, "the chat shows "+what, func() bool {
		posts := b.Posts(chat)
		i := slices.IndexFunc(posts, match)
		if i >= 0 {
			found = posts[i]
		}
		return i >= 0
	})
	return found
}

// await returns the first finished post that holds a text.
func (b bot) await(chat, text string) fakechat.Post {
	b.t.Helper()
	return b.awaitPost(chat, text, func(p fakechat.Post) bool { return strings.Contains(p.Text, text) && !p.IsDraft() })
}

func (b bot) awaitCard(chat string) fakechat.Post {
	b.t.Helper()
	return b.awaitPost(chat, "a card", func(p fakechat.Post) bool { return len(p.Buttons) > 0 })
}

// settle returns once all that was delivered has been acknowledged and answered, and all answers have been sent.
func (b bot) settle() {
	b.t.Helper()
	mark := fmt.Sprint("mark ", b.messages.Load())
	b.say(b.guest, mark)
	b.await(b.guest, "re "+mark)
	c := b.g.Owner()
	rig.Eventually(b.t, "all is dealt with", func() bool { return b.Unacknowledged() == 0 && len(statusOf(c).Active) == 0 })
	b.settleOutbox()
}

func (b bot) settleOutbox() {
	b.t.Helper()
	c := b.g.Owner()
	rig.Eventually(b.t, "all is sent", func() bool {
		return !slices.ContainsFunc(rig.Call[protocol.Channels](c, "channels.status", struct{}{}).Accounts, func(a protocol.ChannelAccount) bool { return a.Waiting > 0 })
	})
}

func (b bot) wantTexts(chat string, want ...string) {
	b.t.Helper()
	if got := b.Texts(chat); !slices.Equal(got, want) {
		b.t.Errorf("the chat shows %.200q, want %.200q", got, want)
	}
}

// replies answers the messages that it has, and leaves the others to delegates.
func replies(to map[string]fakemodel.Reply) func(fakemodel.Request) *fakemodel.Reply {
	return func(r fakemodel.Request) *fakemodel.Reply {
		if reply, ok := to[heard(r)]; ok {
			return &reply
		}
		return nil
	}
}

// timesHeard counts the model calls that a message led to.
func timesHeard(g *rig.Gateway, message string) (n int) {
	for _, r := range g.Model.Requests() {
		if heard(r) == message {
			n++
		}
	}
	return n
}
