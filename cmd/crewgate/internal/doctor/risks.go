package doctor

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
)

const shortestPassword = 16

// risks reports settings that are valid, and open a door. The defaults have none.
func (e *examination) risks(context.Context) []Check {
	checks := slices.Concat(e.entranceRisks(), e.hostRisks(), e.wallRisks(), e.strangerRisks(), e.clearTextRisks())
	if len(checks) == 0 {
		return []Check{fine("no setting that is known to open a door")}
	}
	return checks
}

// risk is a warning about a key, with its place if a file set it.
func (e *examination) risk(key, finding, fix string) Check {
	return warning(e.Config.IssueAt(Warning, key, finding).String(), fix)
}

func (e *examination) entranceRisks() (checks []Check) {
	g := e.Config.Gateway
	if g.Auth.Mode == "none" {
		checks = append(checks, e.risk("gateway.auth.mode", "every program and user on this machine is an owner", "run `crewgate config set gateway.auth.mode token`"))
	}
	if g.Auth.Mode == "password" && len(g.Auth.Password) < shortestPassword {
		checks = append(checks, e.risk("gateway.auth.password", "a password this short can be guessed", "replace it by what `crewgate key new` prints"))
	}
	if host, _, _ := net.SplitHostPort(e.Address); !isLoopback(host) && len(g.TrustedProxies) == 0 {
		checks = append(checks, e.risk("gateway.bind", "other machines are served without TLS, so keys and conversations can be read on the way",
			"set it to loopback, or put a TLS proxy in front and list that in gateway.trustedProxies; in a container, publish the port on 127.0.0.1 only"))
	}
	if slices.ContainsFunc(g.TrustedProxies, func(proxy string) bool { return strings.HasSuffix(proxy, "/0") }) {
		checks = append(checks, e.risk("gateway.trustedProxies", "every client can claim any address, and so guess keys without a lockout", "list only the proxy's own address"))
	}
	if slices.Contains(g.ControlUI.AllowedOrigins, "*") {
		checks = append(checks, e.risk("gateway.controlUi.allowedOrigins", "any web page that you open can try keys against the gateway", "replace * by the origins that need it"))
	}
	return checks
}

func (e *examination) wallRisks() (checks []Check) {
	cfg := e.Config
	if cfg.Security.PermissionMode == "bypass" {
		checks = append(checks, e.risk("security.permissionMode", "nothing is asked, even after an agent has read a hostile page",
			"run `crewgate config set security.permissionMode workspace`, and loosen single sessions with /perm"))
	}
	if ids := agentsWhere(cfg, func(a configs.Agent) bool { return a.Sandbox.Mode != "off" && a.Sandbox.Docker.Network != "none" }); len(ids) > 0 {
		checks = append(checks, warning("the sandbox of "+strings.Join(ids, ", ")+" has a network of its own, so its commands reach any host unasked, private ones too",
			"remove sandbox.docker.network, and list the hosts in security.network.allowDomains"))
	}
	if cfg.Browser.Enabled && cfg.Browser.NoSandbox {
		checks = append(checks, e.risk("browser.noSandbox", "a page that breaks Chromium gets the gateway's rights", "remove the key, and run the gateway as a user who is not root"))
	}
	return checks
}

func (e *examination) clearTextRisks() (checks []Check) {
	const finding, fix = "a credential goes to another machine without TLS", "use an https:// URL"
	for _, id := range slices.Sorted(maps.Keys(e.Config.Models.Providers)) {
		if p := e.Config.Models.Providers[id]; inClear(p.BaseURL) && (len(p.APIKey) >= shortestSecret || len(p.Headers) > 0) {
			checks = append(checks, e.risk("models.providers."+id+".baseUrl", finding, fix))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Config.MCP.Servers)) {
		if s := e.Config.MCP.Servers[name]; s.Enabled && inClear(s.URL) && len(s.Headers) > 0 {
			checks = append(checks, e.risk(s.Key+".url", finding, fix))
		}
	}
	return checks
}

func inClear(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "http" && !isLoopback(u.Hostname())
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// agentsWhere returns the sorted ids of the agents that meet a condition.
func agentsWhere(cfg *configs.Config, holds func(configs.Agent) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(cfg.Agents.Entries)), func(id string) bool { return !holds(cfg.Agents.Entries[id]) })
}
