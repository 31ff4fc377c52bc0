package tools

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools/internal/mcp"
)

// restartTopic names an MCP server that each replica is to restart.
const restartTopic = "restart MCP server"

// MCPServer is how one MCP server is doing.
type MCPServer struct {
	Name      string `json:"name"`
	Transport string `json:"transport"`
	Trusted   bool   `json:"trusted"`
	// State is off, idle, starting, running or failed.
	State string `json:"state"`
	// Protocol is the revision that a running server speaks.
	Protocol string `json:"protocol,omitempty"`
	Error    string `json:"error,omitempty"`
	Stderr   string `json:"stderr,omitempty"`
	// Failures counts those in a row. RetryAt, in Unix milliseconds, is the earliest next start.
	Failures int       `json:"failures"`
	RetryAt  int64     `json:"retryAt,omitempty"`
	Tools    []MCPTool `json:"tools"`
}

// MCPTool is a tool as its server last described it.
type MCPTool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	ReadOnly    bool   `json:"readOnly"`
}

// MCPQuery asks about MCP servers.
type MCPQuery struct {
	// Name is one server's, or empty for all.
	Name string `json:"name,omitempty"`
	// Connect starts them now and waits for the outcome. Restart does so for running ones too.
	Connect bool `json:"connect,omitempty"`
	Restart bool `json:"restart,omitempty"`
}

// AwaitTools starts the MCP servers whose tools are not known. It waits for them
// until 3 s after their first start, and never later.
func (d *Door) AwaitTools(ctx context.Context, cfg *configs.Config) {
	if len(cfg.MCP.Servers) > 0 {
		d.mcp.Discover(ctx, cfg)
	}
}

// awaitNamed serves a call that no turn came before.
func (d *Door) awaitNamed(ctx context.Context, cfg *configs.Config, name string) {
	if len(cfg.MCP.Servers) == 0 {
		return
	}
	_, known := d.catalog.Index(cfg).Find(name)
	if !known && (strings.Contains(name, mcp.Separator) || strings.HasPrefix(security.ToolName(name), "tool_")) {
		d.AwaitTools(ctx, cfg)
	}
}

// Reconfigured stops or replaces the MCP servers that a new config has changed.
func (d *Door) Reconfigured() { d.mcp.Reconcile() }

// MCPServers describes the servers, in the order of their names.
func (d *Door) MCPServers(ctx context.Context, q MCPQuery) ([]MCPServer, error) {
	cfg := d.parts.Config()
	names := slices.Sorted(maps.Keys(cfg.MCP.Servers))
	if q.Name != "" {
		name, _, err := FindMCPServer(cfg, q.Name)
		if err != nil {
			return nil, err
		}
		names = []string{name}
	}
	if q.Connect || q.Restart {
		var connecting sync.WaitGroup
		for _, name := range names {
			if q.Restart {
				d.parts.DB.Spread(restartTopic, name)
				d.mcp.Restart(name)
			}
			connecting.Go(func() { d.mcp.Connect(ctx, name) })
		}
		connecting.Wait()
	}
	servers := []MCPServer{}
	for _, name := range names {
		settings, status := cfg.MCP.Servers[name], d.mcp.Status(name)
		s := MCPServer{
			Name: name, Transport: cmp.Or(settings.Transport, "auto"), Trusted: settings.Trusted, Tools: []MCPTool{},
			State: status.State, Protocol: status.Protocol, Error: status.Error, Stderr: status.Stderr, Failures: status.Failures, RetryAt: status.RetryAt,
		}
		for _, t := range d.catalog.Index(cfg).Tools {
			if t.Server == name {
				s.Tools = append(s.Tools, MCPTool{Name: t.Name, Description: security.Mask(t.Description, cfg.Secrets()), ReadOnly: t.ReadOnly})
			}
		}
		servers = append(servers, s)
	}
	return servers, nil
}

// Problems names the MCP servers that are down, each with its last line of stderr.
func (d *Door) Problems() (problems []string) {
	for _, name := range slices.Sorted(maps.Keys(d.parts.Config().MCP.Servers)) {
		if s := d.mcp.Status(name); s.State == "failed" {
			text := "the MCP server " + name + " is down: " + s.Error
			if s.Stderr != "" {
				text += "; its last stderr: " + s.Stderr[strings.LastIndexByte(s.Stderr, '\n')+1:]
			}
			problems = append(problems, text)
		}
	}
	return problems
}

// FindMCPServer returns the server that a person means by a name.
func FindMCPServer(cfg *configs.Config, written string) (name string, s configs.MCPServer, err error) {
	name = configs.MCPServerName(written)
	s, ok := cfg.MCP.Servers[name]
	if !ok {
		known := strings.Join(slices.Sorted(maps.Keys(cfg.MCP.Servers)), ", ")
		err = fmt.Errorf("there is no MCP server %.64q; the servers are: %s", written, cmp.Or(known, "none"))
	}
	return name, s, err
}

// LoginMCP has a person authorize Crewgate at a server by OAuth, and stores the tokens
// in the state folder. visit is given the page to open. pasted may bring the address
// that a browser on another machine ended at.
func LoginMCP(ctx context.Context, cfg *configs.Config, server string, visit func(page string), pasted <-chan string) error {
	name, s, err := FindMCPServer(cfg, server)
	switch {
	case err != nil:
		return err
	case s.Unusable != "":
		return fmt.Errorf("%s is not in use: %s", name, s.Unusable)
	case s.URL == "":
		return fmt.Errorf("%s is a program, and has no login; give it its credentials in env", name)
	}
	return mcp.Login(ctx, cfg.Home, name, s, visit, pasted)
}

// ForgetMCP deletes a server's stored tools and login.
func ForgetMCP(cfg *configs.Config, server string) error {
	return mcp.Forget(cfg.Home, configs.MCPServerName(server))
}
