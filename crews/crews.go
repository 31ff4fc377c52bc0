// Package crews makes agents from templates, and changes and retires them. A
// change to the config, a workspace and the directory lands whole or not at all.
package crews

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/crews/internal/library"
	"github.com/crewgate/crewgate/internal/store"
)

type (
	// Template is a role from which agents are made.
	Template = library.Template
	// Addon is a folder of templates and skills.
	Addon = library.Addon
)

// Options are the parts that a Crew works with.
type Options struct {
	Config *configs.Live
	// Edit is what Config was opened with.
	Edit configs.Options
	// DB is needed only for Usage, and to reach other replicas.
	DB  *store.DB
	Log *slog.Logger
}

// Crew manages the team of one state folder. It is safe for concurrent use, by several processes too.
type Crew struct{ opts Options }

// New starts nothing.
func New(opts Options) *Crew { return &Crew{opts} }

// Templates returns the library.
func (c *Crew) Templates() []Template { return library.Templates(c.home()) }

// Addons returns those in the state folder.
func (c *Crew) Addons() []Addon { return library.Addons(c.home()) }

func (c *Crew) home() string { return c.opts.Config.Current().Home }

func ledgerDir(home string) string { return filepath.Join(home, "crew") }

// locked runs do while no other change is under way, after finishing one that a crash cut off.
func (c *Crew) locked(ctx context.Context, do func() error) error {
	if err := os.MkdirAll(ledgerDir(c.home()), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(ledgerDir(c.home()), "lock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another change to the team: %w", err)
	}
	defer lock.Close()
	if err := c.rollForward(ctx); err != nil {
		return err
	}
	return do()
}

// Sync finishes a change that a crash cut off, gives agents that were added to
// the config by hand their template's files, and brings the directory up to date.
func (c *Crew) Sync(ctx context.Context) error {
	cfg := c.opts.Config.Current()
	if len(cfg.Agents.Entries) == 1 && !exists(ledgerDir(cfg.Home)) {
		return nil
	}
	return c.locked(ctx, func() error {
		cfg = c.opts.Config.Current()
		for _, agent := range cfg.Agents.Entries {
			if err := furnish(cfg, agent); err != nil {
				c.opts.Log.Warn("an agent's workspace was not made from its template", "agent", agent.ID, "error", err)
			}
		}
		return writeDirectory(cfg)
	})
}

func furnish(cfg *configs.Config, agent configs.Agent) error {
	id := agent.Template
	if _, isCrew := cfg.Agents.Entries[recruiter]; isCrew && isBuiltIn(agent.ID) {
		id = agent.ID
	}
	if id == "" || cfg.Agents.Defaults.SkipBootstrap || exists(agent.Workspace) {
		return nil
	}
	_, files, err := filesOf(cfg.Home, id)
	if err != nil {
		return err
	}
	return createFolder(agent.Workspace, files)
}
