package doctor

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
)

func (e *examination) gateway(ctx context.Context) []Check {
	if e.Gateway == nil {
		return e.address(ctx)
	}
	status, err := e.status()
	if err != nil {
		return []Check{failure("it is running, and does not tell its status: "+err.Error(), "give this command the same --config and owner's key (CREWGATE_KEY) as the gateway, or restart the gateway")}
	}
	checks := []Check{fine("version " + status.RuntimeVersion + " is running")}
	if status.RuntimeVersion != e.Version {
		checks[0] = warning("version "+status.RuntimeVersion+" is running, and this program is "+e.Version, "restart the gateway")
	}
	for _, problem := range status.Problems {
		if !hasOwnSubject(problem) {
			checks = append(checks, warning(problem, "remove the cause that this names; the gateway's log has the details"))
		}
	}
	return checks
}

// ask waits for the status, so that a wrong key counts towards a lockout only once.
func (e *examination) ask(ctx context.Context, method string, result any) error {
	if _, err := e.status(); err != nil {
		return err
	}
	return e.Gateway(ctx, method, result)
}

// hasOwnSubject picks out the problems of a status that another subject reports.
func hasOwnSubject(problem string) bool {
	service, _, _ := strings.Cut(problem, ":")
	return slices.Contains(configs.ChatServices(), service) || strings.HasPrefix(problem, "the MCP server ") || lacksModel(problem)
}

func lacksModel(problem string) bool {
	return strings.HasPrefix(problem, "No model is set up") || strings.Contains(problem, " cannot be called: ")
}

func (e *examination) address(ctx context.Context) []Check {
	if e.Address != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", e.Address)
		if err != nil {
			return []Check{failure("it is not running, and cannot take its address: "+err.Error(), "stop what uses the port, or change gateway.port or gateway.bind")}
		}
		listener.Close()
	}
	return []Check{fine("it is not running; `crewgate gateway` starts it")}
}
