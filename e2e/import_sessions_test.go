package e2e

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/fakechat"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/faketelegram"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
)

func layouts() map[string]func(oldHome, ...oldSession) {
	return map[string]func(oldHome, ...oldSession){"files": oldHome.fileSessions, "database": oldHome.storeSessions}
}

func tangledSession() oldSession {
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	return oldSession{key: "agent:main:main", live: []int{1, 2, 3, 4, 6, 7, 8, 9, 11}, events: append(oldExchange("forgotten question", "forgotten answer", "kept question"),
		oldEvent("call", "e2", `"type":"message","message":{"role":"assistant","provider":"fake","model":"test","api":"openai-responses","content":[
			{"type":"thinking","thinking":"musing","thinkingSignature":"stale"},{"type":"toolCall","id":"call_1|fc_2","name":"web_fetch","arguments":{"url":"https://example.com"}}]}`),
		oldEvent("left", "call", oldMessage("user", "abandoned branch")),
		oldEvent("result", "call", `"type":"message","message":{"role":"toolResult","toolCallId":"call_1|fc_2","toolName":"web_fetch","content":[{"type":"text","text":"page with `+fakemodel.Key+`"}]}`),
		oldEvent("note", "result", `"type":"custom","data":"bookkeeping"`),
		oldEvent("short", "note", `"type":"compaction","summary":"the gist","firstKeptEntryId":"e2"`),
		oldEvent("photo", "short", `"type":"message","message":{"role":"user","content":[{"type":"image","mimeType":"image/png","data":"`+pixel+`"}]}`),
		`{"type":"message","id":"cut`,
		oldEvent("open", "photo", `"type":"message","message":{"role":"assistant","content":[{"type":"toolCall","id":"c9","name":"exec","arguments":{"command":"touch ran"}}]}`),
	)}
}

func TestImportedConversationGoesOnWithEveryProvider(t *testing.T) {
	t.Parallel()
	for layout, save := range layouts() {
		for _, wire := range fakemodel.Wires() {
			t.Run(layout+"/"+string(wire), func(t *testing.T) {
				t.Parallel()
				o, session := newOldHome(t), tangledSession()
				for i := range session.events {
					session.events[i] = strings.NewReplacer("\n", "", `"fake"`, `"`+string(wire)+`"`).Replace(session.events[i])
				}
				o.configure(wire, "")
				save(o, session)
				o.run().want(t, "agent:main:main", "imported")
				o.g.Start()
				c := o.g.Owner()
				c.Ask("main", "and now")
				wantOnly(t, contextOf(o.g), "the gist", "kept question", "https://example.com", "page with", "no recorded result", "and now",
					"!forgotten", "!abandoned", "!bookkeeping", "!musing", "!"+fakemodel.Key)
				wantOnly(t, strings.Join(c.History("main"), "\n"), "user: forgotten question", "assistant: forgotten answer", "!abandoned")
				wantOnly(t, c.Ask("main", "/trust"), "Sources: 1")
				if images := lastRequest(o.g).Messages; !strings.Contains(fmt.Sprintf("%+v", images), "Images:1") {
					t.Error("the picture was lost")
				}
			})
		}
	}
}

func TestImportFollowsResetsAndRewinds(t *testing.T) {
	t.Parallel()
	for layout, save := range layouts() {
		t.Run(layout, func(t *testing.T) {
			o := newOldHome(t)
			o.configure(fakemodel.Chat, "")
			save(o,
				oldSession{key: "agent:main:fresh", events: append(oldExchange("before", "earlier"), oldEvent("r", "e1", `"type":"reset"`), oldEvent("n", "r", oldMessage("user", "after")))},
				oldSession{key: "agent:main:rewound", events: append(oldExchange("first", "one", "regretted", "two"), oldEvent("l", "e3", `"type":"leaf","targetId":"e1"`))},
				oldSession{key: "agent:main:broken", events: []string{"not json"}},
				oldSession{key: "agent:main:user:alice:main", events: oldExchange("not hers")},
				oldSession{key: "agent:main:empty", events: oldExchange()})
			o.run().want(t, "agent:main:broken", "failed", "agent:main:empty", "ignored", "agent:main:user:alice:main", "imported agent:main:openclaw:user:alice:main")
			o.g.Start()
			o.g.Owner().Ask("fresh", "go on")
			wantOnly(t, contextOf(o.g), "after", "!before")
			o.g.Owner().Ask("rewound", "go on")
			wantOnly(t, contextOf(o.g), "first", "!regretted")
			wantOnly(t, o.g.Run("sessions", "search", "before"), "agent:main:fresh")
		})
	}
}

func TestTranscriptsFromBeforeARolloverStaySearchable(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, "")
	o.storeSessions(oldSession{key: "agent:main:main", events: oldExchange("today")}, oldSession{before: "agent:main:main", events: oldExchange("yesterday")})
	o.run()
	o.g.Start()
	o.g.Owner().Ask("main", "go on")
	wantOnly(t, contextOf(o.g), "today", "!yesterday")
	wantOnly(t, o.g.Run("sessions", "search", "yesterday"), "agent:main:main")
}

func (o oldHome) bot(service fakechat.Service) bot {
	o.g.Start()
	b := bot{Service: service, Room: service.Chats(), t: o.t, g: o.g, owner: service.Person(1), guest: service.Person(2), group: service.Group(1), messages: new(atomic.Int32)}
	b.awaitState("connected")
	return b
}

// hears returns the context in which a person's next direct message is answered.
func (b bot) hears(person string) string {
	text := fmt.Sprint("message ", b.messages.Load())
	b.say(person, text)
	b.await(person, "re "+text)
	return contextOf(b.g)
}

func TestImportedChatsGoOnWithTheirOwnPeople(t *testing.T) {
	t.Parallel()
	for name, start := range chatServices() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o, service := newOldHome(t), start(t)
			owner, guest, group := service.Person(1), service.Person(2), service.Group(1)
			o.configure(fakemodel.Chat, fmt.Sprintf(`session: {dmScope: "per-channel-peer"}, commands: {ownerAllowFrom: ["%s:%s"]}, channels: {$include: "channels.yaml"}`, name, owner))
			o.write("channels.yaml", fmt.Sprintf("%s: {%s, language: en, %s}", name, service.Settings(), service.Admitting(group, "")))
			o.write("credentials/"+name+"-allowFrom.json", fmt.Sprintf(`{"version":1,"allowFrom":[%q]}`, guest))
			kind := map[string]string{"telegram": ":group:", "feishu": ":group:", "slack": ":group:", "discord": ":channel:"}[name]
			o.fileSessions(
				oldSession{key: strings.ToLower("agent:main:" + name + ":direct:" + owner), events: oldExchange("owner's past")},
				oldSession{key: strings.ToLower("agent:main:" + name + ":dm:" + guest), events: oldExchange("guest's past")},
				oldSession{key: strings.ToLower("agent:main:" + name + kind + group), events: oldExchange("group's past")})
			o.run()
			b := o.bot(service)
			wantOnly(t, b.hears(owner), "owner's past", "!guest's")
			wantOnly(t, b.hears(guest), "guest's past", "!owner's")
			b.mention(guest, "together")
			b.await(group, "together")
			wantOnly(t, contextOf(o.g), "group's past", "!guest's", "!owner's")
		})
	}
}

func TestSharedMainSessionIsOnlyEverAnOwners(t *testing.T) {
	t.Parallel()
	o, service := newOldHome(t), faketelegram.New(t)
	me, other := service.Person(1), service.Person(2)
	o.configure(fakemodel.Chat, `channels: {telegram: {`+service.Settings()+`}}`)
	exec := o.sharedDatabase()
	exec(`INSERT INTO channel_pairing_allow_entries VALUES ('telegram', 'default', ?), ('telegram', 'default', ?), ('whatsapp', 'default', '+15550100')`, me, other)
	o.storeSessions(oldSession{key: "agent:main:main", more: `"delivery":{"context":{"channel":"telegram","to":"telegram:` + me + `"}},`, events: oldExchange("private past")})
	o.run().want(t, "agent:main:main", "imported telegram:"+me, "whatsapp:default:+15550100", "unsupported", "session.dmScope", "mapped added")

	o.g.Run("config", "set", "commands.ownerAllowFrom", `["telegram:`+me+`"]`)
	b := o.bot(service)
	wantOnly(t, b.hears(other), "!private past")
	wantOnly(t, b.hears(me), "private past")
}

func TestImportMovesAChatWhenItsPersonBecomesAnOwner(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, `session: {dmScope: "per-peer", identityLinks: {ann: ["slack:U7"]}}`)
	o.fileSessions(
		oldSession{key: "agent:main:direct:42", more: `"lastChannel":"telegram",`, events: oldExchange("mine")},
		oldSession{key: "agent:main:direct:ann", events: oldExchange("hers")},
		oldSession{key: "agent:main:direct:43", events: oldExchange("whose")})
	o.run().want(t, "agent:main:direct:42", "imported agent:main:user:42@telegram:direct:42",
		"agent:main:direct:ann", "imported agent:main:user:ann:direct:ann", "agent:main:direct:43", "imported agent:main:openclaw:direct:43")
	o.g.Run("config", "set", "commands.ownerAllowFrom", `["telegram:42"]`)
	o.run()
	wantOnly(t, o.g.Run("sessions", "list"), "agent:main:direct:42", "!42@telegram")
}

func TestSecondImportKeepsWhatWasSaidHere(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, "")
	sessions := func(more ...string) (all []oldSession) {
		for _, name := range []string{"untouched", "continued", "deleted"} {
			all = append(all, oldSession{key: "agent:main:" + name, events: oldExchange(append([]string{"q", "a"}, more...)...)})
		}
		return all
	}
	o.fileSessions(sessions()...)
	o.run()
	o.run().want(t, "agent:main:untouched", "unchanged")
	o.g.Start()
	o.g.Owner().Ask("continued", "said here")
	o.g.Owner().Ask("main", "here first")
	if text, err := o.g.Try("import", "openclaw"); err == nil || !strings.Contains(text, "stop it") {
		t.Errorf("an import beside a running gateway gave %v: %s", err, text)
	}
	o.g.Run("sessions", "delete", "agent:main:deleted")

	o.fileSessions(append(sessions("said there"), oldSession{key: "agent:main:main", events: oldExchange("there too")})...)
	want := []string{"agent:main:untouched", "imported", "agent:main:continued", "kept", "agent:main:deleted", "kept", "agent:main:main", "imported agent:main:openclaw:main"}
	o.run("--dry-run").want(t, want...)
	o.g.Stop()
	o.run().want(t, want...)
	o.g.Start()
	for key, want := range map[string]string{
		"untouched": "user: q|assistant: a|user: said there", "continued": "user: q|assistant: a|user: said here|assistant: re said here",
		"main": "user: here first|assistant: re here first", "openclaw:main": "user: there too",
	} {
		if got := strings.Join(o.g.Owner().History(key), "|"); got != want {
			t.Errorf("%s holds %q, want %q", key, got, want)
		}
	}
}
