package tools

import (
	"context"
	"log/slog"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/tools/internal/mcp"
)

// ProbeMCP starts the MCP servers, describes them and ends them. It is for a state folder that no gateway serves.
func ProbeMCP(ctx context.Context, cfg *configs.Config) ([]MCPServer, error) {
	config := func() *configs.Config { return cfg }
	d := &Door{Judge: NewJudge(cfg.Home), parts: Options{Config: config}}
	d.mcp = mcp.NewHost(config, d.catalog, slog.New(slog.DiscardHandler))
	defer d.mcp.Close()
	return d.MCPServers(ctx, MCPQuery{Connect: true})
}
