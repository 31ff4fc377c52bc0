package agents

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

// webChat is the channel of those who come with a key.
const webChat = "webchat"

// Origin is where a message came from, as bindings know it.
type Origin struct {
	security.Chat
	// Kind is group or channel for a Chat that has a Group.
	Kind string
	// MessageID is the service's id of the message.
	MessageID string
	// Roles and Team are Discord's and Slack's.
	Roles []string
	Team  string
}

// Route is the agent that gets a message, and the name of its session.
type Route struct {
	Agent string
	// Name is the session's key without "agent:<agent>:".
	Name string
	// Binding is the index of the one that decided, or -1.
	Binding int
}

// The tiers of a binding, of which the highest wins.
const (
	noMatch = iota
	anyAccount
	byAccount
	byTeam
	byGuild
	byRole
	anyPeer
	byParent
	byPeer
)

// RouteOf applies the bindings. Within a tier the first one wins.
func RouteOf(cfg *configs.Config, o Origin) Route {
	route, best, scope := Route{Agent: cfg.Agents.Default, Binding: -1}, noMatch, cfg.Session.DMScope
	for i, binding := range cfg.Bindings {
		if tier := o.tierOf(binding.Match); tier > best {
			route.Agent, route.Binding, best, scope = binding.AgentID, i, tier, cmp.Or(binding.Session.DMScope, cfg.Session.DMScope)
		}
	}
	route.Name = strings.ToLower(o.sessionName(scope, cfg.Session.IdentityLinks))
	return route
}

func (o Origin) account() string { return cmp.Or(strings.ToLower(o.Account), "default") }

func (o Origin) tierOf(m configs.BindingMatch) int {
	switch {
	case m.Channel == "" || !strings.EqualFold(m.Channel, o.Channel),
		m.AccountID != "*" && m.AccountID != o.account(),
		m.GuildID != "" && m.GuildID != o.Guild,
		m.TeamID != "" && m.TeamID != o.Team,
		len(m.Roles) > 0 && !slices.ContainsFunc(m.Roles, func(role string) bool { return slices.Contains(o.Roles, role) }):
		return noMatch
	case m.Peer.ID != "":
		return o.peerTier(m.Peer)
	case len(m.Roles) > 0:
		return byRole
	case m.GuildID != "":
		return byGuild
	case m.TeamID != "":
		return byTeam
	case m.AccountID != "*":
		return byAccount
	}
	return anyAccount
}

// peerTier takes group and channel for the same kind, as services differ in the word.
func (o Origin) peerTier(p configs.Peer) int {
	id := strings.ToLower(p.ID)
	is := func(other string) bool { return other != "" && id == strings.ToLower(other) }
	switch {
	case (p.Kind == "direct") != (o.Group == ""):
		return noMatch
	case id == "*":
		return anyPeer
	case o.Group == "" && is(o.SenderID), o.Topic == "" && is(o.Group), o.Topic != "" && (is(o.Group+o.topicName()) || o.Channel == "discord" && is(o.Topic)):
		return byPeer
	case is(o.Group):
		return byParent
	}
	return noMatch
}

func (o Origin) topicName() string {
	switch {
	case o.Topic == "":
		return ""
	case o.Channel == "telegram":
		return ":topic:" + o.Topic
	}
	return ":thread:" + o.Topic
}

func (o Origin) sessionName(dmScope string, links map[string][]string) string {
	if o.Group != "" {
		return o.Channel + ":" + cmp.Or(o.Kind, "group") + ":" + o.Group + o.topicName()
	}
	peer := cmp.Or(o.linkedName(links), o.SenderID)
	switch dmScope {
	case "main":
		return "main"
	case "per-peer":
		return "direct:" + peer
	case "per-account-channel-peer":
		return o.Channel + ":" + o.account() + ":direct:" + peer
	}
	return o.Channel + ":direct:" + peer
}

// linkedName returns the sender's name in session.identityLinks, if they have one.
func (o Origin) linkedName(links map[string][]string) string {
	for name, identities := range links {
		if slices.Contains(identities, strings.ToLower(o.Channel+":"+o.SenderID)) {
			return strings.ToLower(name)
		}
	}
	return ""
}

var plainID = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,50}$`)

// Sender names who wrote as a key's user would be named. A bot is never an owner.
func (o Origin) Sender(cfg *configs.Config, isBot bool) security.Principal {
	id := strings.ToLower(o.SenderID)
	if !plainID.MatchString(id) {
		id = fmt.Sprintf("%.16x", sha256.Sum256([]byte(o.SenderID)))
	}
	return security.Principal{User: cmp.Or(o.linkedName(cfg.Session.IdentityLinks), id+"@"+o.Channel), Owner: !isBot && o.FromOwner(cfg)}
}

// destination returns the session that a message is for. A group's is nobody's own.
func (s *settings) destination(m Message) (address, error) {
	if m.Origin == nil {
		to, err := resolve(s.Config, m.Sender, m.Session)
		return to, cmp.Or(err, s.admitsKey(to.agent, m.Sender))
	}
	route, space := RouteOf(s.Config, *m.Origin), m.Sender.Space()
	if m.Origin.Group != "" {
		space = ""
	}
	return addressIn(route.Agent, space, route.Name), checkKey("the chat's id", route.Name)
}

// admitsKey lets a key's user reach an external agent only if a binding says so.
func (s *settings) admitsKey(agentID string, who security.Principal) error {
	if !s.Agents.Entries[agentID].External {
		return nil
	}
	from := Origin{Chat: security.Chat{Channel: webChat, Account: who.Bot, SenderID: who.User}}
	if slices.ContainsFunc(s.Bindings, func(b configs.Binding) bool { return b.AgentID == agentID && from.tierOf(b.Match) != noMatch }) {
		return nil
	}
	return refuse(ErrForbidden, "%s is external, so only its bindings reach it; to admit keys, the owner can run `crewgate crew modify %[1]s --bind %s`", agentID, webChat)
}
