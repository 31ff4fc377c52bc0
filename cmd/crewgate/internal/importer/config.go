package importer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/convert"
	"github.com/crewgate/crewgate/internal/store"
)

// importConfig takes over the config with its variables, keys and approvals. It writes nothing until all of it is known to load.
func (m *move) importConfig(ctx context.Context) error {
	env, err := m.readVariables()
	if err != nil {
		return err
	}
	theirs, err := convert.Read(m.Source.Config, append(env.list(m.Config.Environ), "OPENCLAW_STATE_DIR="+m.Source.State))
	if err != nil {
		return fmt.Errorf("OpenClaw's config cannot be read, so nothing was imported:\n%w", err)
	}
	m.mainKey = strings.ToLower(theirs.Text("session", "mainKey"))
	m.importCredentials(ctx, theirs, env)
	m.keepBehaviour(theirs)
	theirs.Repoint(m.paths, filepath.Dir(m.configPath))
	m.selectVariables(ctx, env)

	opts := m.Config
	opts.Environ = env.list(opts.Environ)
	trial := configs.Options{Home: filepath.Join(m.scratch, "home"), Environ: opts.Environ, Check: opts.Check}
	if err := os.Mkdir(trial.Home, 0o700); err != nil {
		return err
	}
	err = theirs.Settle(trial)
	if m.secrets = append(m.secrets, theirs.Secrets()...); err != nil {
		return fmt.Errorf("nothing was imported, as %w", err)
	}
	changes, keys, err := theirs.Changes(m.configPath, func(key string) bool { return exists(m.configPath) && m.imported(ctx, "config:"+key) })
	if err == nil {
		m.cfg, err = configs.Edited(opts, changes...)
	}
	if err != nil {
		return fmt.Errorf("nothing was imported, as it cannot be added to %s: %w", m.configPath, err)
	}
	m.secrets, m.report.Keys = append(m.secrets, m.cfg.Secrets()...), theirs.Keys()
	m.reportAgents(ctx, theirs.Names("agents", "entries"))

	// The restrictions and the variables must be there before the config that counts on them.
	if err := m.importApprovals(ctx, trial); err != nil {
		return err
	}
	if m.DryRun {
		return nil
	}
	return m.writeConfig(ctx, env, changes, keys)
}

func (m *move) writeConfig(ctx context.Context, env *variables, changes []configs.Change, keys []string) error {
	var records []store.Write
	for _, name := range sortedKeys(env.theirs) {
		if err := configs.SetEnv(m.Config, name, env.theirs[name]); err != nil {
			return err
		}
		records = append(records, done("variable:"+name))
	}
	if len(changes) > 0 {
		if _, err := configs.Edit(ctx, m.Config, changes...); err != nil {
			return err
		}
	}
	for id := range m.cfg.Agents.Entries {
		records = append(records, done("agent:"+id))
	}
	for _, key := range keys {
		records = append(records, done("config:"+key))
	}
	return m.db.Commit(context.WithoutCancel(ctx), records...)
}

// keepBehaviour writes out those of OpenClaw's defaults without which something would be lost or opened.
func (m *move) keepBehaviour(theirs *convert.Config) {
	if !theirs.Has("session", "dmScope") && len(m.sessionStores()) > 0 {
		theirs.Set("main", "added, so that an owner's direct chat goes on in the main session", "session", "dmScope")
	}
	sandboxes := [][]string{{"agents", "defaults", "sandbox"}}
	for _, id := range theirs.Names("agents", "entries") {
		sandboxes = append(sandboxes, []string{"agents", "entries", id, "sandbox"})
		m.keepWorkspace(theirs, id)
	}
	for _, keys := range sandboxes {
		mode, access := strings.ToLower(theirs.Text(slices.Concat(keys, []string{"mode"})...)), slices.Concat(keys, []string{"workspaceAccess"})
		if mode != "" && mode != "off" && !theirs.Has(access...) && !theirs.Has("agents", "defaults", "sandbox", "workspaceAccess") {
			theirs.Set("none", "added, as OpenClaw's sandbox does not see the workspace unless told to", access...)
		}
	}
}

// keepWorkspace names the folder that OpenClaw chose for an agent, which has varied between releases.
func (m *move) keepWorkspace(theirs *convert.Config, id string) {
	keys := []string{"agents", "entries", id, "workspace"}
	if theirs.Has(keys...) || !filepath.IsLocal(id) {
		return
	}
	candidates := []string{m.Source.path("workspace-" + id)}
	if shared := theirs.Path("agents", "defaults", "workspace"); shared != "" {
		if _, from, moved := m.paths.locate(shared); moved {
			shared = from
		}
		candidates = slices.Insert(candidates, 0, filepath.Join(shared, id))
	}
	// The default agent has the shared folder itself, whatever lies beside it.
	if id == "main" || strings.EqualFold(theirs.Text("agents", "entries", id, "default"), "true") {
		if theirs.Has("agents", "defaults", "workspace") || exists(m.Source.path("workspace")) {
			return
		}
	}
	if i := slices.IndexFunc(candidates, func(dir string) bool { return dir != "" && exists(filepath.Join(dir, "AGENTS.md")) }); i >= 0 {
		theirs.Set(candidates[i], "added, as this is where OpenClaw kept it", keys...)
	}
}

// reportAgents leaves out those that only Crewgate's config has. With no roster, OpenClaw has the default one.
func (m *move) reportAgents(ctx context.Context, roster []string) {
	if len(roster) == 0 {
		roster = []string{m.cfg.Agents.Default}
	}
	for _, id := range sortedKeys(m.cfg.Agents.Entries) {
		if !slices.ContainsFunc(roster, func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), id) }) {
			continue
		}
		agent := m.cfg.Agents.Entries[id]
		var notes []string
		if _, ours := below(m.home, agent.Workspace); !ours {
			notes = append(notes, "its workspace is outside OpenClaw's state folder, so it is used where it is")
		}
		provider, _, _ := strings.Cut(agent.Model.Primary, "/")
		if p, known := m.cfg.Models.Providers[provider]; !known {
			notes = append(notes, "it has no model that Crewgate can call; choose one with `crewgate config set agents.defaults.model PROVIDER/MODEL`")
		} else if p.Unusable != "" {
			notes = append(notes, "its model cannot be called: "+p.Unusable)
		}
		item := Item{Kind: "agent", Name: id, Status: Imported, As: agent.Workspace, Note: strings.Join(notes, "; ")}
		if m.imported(ctx, "agent:"+id) {
			item.Status = Unchanged
		}
		m.add(item)
	}
}
