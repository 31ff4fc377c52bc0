package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakechat"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/fakefeishu"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/faketelegram"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestWhereAndHowChatsAreAnswered(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"origins": eachReplyGoesToItsOrigin, "quiet": statusCanBeTurnedOff, "failure": aFailureIsToldInTheAccountsLanguage,
		"webhook": telegramsWebhookTakesOnlyItsSecret, "add": aBotIsAddedOnlyIfItsCredentialsWork, "unstored": nothingIsAcknowledgedUnstored,
		"two services": repliesKeepToTheirService, "refused": anotherBotTellsOfARefusedOne, "new bot": aNewBotsMessagesAreNoRepeats, "names": telegramNotifiesNobodyByName,
	})
}

// withSecondBot adds an account that shares the first one's settings, on a fake of its own.
func withSecondBot(t *testing.T, opts botOptions) (first, second bot) {
	other := faketelegram.New(t)
	opts.account += "accounts: {Shop: {" + other.Settings() + "}}"
	first = telegramBot(t, opts)
	second = first
	second.Service, second.Room = other, other.Chats()
	return first, second
}

func eachReplyGoesToItsOrigin(t *testing.T) {
	release := make(chan struct{})
	home, shop := withSecondBot(t, botOptions{
		account: "streaming: off, ",
		config:  duo + "session: {dmScope: main}\nbindings: [{agentId: writer, match: {channel: telegram, accountId: shop, peer: {kind: direct, id: '500002'}}}]",
		special: func(r fakemodel.Request) *fakemodel.Reply {
			if strings.HasPrefix(heard(r), "slow") {
				<-release
			}
			return nil
		},
	})
	home.g.Write("workspace-writer/SOUL.md", "You write.")
	home.say(home.owner, spawn("writer", "slow task"))
	home.await(home.owner, "accepted")
	shop.say(shop.owner, "slow question")
	awaitHeard(t, home.g, "slow question")
	home.say(home.owner, "from home")
	home.say(home.guest, "@writer by name")
	shop.say(shop.guest, "by binding")
	wantIn(t, awaitHeard(t, home.g, "by binding").System, "You write.")
	close(release)
	home.await(home.owner, "relay [Writer] re slow task")
	home.await(home.owner, "re from home")
	home.await(home.guest, "re by name")
	home.settleOutbox()
	home.wantTexts(home.guest, "[Writer]\nre by name")
	shop.wantTexts(shop.owner, "re slow question")
	shop.wantTexts(shop.guest, "re by binding")

	shop.Set(fakechat.Faults{Revoked: true})
	shop.Drop()
	wantIn(t, home.await(home.owner, "telegram:shop is switched off").Text, "botToken")
}

// onTwoServices has one owner, with one session for all direct chats, on Feishu and on Telegram.
func onTwoServices(t *testing.T, special func(fakemodel.Request) *fakemodel.Reply) (feishu, telegram bot) {
	feishu = newBot(t, fakefeishu.New(t, 1), botOptions{special: special})
	other := faketelegram.New(t)
	telegram = feishu
	telegram.Service, telegram.Room, telegram.owner, telegram.guest = other, other.Chats(), other.Person(1), other.Person(2)
	feishu.g.Write("crewgate.yaml", fmt.Sprintf(`$include: rig.yaml
commands: {ownerAllowFrom: ['feishu:%s', 'telegram:%s']}
channels:
  feishu: {%s, streaming: off, allowFrom: [%q]}
  telegram: {%s, streaming: off, allowFrom: [%q]}
session: {dmScope: main, identityLinks: {ann: ['feishu:%[1]s', 'telegram:%[2]s']}}
`, feishu.owner, telegram.owner, feishu.Settings(), feishu.guest, telegram.Settings(), telegram.guest)+duo)
	return feishu, telegram
}

func repliesKeepToTheirService(t *testing.T) {
	release := make(chan struct{})
	feishu, telegram := onTwoServices(t, func(r fakemodel.Request) *fakemodel.Reply {
		switch {
		case strings.HasPrefix(heard(r), "slow"):
			<-release
		case heard(r) == "hush":
			return new(says("NO_REPLY"))
		}
		return nil
	})
	g := feishu.g
	g.Start()
	feishu.say(feishu.owner, spawn("writer", "slow task")+order("cron", "action", "add", "job", json.RawMessage(
		`{"name":"nudge","schedule":{"kind":"every","everyMs":86400000},"payload":{"kind":"agentTurn","message":"nudge"}}`)))
	feishu.await(feishu.owner, "accepted")
	telegram.say(telegram.owner, "slow question")
	wantIn(t, string(awaitHeard(t, g, "slow question").Body), "slow task")
	feishu.say(feishu.owner, "meanwhile")
	c := g.Owner()
	rig.Eventually(t, "the message waits", func() bool {
		return slices.ContainsFunc(statusOf(c).Active, func(a protocol.Activity) bool { return a.Queued == 1 })
	})
	feishu.say(feishu.guest, "@writer hush")
	telegram.say(telegram.guest, "a guest")
	telegram.await(telegram.guest, "re a guest")
	close(release)
	feishu.await(feishu.owner, "relay [Writer] re slow task")
	feishu.await(feishu.owner, "re meanwhile")

	telegram.say(telegram.owner, "last word")
	telegram.await(telegram.owner, "re last word")
	g.Run("cron", "run", rig.Call[protocol.CronList[agents.Job]](c, "cron.list", struct{}{}).Jobs[0].ID)
	feishu.await(feishu.owner, "re nudge")
	awaitHeard(t, g, "hush")
	telegram.settle()
	telegram.wantTexts(telegram.owner, "re slow question", "re last word")
	if feishu.wantTexts(feishu.guest); len(feishu.Texts(feishu.owner)) != 4 {
		t.Errorf("the chat shows %q", feishu.Texts(feishu.owner))
	}
}

func anotherBotTellsOfARefusedOne(t *testing.T) {
	feishu, telegram := onTwoServices(t, nil)
	feishu.Set(fakechat.Faults{Revoked: true})
	feishu.g.Start()
	telegram.await(telegram.owner, "feishu:default is switched off")
}

func aNewBotsMessagesAreNoRepeats(t *testing.T) {
	b := telegramBot(t, botOptions{})
	first := b.send(fakechat.Incoming{Text: "to the old bot"})
	b.await(b.owner, "re to the old bot")
	next := faketelegram.NewBot(t, 7000002)
	b.g.Write("crewgate.yaml", strings.Replace(b.g.Read("crewgate.yaml"), b.Settings(), next.Settings(), 1))
	b.Service, b.Room, first.Text = next, next.Chats(), "to the new bot"
	b.Deliver(first)
	b.await(b.owner, "re to the new bot")
}

func telegramNotifiesNobodyByName(t *testing.T) {
	const spared = "ann@example.com https://example.com/@page"
	b := telegramBot(t, botOptions{account: "streaming: off", special: replies(map[string]fakemodel.Reply{
		"call": says("Ask @alice, \\@bobby or @**carol** about `@types/node` " + spared),
	})})
	b.mention(b.owner, "call")
	b.say(b.owner, "call")
	post := b.await(b.group, "about")
	if wantIn(t, post.Text, "@types/node "+spared); post.Pings {
		t.Errorf("the post notifies someone: %q", post.Raw)
	}
	b.await(b.owner, "Ask @alice")
}

func statusCanBeTurnedOff(t *testing.T) {
	var quiet, lively bot
	other := faketelegram.New(t)
	lively = telegramBot(t, botOptions{account: "accounts: {quiet: {streaming: false, " + other.Settings() + "}}"})
	quiet = lively
	quiet.Service, quiet.Room = other, other.Chats()
	work := order("exec", "command", "until [ -e go ]; do sleep 0.05; done; echo built", "yieldMs", 120_000)
	quiet.say(quiet.owner, work)
	awaitRequests(t, quiet.g, 1)
	lively.say(lively.guest, work)
	lively.awaitPost(lively.guest, "a status", fakechat.Post.IsDraft)
	lively.g.Write("workspace/go", "")
	if post := quiet.await(quiet.owner, "built"); len(quiet.History(quiet.owner)) != 1 || len(post.Versions) != 1 {
		t.Errorf("the quiet chat has had %+v", quiet.History(quiet.owner))
	}
}

func aFailureIsToldInTheAccountsLanguage(t *testing.T) {
	b := telegramBot(t, botOptions{special: replies(map[string]fakemodel.Reply{
		"fail": {Status: 400}, "hush": says("NO_REPLY"), "leak": says("It is " + faketelegram.Token + " or sk-ant-api03-abcdefghijklmnopqrstuvwxyz0123456789"),
	})})
	b.g.Run("config", "set", "channels.telegram.language", "zh")
	rig.Call[struct{}](b.g.Owner(), "config.reload", struct{}{})
	b.say(b.guest, "hush")
	b.say(b.owner, "fail")
	b.await(b.owner, "抱歉，这件事没能完成")
	b.say(b.owner, "/start")
	b.await(b.owner, "列出这些命令")
	b.say(b.owner, "leak")
	wantNotIn(t, b.await(b.owner, "It is").Text, faketelegram.Token, "abcdefghijklmnopqrstuvwxyz")
	b.wantTexts(b.guest)
}

func telegramsWebhookTakesOnlyItsSecret(t *testing.T) {
	service, address := faketelegram.New(t), new(atomic.Value)
	service.Reach = func(url string) string {
		return address.Load().(string) + strings.TrimPrefix(url, "https://bot.example.com")
	}
	b := startBot(t, service, botOptions{account: "webhookUrl: 'https://bot.example.com/telegram-webhook', webhookSecret: a-secret-of-ours"})
	address.Store(b.g.HTTP(""))
	forged := `{"update_id":1,"message":{"message_id":77,"from":{"id":` + b.owner + `},"chat":{"id":` + b.owner + `,"type":"private"},"text":"forged"}}`
	httpCall(t, b.g.HTTP("/telegram-webhook"), forged, "X-Telegram-Bot-Api-Secret-Token", "a-guess").is(http.StatusUnauthorized)
	httpCall(t, b.g.HTTP("/telegram-webhook"), forged).is(http.StatusUnauthorized)
	b.DeliverUnknown()
	b.say(b.owner, "hello")
	b.await(b.owner, "re hello")
	b.settle()
	b.wantTexts(b.owner, "re hello")
}

func aBotIsAddedOnlyIfItsCredentialsWork(t *testing.T) {
	service, g := faketelegram.New(t), rig.Start(t, rig.Options{})
	add := func(token string) (string, error) {
		cmd := g.Command("channels", "add", "Telegram", "--account", "my-bot", "--api-root", service.URL)
		cmd.Stdin = strings.NewReader(token + " \r\n")
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	before := g.Read("crewgate.yaml")
	if output, err := add("1:wrong"); err == nil || !strings.Contains(output, "nothing was changed: the botToken") || g.Read("crewgate.yaml") != before || g.Read(".env") != "" {
		t.Errorf("a wrong token: %s", output)
	}
	output, _ := add(faketelegram.Token)
	wantIn(t, output, "@BotFather", "@crew_bot is set up as telegram:my-bot", "pairing approve")
	wantNotIn(t, output+g.Read("crewgate.yaml")+g.Run("config", "get", "channels"), faketelegram.Token)
	rig.Eventually(t, "it connects", func() bool { return strings.Contains(g.Run("channels", "status"), "connected for") })
}

func nothingIsAcknowledgedUnstored(t *testing.T) {
	b := telegramBot(t, botOptions{sqlite: true})
	b.g.Stop()
	tamper(t, b.g, `CREATE TRIGGER full_disk BEFORE INSERT ON inbox BEGIN SELECT RAISE(ABORT, 'the disk is full'); END; INSERT INTO notices VALUES ('a', 9000000000000, 1, '')`)
	b.say(b.owner, "keep me")
	b.g.Start()
	if wantIn(t, b.awaitState("unhealthy").Problem, "the disk is full"); b.Unacknowledged() != 1 {
		t.Error("the message was acknowledged")
	}
	b.g.Kill()
	tamper(t, b.g, `DROP TRIGGER full_disk; DELETE FROM notices`)
	b.g.Start()
	b.await(b.owner, "re keep me")
}

// BenchmarkFiveHundredChats has 500 people write at once, one of whom the service keeps
// throttling. The floor is the time that its limit on all requests takes for the others.
func BenchmarkFiveHundredChats(b *testing.B) {
	const people = 500
	for name, open := range chatServices() {
		b.Run(name, func(b *testing.B) {
			bot := newBot(b, open(b), botOptions{account: "dmPolicy: open"})
			bot.g.Write("crewgate.yaml", strings.Replace(bot.g.Read("crewgate.yaml"), "allowFrom: [", "allowFrom: ['*', ", 1))
			bot.g.Start()
			bot.awaitState("connected")
			bot.Set(fakechat.Faults{Throttled: bot.Person(10)})
			began := time.Now()
			for n := range people {
				bot.say(bot.Person(10+n), fmt.Sprint("hello ", n))
			}
			var times []time.Duration
			for n := 1; n < people; n++ {
				times = append(times, bot.await(bot.Person(10+n), fmt.Sprint("re hello ", n)).At.Sub(began))
			}
			if waiting := rig.Call[protocol.Channels](bot.g.Owner(), "channels.status", struct{}{}).Accounts[0].Waiting; waiting == 0 {
				b.Error("the throttled chat was answered")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(slices.Max(times).Seconds(), "s")
			b.ReportMetric(bot.Least(people-1).Seconds(), "s-floor")
			b.ReportMetric(float64(bot.TooFast()), "too-fast")
			b.ReportMetric(load.ResidentMiB(b, bot.g.PID()), "MiB")
		})
	}
}
