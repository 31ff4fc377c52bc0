package doctor

import (
	"context"
	"strings"

	"github.com/crewgate/crewgate/browser"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/sandbox"
)

func (e *examination) sandbox(ctx context.Context) (checks []Check) {
	if len(agentsWhere(e.Config, func(a configs.Agent) bool { return a.Sandbox.Mode != "off" })) == 0 {
		return []Check{fine("it is off, so tools work on this machine")}
	}
	if err := sandbox.ProbeEngine(ctx, e.Config); err != nil {
		return []Check{failure(err.Error(), "start Docker, or run `crewgate config set agents.defaults.sandbox.mode off` to work on this machine")}
	}
	if images, err := sandbox.MissingImages(ctx, e.Config); err != nil {
		checks = append(checks, failure(err.Error(), "restart Docker"))
	} else if len(images) > 0 {
		checks = append(checks, failure("the engine lacks the image "+strings.Join(images, ", "), "run `crewgate sandbox build`"))
	}
	if err := sandbox.ProbeRunner(e.Config); err != nil {
		checks = append(checks, failure(err.Error(), "install crewgate-runner beside crewgate, or set CREWGATE_RUNNER"))
	}
	for _, reason := range sandbox.RefusedBinds(ctx, e.Config) {
		checks = append(checks, failure(reason, "change or remove that entry of sandbox.docker.binds"))
	}
	if len(checks) == 0 {
		return []Check{fine("a Docker engine answers, and has the images")}
	}
	return checks
}

func (e *examination) browser(ctx context.Context) []Check { return Browser(ctx, e.Config) }

// Browser checks Chromium and its driver. The gateway can do without them.
func Browser(ctx context.Context, cfg *configs.Config) (checks []Check) {
	for _, found := range browser.Diagnose(ctx, cfg) {
		status := OK
		if found.Fix != "" {
			status = Warning
		}
		checks = append(checks, Check{found.Name, status, found.Finding, found.Fix})
	}
	return checks
}
