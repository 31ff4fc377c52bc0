package doctor

import (
	"context"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway"
	"github.com/crewgate/crewgate/internal/protocol"
)

func (e *examination) channels(ctx context.Context) (checks []Check) {
	accounts := e.Config.Accounts()
	if len(accounts) == 0 {
		return []Check{fine("none is set up; `crewgate channels add` connects one")}
	}
	if e.Gateway != nil {
		checks = e.connections(ctx)
	} else {
		checks = atOnce(accounts, func(account configs.ChannelAccount) []Check {
			bot, err := gateway.CheckAccount(ctx, account)
			if err != nil {
				return []Check{failure(account.Name()+": "+err.Error(), reconnect(account.Service, account.ID))}
			}
			return []Check{fine(account.Name() + ": the credentials are " + bot + "'s")}
		})
	}
	if !slices.ContainsFunc(e.Config.Commands.OwnerAllowFrom, func(owner string) bool { return !strings.Contains(owner, "*") }) {
		checks = append(checks, warning("nobody is an owner in chat, so no request for approval can be answered there",
			"write to the bot, and run `crewgate pairing approve CODE --owner` with its code; or list yourself in commands.ownerAllowFrom"))
	}
	return checks
}

func (e *examination) connections(ctx context.Context) (checks []Check) {
	var report protocol.Channels
	if err := e.ask(ctx, "channels.status", &report); err != nil {
		return []Check{notAsked(err)}
	}
	for _, row := range report.Accounts {
		switch problems := strings.Join(row.Problems(), "; "); {
		case row.Problem != "":
			checks = append(checks, failure(problems, reconnect(row.Channel, row.AccountID)))
		case problems != "":
			checks = append(checks, warning(problems, "see that the bot is still in that chat, and may write there"))
		default:
			checks = append(checks, fine(row.Channel+":"+row.AccountID+" is "+row.State))
		}
	}
	return checks
}

func reconnect(service, account string) string {
	add := []string{"crewgate", "channels", "add", service}
	if account != "default" {
		add = append(add, "--account", account)
	}
	return "see that this machine reaches the service, or give the credentials anew with " + command(add...)
}

func notAsked(err error) Check {
	return warning("the running gateway could not be asked: "+err.Error(), "mend what is reported of the gateway, and run this again")
}
