package openclaw

import (
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/doc"
)

func (r respeller) channels(channels *doc.Node) {
	r.lowerKeys(channels, "channels")
	for _, channel := range channels.Children() {
		path := doc.Join("channels", channel.Key)
		r.lowerKeys(channel.Get("accounts"), path+".accounts")
		r.account(channel, path)
		for _, account := range channel.Get("accounts").Children() {
			r.account(account, doc.Join(path+".accounts", account.Key))
		}
	}
}

func (r respeller) account(account *doc.Node, path string) {
	if account.Get("streaming") == nil {
		r.rename(account, path, "streamMode", "streaming")
	}
	if streaming := account.Get("streaming"); streaming != nil && streaming.Kind == doc.Scalar {
		reword(streaming, map[string]string{"true": "partial", "false": "off"})
		lengthen(streaming, "mode")
	}
	liftDirectRules(account)
	// Here a bot is only ever heard when it mentions ours.
	reword(account.Get("allowBots"), map[string]string{"mentions": "true"})
	for _, group := range slices.Concat(account.Get("groups").Children(), account.Get("channels").Children(), account.Get("guilds").Children()) {
		for _, place := range append([]*doc.Node{group}, group.Get("channels").Children()...) {
			if place.Get("enabled") == nil {
				r.rename(place, path, "allow", "enabled")
			}
		}
	}
}

// liftDirectRules reads dm.policy, dm.allowFrom and dm.enabled, as Slack's and Discord's were once written.
func liftDirectRules(account *doc.Node) {
	dm := account.Get("dm")
	lift := func(old, current string) {
		if n := dm.Get(old); n != nil && account.Get(current) == nil {
			dm.Remove(n)
			n.Key, account.Items = current, append(account.Items, n)
		}
	}
	lift("policy", "dmPolicy")
	lift("allowFrom", "allowFrom")
	if enabled := dm.Get("enabled"); enabled != nil && strings.EqualFold(enabled.Text, "true") {
		dm.Remove(enabled)
	} else if enabled != nil {
		account.Remove(account.Get("dmPolicy"))
		reword(enabled, map[string]string{"false": "disabled"})
		enabled.Quoted = true
		lift("enabled", "dmPolicy")
	}
	if dm != nil && dm.Kind == doc.Map && len(dm.Items) == 0 {
		account.Remove(dm)
	}
}

func reword(n *doc.Node, words map[string]string) {
	if n == nil || n.Kind != doc.Scalar {
		return
	}
	if word, ok := words[strings.ToLower(n.Text)]; ok {
		n.Text, n.Quoted = word, false
	}
}
