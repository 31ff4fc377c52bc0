package tools

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/sandbox"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools/internal/environ"
)

// Outfit is what a caller's commands have where they run.
type Outfit struct {
	// Where completes a sentence, as "in the sandbox" does.
	Where string
	// OS is named as Go names it. It is empty if it is unknown.
	OS string
	// Closed says why no program can be counted on there, if none can.
	Closed string
	// Unreadable says that the caller has no read tool.
	Unreadable bool
	// Programs and Variables hold true for those that a command has.
	Programs, Variables map[string]bool
}

// Outfit looks for programs and variables, whose names must be plain, where the
// caller's commands run. A Door goes by what it last saw of an image or a node.
func (j *Judge) Outfit(ctx context.Context, cfg *configs.Config, c Caller, programs, variables []string) Outfit {
	o := j.commandOutfit(ctx, cfg, c, programs, variables)
	o.Unreadable = !security.InScope(cfg, c.Context, "read")
	return o
}

func (j *Judge) commandOutfit(ctx context.Context, cfg *configs.Config, c Caller, programs, variables []string) Outfit {
	if cfg.Agents.Entries[c.Agent].External || !security.InScope(cfg, c.Context, "exec") {
		return Outfit{Closed: "the policy gives no shell"}
	}
	inv := &invocation{Call: Call{Caller: c, Name: "exec"}, cfg: cfg, host: j.host}
	inv.locate(security.Wish{})
	_, placed := security.Locate(cfg, c.Context, "exec", security.Wish{})
	if level, _ := security.ExecSettings(cfg, c.Agent, inv.site.Place); level == "deny" || placed.Effect == security.Deny {
		return Outfit{Closed: "the policy denies every command"}
	}
	o := Outfit{Where: "on the gateway's machine", OS: runtime.GOOS, Programs: map[string]bool{}, Variables: map[string]bool{}}
	var env []string
	var found sandbox.Inventory
	var err error
	switch inv.site.Host {
	case security.OnGateway:
		env, _ = execArgs{}.environment(inv)
		found.Programs = j.path.find(environ.Get(env, "PATH"), programs)
	case security.InSandbox:
		o.Where, o.OS, env = "in the sandbox", "linux", inv.site.Env
		for _, name := range secretsOf(cfg, c) {
			o.Variables[name] = proxied(cfg, c)
		}
		if len(programs)+len(variables) > 0 {
			found, err = j.imageInventory(ctx, cfg, cfg.Agents.Entries[c.Agent].Sandbox.Docker)
		}
	case security.OnNode:
		found, err = j.nodeInventory(ctx, inv.site.Node, programs, variables)
		o.Where, o.OS = "on the node", found.OS
	}
	if err != nil {
		o.Closed = "what is " + o.Where + " is unknown: " + err.Error()
	}
	for _, name := range programs {
		o.Programs[name] = found.Programs[name]
	}
	for _, name := range variables {
		o.Variables[name] = o.Variables[name] || found.Variables[name] || environ.Get(env, name) != ""
	}
	return o
}

func onPath(search string, programs []string) map[string]bool {
	found := make(map[string]bool, len(programs))
	for _, name := range programs {
		folders := filepath.SplitList(search)
		if filepath.IsAbs(name) {
			folders = []string{"/"}
		}
		found[name] = slices.ContainsFunc(folders, func(folder string) bool {
			info, err := os.Stat(filepath.Join(folder, name))
			return err == nil && filepath.IsAbs(folder) && info.Mode().IsRegular() && info.Mode()&0o111 != 0
		})
	}
	return found
}

func (j *Judge) imageInventory(ctx context.Context, cfg *configs.Config, settings configs.SandboxDocker) (sandbox.Inventory, error) {
	return j.inventories.Get(ctx, "image "+settings.Image+" "+settings.Env["PATH"], j.simulates(),
		func(known sandbox.Inventory) bool { return known.Version != "" },
		func(ctx context.Context, known sandbox.Inventory) (sandbox.Inventory, error) {
			return sandbox.InventoryOfImage(ctx, cfg, settings, known)
		})
}

func (j *Judge) nodeInventory(ctx context.Context, name string, programs, variables []string) (sandbox.Inventory, error) {
	return j.inventories.Get(ctx, "node "+strings.ToLower(name), j.simulates(),
		func(known sandbox.Inventory) bool {
			return known.OS != "" && hasKeys(known.Programs, programs) && hasKeys(known.Variables, variables)
		},
		func(ctx context.Context, known sandbox.Inventory) (sandbox.Inventory, error) {
			if j.simulates() {
				return known, errors.New("the gateway asks it at the agent's next message")
			}
			node, err := j.places.nodes.Find(name)
			if err != nil {
				return known, err
			}
			return node.Inventory(ctx, programs, variables, known)
		})
}

// simulates reports whether the Judge is not a Door's, and so has no turn waiting on it.
func (j *Judge) simulates() bool { return j.places.nodes == nil }

func hasKeys(set map[string]bool, keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool {
		_, ok := set[key]
		return !ok
	})
}

// Shelves returns the paths by which the caller's tools know its skills. The
// gateway's own work in read from anywhere, so it is the commands' place that decides.
func (j *Judge) Shelves(cfg *configs.Config, c Caller) configs.Shelves {
	shelves := cfg.ShelvesOf(cfg.Agents.Entries[c.Agent])
	commands, _ := security.Locate(cfg, c.Context, "exec", security.Wish{})
	if files, _ := security.Locate(cfg, c.Context, "read", security.Wish{}); commands.Host == security.InSandbox && files.Host == security.InSandbox {
		return shelves.Inside()
	}
	return shelves
}

// shelves returns the gateway's folders that hold the caller's skills.
func (inv *invocation) shelves() []string {
	shelves := inv.cfg.ShelvesOf(inv.cfg.Agents.Entries[inv.Caller.Agent])
	if shelves.Shared == "" {
		return []string{shelves.Own}
	}
	return []string{shelves.Own, shelves.Shared}
}
