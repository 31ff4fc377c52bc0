package gateway

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/manage"
	"github.com/crewgate/crewgate/tools"
)

type (
	// Manager changes the config of a running gateway, for clients and for agents.
	Manager = manage.Manager
	// ManagerOptions are the parts that a Manager works with.
	ManagerOptions = manage.Options
	// Check says what works no longer, after a change to the config.
	Check = manage.Check
)

// NewManager returns a Manager, which the caller must Close.
func NewManager(opts ManagerOptions) *Manager { return manage.New(opts) }

// UndoCutOffChange takes back a change that was on trial at a crash, and returns its keys.
// Call it before the config is opened.
func UndoCutOffChange(ctx context.Context, opts configs.Options) ([]string, error) {
	return manage.UndoCutOff(ctx, opts)
}

// Baseline notes which chat accounts, MCP servers, plugins and models work. What fails already is not held against a change.
func (g *Gateway) Baseline(ctx context.Context) (Check, error) {
	before, chats, models := g.opts.Config.Current(), g.chats.Baseline(ctx), g.opts.Agents.ModelProblems()
	servers, err := g.opts.Door.MCPServers(ctx, tools.MCPQuery{})
	return func(ctx context.Context) []string {
		var ofServers []string
		var trying sync.WaitGroup
		trying.Go(func() { ofServers = g.tryServers(ctx, before, servers) })
		faults := chats(ctx)
		trying.Wait()
		ofModels := slices.DeleteFunc(g.opts.Agents.ModelProblems(), func(problem string) bool { return slices.Contains(models, problem) })
		return slices.Concat(faults, ofServers, ofModels, g.tryWorkspaces(before))
	}, err
}

// tryWorkspaces looks at those that have moved. An agent without one cannot run, not even to mend the config.
func (g *Gateway) tryWorkspaces(before *configs.Config) (faults []string) {
	now := g.opts.Config.Current()
	for _, id := range slices.Sorted(maps.Keys(now.Agents.Entries)) {
		if agent := now.Agents.Entries[id]; agent.Workspace != before.Agents.Entries[id].Workspace {
			if err := usableFolder(agent.Workspace); err != nil {
				faults = append(faults, fmt.Sprintf("agent %s cannot use the workspace %s: %v", id, agent.Workspace, err))
			}
		}
	}
	return faults
}

// usableFolder checks that a folder is there or can be made, and makes nothing.
func usableFolder(dir string) error {
	// The dot fails on anything but a folder.
	err := unix.Access(dir+"/.", unix.X_OK)
	for errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		err = unix.Access(dir, unix.W_OK)
	}
	return err
}

// tryServers starts those that are new or changed. One that is merely slow passes, as a first start may download it.
func (g *Gateway) tryServers(ctx context.Context, before *configs.Config, were []tools.MCPServer) []string {
	now := g.opts.Config.Current()
	names := slices.Sorted(maps.Keys(now.MCP.Servers))
	faults := make([]string, len(names))
	var starting sync.WaitGroup
	for i, name := range names {
		wasDown := slices.ContainsFunc(were, func(s tools.MCPServer) bool { return s.Name == name && s.State == "failed" })
		s, was := now.MCP.Servers[name], before.MCP.Servers[name]
		// A new server may wait for its key. A plugin may not, as its hooks deny calls meanwhile.
		_, plugin := now.Plugins.Installed[name]
		if s.Enabled && s.Unusable != "" && (was.Enabled && was.Unusable == "" || !was.Enabled && plugin) {
			faults[i] = s.Key + " cannot be used: " + s.Unusable
		}
		// A login can only follow the change.
		if wasDown || s.Unusable != "" || s.Auth != "" || reflect.DeepEqual(s, was) {
			continue
		}
		starting.Go(func() {
			if got, err := g.opts.Door.MCPServers(ctx, tools.MCPQuery{Name: name, Connect: true}); err == nil && got[0].State == "failed" {
				faults[i] = "the MCP server " + name + " did not start: " + got[0].Error
			}
		})
	}
	starting.Wait()
	return slices.DeleteFunc(faults, func(fault string) bool { return fault == "" })
}
