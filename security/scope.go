package security

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
)

const (
	noRule = "no rule removes it"
	// A sub-agent reports to its parent, and steers nothing.
	subagentsLose = "gateway agents_list openclaw session_status progress_card cron message sessions_send conversations_*"
	deepestLose   = "subagents sessions_list sessions_history sessions_search sessions_spawn"
	// A key that a script holds is not to give a shell or the control plane unasked.
	httpLoses = "exec process apply_patch terminal portal sessions_spawn sessions_send conversations_* cron gateway plugins worker openclaw " + nodeTools
)

// scope passes a call through the layers. It reports false for an unknown agent.
func (j *judgement) scope() bool {
	req := j.req
	agent, ok := j.cfg.Agents.Entries[req.Agent]
	j.agent, j.target = &agent, req.target()
	if !ok {
		j.add(Step{Layer: "agent", Effect: Deny, Rule: fmt.Sprintf("agent %q is not in agents.entries", req.Agent)})
		return false
	}
	if req.Foreign != nil {
		j.foreignScope()
		return true
	}
	for _, layer := range []struct {
		name string
		// idle says why the layer has no say, if it has none.
		idle  string
		judge func()
	}{
		{"global", "", j.global},
		{"provider", unless(req.Model != "", "no model makes the call"), j.provider},
		{"agent", "", j.own},
		{"group", "", j.group},
		{"sandbox", unless(req.sandboxed(&agent), "the session is not sandboxed"), j.sandbox},
		{"subagent-depth", unless(req.Depth > 0, "the caller is no sub-agent"), j.subagent},
	} {
		if layer.idle != "" {
			j.add(Step{Layer: layer.name, Effect: Allow, Rule: layer.idle})
		}
		j.layer(layer.name, noRule, layer.idle == "", layer.judge)
	}
	j.layer("owner-only", "it is not kept for owners", !req.Sender.Owner, j.ownerOnly)
	j.layer("session", noRule, req.Session.Allowed != nil || req.Session.Disallowed != nil || req.Inherited != nil, j.session)
	j.layer("http", noRule, req.OverHTTP, j.overHTTP)
	j.layer("mode", "it changes nothing", j.mode().Mode == ReadOnly, j.readOnly)
	return true
}

func unless(holds bool, otherwise string) string {
	if holds {
		return ""
	}
	return otherwise
}

// The agent's profile replaces the global one, and so does its alsoAllow.
func (j *judgement) global() {
	if j.agent.Tools.Profile == "" {
		j.profile("global", j.cfg.Tools.Rules(), j.agent.Tools.Rules())
	}
	j.lists("global", j.cfg.Tools.Rules())
	if j.cfg.Security.ToolAccess == "safe_only" && !j.target.matches("group:safe", false) {
		const key = "security.toolAccess"
		j.deny("global", key, key+" is safe_only, which leaves only group:safe", setting("set "+key+" to all", key, "all"))
	}
}

func (j *judgement) own() {
	if j.agent.Tools.Profile != "" {
		j.profile("agent", j.cfg.Tools.Rules(), j.agent.Tools.Rules())
	}
	j.lists("agent", j.agent.Tools.Rules())
	j.role()
}

func (j *judgement) provider() {
	j.providerOf(j.req.Model)
	for _, from := range j.req.Inherited {
		if from.Model != "" && from.Model != j.req.Model {
			j.providerOf(from.Model)
		}
	}
}

func (j *judgement) providerOf(model string) {
	model = strings.ToLower(model)
	provider, _, _ := strings.Cut(model, "/")
	global, _ := firstOf(j.cfg.Tools.ByProvider, model, provider+"/*", provider)
	own, _ := firstOf(j.agent.Tools.ByProvider, model, provider+"/*", provider)
	j.profile("provider", global, own)
	j.lists("provider", global)
	j.lists("provider", own)
}

func firstOf(rules map[string]configs.ToolRules, keys ...string) (configs.ToolRules, bool) {
	for _, key := range keys {
		if found, ok := rules[key]; ok && key != "" {
			return found, true
		}
	}
	return configs.ToolRules{}, false
}

// sandbox takes each list from the agent's rules, or else from the global ones.
func (j *judgement) sandbox() {
	global, own := j.cfg.Tools.Sandbox.Tools, j.agent.Tools.Sandbox.Tools
	from := func(set bool) configs.ToolRules {
		if set {
			return own
		}
		return global
	}
	allowing, also, denying := from(own.Allow != nil), from(own.AlsoAllow != nil), from(own.Deny != nil)
	j.profile("sandbox", global, own)
	j.restrict("sandbox", denying.Key+".deny", denying.Deny, "")
	j.allowList("sandbox", allowing, also.AlsoAllow)
	j.askList("sandbox", global)
	j.askList("sandbox", own)
	if j.target.tool == "nodes" && !slices.Contains(allowing.Allow, "nodes") && !slices.Contains(also.AlsoAllow, "nodes") {
		j.deny("sandbox", "", "a sandboxed session cannot reach nodes", appending(also.Key+".alsoAllow", also.AlsoAllow, "nodes"))
	}
}

func (j *judgement) subagent() {
	const layer, key = "subagent-depth", "agents.defaults.subagents.maxSpawnDepth"
	// The engineer is handed its work, and configures with the rights of whoever asked.
	if j.target.among(subagentsLose, false) && (j.target.tool != "gateway" || j.agent.ID != engineer) {
		j.deny(layer, "", "no sub-agent has "+j.target.tool, nil)
	}
	if deepest := j.cfg.Agents.Defaults.Subagents.MaxSpawnDepth; j.req.Depth >= deepest && j.target.among(deepestLose, false) {
		var fix *Fix
		if j.req.Depth < 5 {
			fix = setting(fmt.Sprintf("raise %s to %d", key, j.req.Depth+1), key, j.req.Depth+1)
		}
		j.deny(layer, key, fmt.Sprintf("%s is %d, so a sub-agent at depth %d has no %s", key, deepest, j.req.Depth, j.target.tool), fix)
	}
	for _, rules := range []configs.ToolRules{j.cfg.Tools.Subagents.Tools, j.agent.Tools.Subagents.Tools} {
		j.rules(layer, rules)
	}
}

func (j *judgement) ownerOnly() {
	j.restrict("owner-only", "security.ownerOnlyTools", j.cfg.Security.OwnerOnlyTools, ", and the sender is no owner")
	j.ownersPlugin()
}

func (j *judgement) session() {
	j.sessionLists("the session", j.req.Session)
	for _, from := range j.req.Inherited {
		j.sessionLists("the calling session", from.Session)
	}
}

func (j *judgement) sessionLists(whose string, own SessionTools) {
	lower := func(patterns []string) []string { return strings.Fields(strings.ToLower(strings.Join(patterns, " "))) }
	if slices.ContainsFunc(lower(own.Disallowed), j.target.restrictedBy) {
		j.deny("session", "", whose+"'s disallowed_tools has "+j.target.String(), &Fix{Text: "take it out of " + whose + "'s disallowed_tools"})
	}
	if own.Allowed != nil && !j.target.admittedBy(lower(own.Allowed)) {
		j.deny("session", "", whose+"'s allowed_tools lacks "+j.target.String(), &Fix{Text: "add it to " + whose + "'s allowed_tools"})
	}
}

func (j *judgement) overHTTP() {
	rules := j.cfg.Gateway.Tools
	j.restrict("http", "gateway.tools.deny", rules.Deny, "")
	if j.target.among(httpLoses, false) && !j.target.admittedBy(rules.Allow) {
		j.deny("http", "", j.target.tool+" is not served over HTTP by default", appending("gateway.tools.allow", rules.Allow, j.target.String()))
	}
}

// readOnly leaves a worker, which is then started in a read-only mode of its own.
func (j *judgement) readOnly() {
	if j.target.among(unchanging, j.target.anyAction) || j.target.among(finderTools, false) || j.trustedRead() || j.startsWorker() {
		return
	}
	mode := j.mode()
	step := Step{Layer: "mode", Effect: Deny, Rule: cmp.Or(mode.SetBy, "the config") + " sets the permission mode to read-only", Fix: &Fix{Text: "send /perm workspace"}}
	if mode.SetBy == "" {
		step.Source, step.Fix = j.cfg.Source(modeKey), setting("set "+modeKey+" to workspace", modeKey, Workspace)
	}
	j.add(step)
}
