package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

// strangerRisks reports what people other than the owners can do and spend.
func (e *examination) strangerRisks() (checks []Check) {
	cfg := e.Config
	budgets, none := cfg.Security.Budgets, configs.Budget{}
	othersSpend := cfg.Hooks.Enabled || slices.ContainsFunc(cfg.Security.APIKeys, func(k configs.APIKey) bool {
		return k.Role == configs.RoleUser && budgets.PerUser == none && budgets.Users[k.User] == none
	})
	for _, account := range cfg.Accounts() {
		// Under any policy but disabled, a * admits everyone.
		if account.DMPolicy != "disabled" && slices.Contains(account.AllowFrom, "*") {
			othersSpend = true
			checks = append(checks, e.openChat(account, "", "write to it", "remove the * from allowFrom and set dmPolicy to pairing")...)
		}
		if hasOpenGroups(account) {
			othersSpend = true
			checks = append(checks, e.openChat(account, "unlisted", "add it to a group", "set groupPolicy to allowlist and list the groups by id")...)
		}
	}
	// In an open chat anyone can be a new user, so a cap for each does not count.
	if othersSpend && budgets.Daily == none && budgets.PerAgent == none {
		checks = append(checks, e.risk("security.budgets.daily", "others can start work, and nothing caps what a day costs", "set a cap, as in `crewgate config set security.budgets.daily.usd 20`"))
	}
	return checks
}

func hasOpenGroups(account configs.ChannelAccount) bool {
	senders := account.GroupAllowFrom
	if account.Service == "feishu" {
		senders = account.GroupSenderAllowFrom
	}
	every, listed := account.Group("*")
	if own := slices.Concat(every.AllowFrom, every.Users); len(own) > 0 {
		senders = own
	}
	switch {
	case account.GroupPolicy == "disabled" || every.GroupPolicy == "disabled" || every.Enabled != nil && !*every.Enabled:
		return false
	case every.GroupPolicy == "open":
		return true
	case len(senders) > 0:
		return slices.Contains(senders, "*") && (listed || account.GroupPolicy == "open")
	}
	return account.GroupPolicy == "open" || listed && slices.Contains(account.AllowFrom, "*")
}

// openChat asks the policy what a stranger gets. An external agent is made for them.
func (e *examination) openChat(account configs.ChannelAccount, group, how, fix string) (checks []Check) {
	for _, id := range agentsWhere(e.Config, func(a configs.Agent) bool { return !a.External && serves(e.Config, a, account) }) {
		stranger := security.Context{
			Sender: security.Principal{User: "stranger@" + account.Service}, Agent: id, Model: e.Config.Agents.Entries[id].Model.Primary,
			Chat: security.Chat{Channel: account.Service, Account: account.ID, Group: group, SenderID: "stranger"},
		}
		tools := slices.DeleteFunc(strings.Fields("exec read write edit browser sessions_spawn"), func(tool string) bool { return !security.InScope(e.Config, stranger, tool) })
		if len(tools) > 0 {
			checks = append(checks, warning(fmt.Sprintf("anyone who finds %s can %s, and have %s use %s", account.Name(), how, id, strings.Join(tools, ", ")),
				"under channels."+account.Service+", "+fix+"; or deny these tools in tools.toolsBySender; or bind the account to an external agent"))
		}
	}
	return checks
}

// serves reports whether a stranger's message to an account may go to an agent.
func serves(cfg *configs.Config, agent configs.Agent, account configs.ChannelAccount) bool {
	taken := false
	for _, binding := range cfg.Bindings {
		m := binding.Match
		id := cmp.Or(m.AccountID, "default")
		if !strings.EqualFold(m.Channel, account.Service) || id != "*" && !strings.EqualFold(id, account.ID) || m.Peer.ID != "" && m.Peer.ID != "*" {
			continue
		}
		if strings.EqualFold(binding.AgentID, agent.ID) {
			return true
		}
		taken = taken || m.Peer.ID == "" && m.GuildID == "" && m.TeamID == "" && len(m.Roles) == 0
	}
	return !taken && agent.ID == cfg.Agents.Default
}
