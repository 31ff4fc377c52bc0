package doctor

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

// hostRisks reports the ways in which a model can run what it likes on this machine.
func (e *examination) hostRisks() (checks []Check) {
	cfg := e.Config
	report := func(why, fix string, holds func(a configs.Agent, level, ask string) bool) {
		ids := agentsWhere(cfg, func(a configs.Agent) bool {
			level, ask := security.ExecSettings(cfg, a.ID, security.Place{Host: security.OnGateway})
			return level != "deny" && runsOnHost(cfg, a) && holds(a, level, ask)
		})
		if len(ids) > 0 {
			checks = append(checks, warning(strings.Join(ids, ", ")+" can run any code on this machine unasked, and so read every key: "+why, fix+", or turn the sandbox on"))
		}
	}
	report("exec.security is full", "set tools.exec.security to allowlist", func(_ configs.Agent, level, ask string) bool {
		return level == "full" && ask != "always"
	})
	report("exec.askFallback is full, so silence is consent", "set tools.exec.askFallback to deny", func(a configs.Agent, _, ask string) bool {
		return ask != "off" && silenceAllows(cfg, a)
	})
	report("the mode auto-edit answers the allowlist's questions", "set security.permissionMode to workspace", func(_ configs.Agent, _, ask string) bool {
		return ask != "off" && cfg.Security.PermissionMode == "auto-edit"
	})
	report("the allowlist has a shell, an interpreter or every program", "remove that entry or give it an argPattern", func(a configs.Agent, level, ask string) bool {
		file := cfg.ExecApprovals
		entries := slices.Concat(cfg.Tools.Exec.Allowlist, a.Tools.Exec.Allowlist, file.Defaults.Allowlist, file.Agents["*"].Allowlist, file.Agents[a.ID].Allowlist)
		return level == "allowlist" && ask != "always" && slices.ContainsFunc(entries, runsAnything)
	})
	return checks
}

func runsOnHost(cfg *configs.Config, agent configs.Agent) bool {
	owner := security.Context{Sender: security.Principal{User: "owner", Owner: true}, Agent: agent.ID, Model: agent.Model.Primary, MainSession: true}
	place, _ := security.Locate(cfg, owner, "exec", security.Wish{})
	return place.Host == security.OnGateway && security.InScope(cfg, owner, "exec")
}

// silenceAllows reports whether askFallback is set, and is full wherever it is.
func silenceAllows(cfg *configs.Config, agent configs.Agent) bool {
	file := cfg.ExecApprovals
	inFile := cmp.Or(file.Agents[agent.ID].AskFallback, file.Agents["*"].AskFallback, file.Defaults.AskFallback)
	set := []string{cfg.Tools.Exec.AskFallback, agent.Tools.Exec.AskFallback, inFile}
	return slices.Contains(set, "full") && !slices.Contains(set, "deny") && !slices.Contains(set, "allowlist")
}

// runsAnything reports whether an entry passes a script that the agent has written.
func runsAnything(entry configs.AllowEntry) bool {
	program := strings.TrimRight(path.Base(entry.Pattern), "0123456789.*")
	everything := program == "" && slices.Contains([]string{".", "/", "/**", "**", "/bin", "/usr", "/usr/bin"}, path.Dir(entry.Pattern))
	return entry.ArgPattern == "" && (everything || slices.Contains(strings.Fields("sh bash dash zsh fish python node deno bun perl ruby php"), program))
}
