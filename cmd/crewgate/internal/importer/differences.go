package importer

import (
	"fmt"

	"github.com/crewgate/crewgate/configs"
)

// Difference is a default that is not OpenClaw's.
type Difference struct {
	What string `json:"what"`
	// Key and Value, given to `crewgate config set`, restore OpenClaw's behaviour. They are empty if nothing does.
	Key   string `json:"key,omitempty"`
	Value string `json:"value,omitempty"`
}

// differences lists those whose key the config leaves to its default.
type differences struct {
	cfg  *configs.Config
	list []Difference
}

func (d *differences) add(applies bool, what, key, value string) {
	if applies && d.cfg.Source(key) == "" {
		d.list = append(d.list, Difference{what, key, value})
	}
}

func anyAgent(cfg *configs.Config, has func(configs.Agent) bool) bool {
	for _, agent := range cfg.Agents.Entries {
		if has(agent) {
			return true
		}
	}
	return false
}

func sandboxed(agent configs.Agent) bool { return agent.Sandbox.Mode != "off" }

func stricter(cfg *configs.Config) []Difference {
	d := differences{cfg, []Difference{}}
	d.add(anyAgent(cfg, sandboxed), "Commands and file tools work in a Docker sandbox, not on this machine; `crewgate sandbox build` makes its image.", "agents.defaults.sandbox.mode", "off")
	d.add(cfg.ExecApprovals.Defaults.Security == "", "On this machine or a node, a command that is not on the allowlist asks first, and is denied if nobody answers.", "tools.exec.security", "full")
	d.add(true, "Under an allowlist, a chain with &&, || or ; asks even if each part is listed.", "tools.exec.allowChains", "true")
	d.add(len(cfg.Accounts()) > 0, "Nobody in chat is an owner until listed. Others get a session of their own, without your memory, schedules or approvals.", "commands.ownerAllowFrom", `["CHANNEL:YOUR_ID"]`)
	d.add(true, "An owner's direct chats each have their own session, apart from the terminal's.", "session.dmScope", "main")
	d.add(!anyAgent(cfg, func(a configs.Agent) bool { return a.Heartbeat != nil }), "There is no heartbeat.", "agents.defaults.heartbeat.every", "30m")
	d.add(true, fmt.Sprintf("A session that has not been used for %d days is removed, an imported one too.", cfg.Storage.RetentionDays), "storage.retentionDays", "0")
	d.add(true, "File tools reach only the workspace and skills. A sandbox can be given more folders, in agents.defaults.sandbox.docker.binds.", "", "")
	d.add(true, "People who are not owners never share a direct session, whatever session.dmScope says.", "", "")
	d.add(true, "A policy that denies write denies apply_patch too.", "", "")
	return d.list
}

func looser(cfg *configs.Config) []Difference {
	d := differences{cfg, []Difference{}}
	d.add(true, "/v1/chat/completions is served, behind the key.", "gateway.http.endpoints.chatCompletions.enabled", "false")
	d.add(anyAgent(cfg, sandboxed) && cfg.Source("tools.sandbox.tools.deny") == "", "A sandboxed session has every tool but nodes, where OpenClaw hides most.",
		"tools.sandbox.tools.allow", `["group:fs","group:runtime","group:sessions"]`)
	return d.list
}
