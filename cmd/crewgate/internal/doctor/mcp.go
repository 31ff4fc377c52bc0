package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/crewgate/crewgate/tools"
)

func (e *examination) mcp(ctx context.Context) (checks []Check) {
	if len(e.Config.MCP.Servers) == 0 {
		return []Check{fine("there are no servers")}
	}
	var list struct {
		Servers []tools.MCPServer `json:"servers"`
	}
	var err error
	if e.Gateway != nil {
		// A second copy of a server could take the first one's port, lock or login.
		err = e.ask(ctx, "mcp.servers", &list)
	} else {
		list.Servers, err = tools.ProbeMCP(ctx, e.Config)
	}
	if err != nil {
		return []Check{notAsked(err)}
	}
	for _, s := range list.Servers {
		checks = append(checks, e.mcpServer(s))
	}
	return checks
}

func (e *examination) mcpServer(s tools.MCPServer) Check {
	settings, start := e.Config.MCP.Servers[s.Name], command("crewgate", "mcp", "tools", s.Name)
	switch {
	case s.State == "running":
		return fine(fmt.Sprintf("%s answers, with %d tools", s.Name, len(s.Tools)))
	case s.State == "off" && !settings.Enabled:
		return fine(s.Name + " is turned off")
	case s.State == "off":
		return warning(s.Name+" is not started: "+cmp.Or(s.Error, settings.Unusable), "mend what this names, or set "+settings.Key+".enabled to false")
	case s.State != "failed" && e.Gateway != nil:
		return fine(s.Name + " is " + s.State + "; " + start + " starts it now, and waits")
	}
	finding := s.Name + " is down: " + cmp.Or(s.Error, "it did not answer in time")
	if s.Stderr != "" {
		finding += "; its last stderr: " + s.Stderr[strings.LastIndexByte(s.Stderr, '\n')+1:]
	}
	if strings.Contains(s.Error, "mcp login") {
		return failure(finding, "run "+command("crewgate", "mcp", "login", s.Name))
	}
	return failure(finding, "correct "+settings.Key+", or install or start what it names; "+start+" tries again, and shows more")
}
