package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/security"
)

func owner() security.Principal { return security.Principal{User: "owner", Owner: true} }

// route is where one of OpenClaw's sessions belongs here.
type route struct {
	agent, name string
	// who has the session in their space. A group's is in the owners'.
	who security.Principal
	// last is the direct chat in which it last heard from someone, if that is known.
	last security.Chat
	// key is the stored key, once that is settled.
	key  string
	note string
}

// routeOf asks the gateway's own routing where the next message of a conversation will go.
func (m *move) routeOf(folder string, c conversation) route {
	r := route{agent: strings.ToLower(folder), name: strings.ToLower(strings.TrimSpace(c.key)), who: owner(), last: m.lastChat(c.entry)}
	if rest, ok := strings.CutPrefix(r.name, "agent:"); ok {
		r.agent, r.name, _ = strings.Cut(rest, ":")
	}
	parts := strings.Split(r.name, ":")
	direct := slices.IndexFunc(parts, func(part string) bool { return part == "direct" || part == "dm" })
	switch {
	case r.name == "" || r.name == "main" || r.name == m.mainKey || r.name == "global":
		r.name, r.note = "main", m.noteOnMain(r.last)
	case len(parts) >= 3 && (parts[1] == "group" || parts[1] == "channel"):
		r.name = groupName(parts, c.entry.ParentKey)
	case direct >= 0 && direct <= 2 && direct < len(parts)-1:
		m.routeDirect(&r, parts[:direct], parts[direct+1], parts[direct+2:])
	}
	return r
}

// groupName follows our adapters where their words differ from OpenClaw's.
func groupName(parts []string, parentKey string) string {
	switch parts[0] {
	case "slack":
		parts[1] = "channel"
	case "feishu":
		if len(parts) == 5 && parts[3] == "topic" {
			parts[3] = "thread"
		}
	case "discord":
		// There, a thread is a channel like any other.
		if _, parent, ok := strings.Cut(parentKey, ":discord:channel:"); ok && len(parts) == 3 && parent != parts[2] {
			parts = []string{"discord", "channel", parent, "thread", parts[2]}
		}
	}
	return strings.Join(parts, ":")
}

// routeDirect takes the parts of a key before and after its peer: channel and account, and a thread.
func (m *move) routeDirect(r *route, before []string, peer string, after []string) {
	from := agents.Origin{Chat: security.Chat{Channel: r.last.Channel, Account: r.last.Account, SenderID: peer}}
	if len(before) > 0 {
		from.Channel = before[0]
	}
	if len(before) > 1 {
		from.Account = before[1]
	}
	for name, identities := range m.cfg.Session.IdentityLinks {
		if strings.EqualFold(name, peer) && len(identities) > 0 {
			i := slices.IndexFunc(identities, func(identity string) bool { return strings.HasPrefix(identity, from.Channel+":") })
			from.Channel, from.SenderID, _ = strings.Cut(identities[max(i, 0)], ":")
		}
	}
	if from.Channel == "" {
		r.name, r.note = asideName(r.name), "it does not say which service its person is on, so only owners see it"
		return
	}
	from.SenderID = m.spelling(from.SenderID)
	r.who = from.Sender(m.cfg, false)
	// Under dmScope main, an owner's old direct chat must not take the place of the main session.
	if name := agents.RouteOf(m.cfg, from).Name; len(after) == 0 && (name != "main" || !r.who.Owner) {
		r.name = name
	} else if len(after) == 0 {
		r.note = "it can be read, but under session.dmScope main an owner's chat goes on in the main session"
	}
}

// spelling gives an owner's id its letter case back, which a session key has lost.
func (m *move) spelling(sender string) string {
	for _, entry := range m.cfg.Commands.OwnerAllowFrom {
		if id := entry[strings.LastIndexByte(entry, ':')+1:]; strings.EqualFold(id, sender) {
			return id
		}
	}
	return sender
}

func (m *move) lastChat(e entry) security.Chat {
	at := cmp.Or(e.Delivery.Context, e.DeliveryContext, address{cmp.Or(e.LastChannel, e.Channel), e.LastTo, e.LastAccount})
	chat := security.Chat{Channel: string(at.Channel), Account: strings.ToLower(at.Account)}
	if chat.Channel == "webchat" {
		return security.Chat{}
	}
	if to := strings.TrimPrefix(strings.TrimPrefix(string(at.To), chat.Channel+":"), "user:"); !strings.Contains(to, ":") && !strings.HasPrefix(to, "-") {
		chat.SenderID = m.spelling(to)
	}
	return chat
}

// noteOnMain says what keeps the main session from going on in the chat where it was. It may
// hold several people's words and the owner's memory, so it is never given to anyone else.
func (m *move) noteOnMain(last security.Chat) string {
	switch {
	case last.SenderID == "":
	case !last.FromOwner(m.cfg):
		return "only owners can go on with it, and " + last.Channel + ":" + last.SenderID + ", who last wrote in it, is none; if that is you, add it to commands.ownerAllowFrom"
	case agents.RouteOf(m.cfg, agents.Origin{Chat: last}).Name != "main":
		return "to go on with it in " + last.Channel + ", set session.dmScope to main"
	}
	return ""
}

// asideName is for a conversation that cannot have its own name.
func asideName(name string) string { return "openclaw:" + name }
