package security

import (
	"fmt"
	"strings"
)

// The agents that have tools of their own.
const (
	// Recruiter makes and retires agents.
	Recruiter = "hrbp"
	engineer  = "it-engineer"
)

const (
	crewTools = "crew_list crew_usage crew_recruit crew_modify crew_remove crew_restore crew_template"
	// Whoever talks to an external agent is a stranger.
	externalsLose = runtimeTools + " " + nodeTools + " " + automationTools + " sessions_spawn sessions_send subagents agents_list worker"
)

// Inheritance is what a session that handed work on still imposes on it.
type Inheritance struct {
	Session SessionTools `json:"session,omitzero"`
	// Model is set for an agent's copy of itself, which keeps that model's rules too.
	Model string `json:"model,omitempty"`
}

// role is the part of the agent's layer that no list can change.
func (j *judgement) role() {
	switch {
	case strings.HasPrefix(j.target.tool, "crew_") && j.agent.ID != Recruiter:
		j.deny("agent", "", "only "+Recruiter+" has "+j.target.tool, nil)
	case j.target.tool == "diagnose" && j.agent.ID != engineer:
		j.deny("agent", "", "only "+engineer+" has diagnose", nil)
	case j.agent.External && j.target.among(externalsLose, false):
		j.deny("agent", "agents.entries."+j.agent.ID+".external", "no external agent has "+j.target.tool, nil)
	}
}

func (j *judgement) inspectDelegate() {
	id := j.req.Delegate
	j.layer("team", "allowAgents has "+id, id != "", func() {
		key := "agents.entries." + j.agent.ID + ".subagents.allowAgents"
		switch other := j.cfg.Agents.Entries[id]; {
		case other.External:
			j.deny("team", "agents.entries."+id+".external", id+" is external, so only a binding reaches it", nil)
		case !j.agent.Reaches(other):
			j.deny("team", key, fmt.Sprintf("%s lacks %s", key, id), appending(key, j.agent.Subagents.AllowAgents, id))
		}
	})
}

// inspectCrewChange offers no grant, so that each change is seen.
func (j *judgement) inspectCrewChange() {
	if j.target.among(crewTools, false) && !j.target.among(unchanging, false) {
		j.add(Step{Layer: "team", Effect: Ask, Severity: Critical, Rule: "an owner confirms each change to the team"})
	}
}
