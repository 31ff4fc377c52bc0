package tools

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/tools/internal/mcp"
)

// TryPlugin starts a plugin of the config, checks it against its manifest, and ends it.
// The list of its tools is stored, so that a gateway need not start it to know them.
func (j *Judge) TryPlugin(ctx context.Context, cfg *configs.Config, name string) error {
	manifest := cfg.Plugins.Installed[name].Manifest
	for _, pattern := range slices.Concat(manifest.Before.Tools, manifest.After.Tools) {
		if why, elsewhere := j.Idle(pattern); why != "" && !elsewhere {
			return errors.New("a hook would never run, as " + why)
		}
	}
	host := mcp.NewHost(func() *configs.Config { return cfg }, j.catalog, slog.New(slog.DiscardHandler))
	defer host.Close()
	host.Connect(ctx, name)
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if status := host.Status(name); status.State != "running" {
		return errors.New(strings.TrimSuffix("its program did not start: "+status.Error+"; its stderr: "+status.Stderr, "; its stderr: "))
	}
	for tool, hook := range map[string]configs.PluginHook{configs.BeforeHook: manifest.Before, configs.AfterHook: manifest.After} {
		if len(hook.Tools) > 0 && !j.catalog.Lists(name, tool) {
			return fmt.Errorf("its manifest has a hook, and its program lists no tool %s", tool)
		}
	}
	return nil
}
