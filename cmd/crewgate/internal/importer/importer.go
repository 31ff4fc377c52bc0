// Package importer moves an OpenClaw installation into Crewgate's state folder.
// It never writes to the source, and a second run adds only what is new there.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// Options say what to import, and where to.
type Options struct {
	Source Source
	// Config locates the state folder, whose lock the caller holds unless DryRun is set.
	Config   configs.Options
	Database string
	// URL names a PostgreSQL database to use in its place.
	URL    string
	DryRun bool
}

// move is one run.
type move struct {
	Options
	home, configPath string
	// scratch is a private folder that lasts as long as the run.
	scratch string
	// db is a copy in a dry run.
	db *store.DB
	// shared is a copy of OpenClaw's own database.
	shared *snapshot
	paths  *paths
	// cfg is the config as the import leaves it.
	cfg     *configs.Config
	mainKey string
	// routes maps OpenClaw's session keys to where they went.
	routes  map[string]route
	secrets []string
	report  Report
}

// Run imports. An error means that the config could not be taken over, or the run was
// cut short; what went wrong with any other item is in the report.
func Run(ctx context.Context, opts Options) (Report, error) {
	m := &move{Options: opts, routes: map[string]route{}}
	if err := m.run(ctx); err != nil {
		return Report{}, errors.New(m.mask(err.Error()))
	}
	return m.finishReport(), nil
}

func (m *move) run(ctx context.Context) (err error) {
	if m.home, m.configPath, err = configs.Locate(m.Config); err != nil {
		return err
	}
	if m.scratch, err = m.makeScratch(); err != nil {
		return fmt.Errorf("make a scratch folder: %w", err)
	}
	defer os.RemoveAll(m.scratch)
	if m.db, err = m.openStore(ctx); err != nil {
		return err
	}
	defer m.db.Close()
	m.shared = m.snapshot(ctx, m.Source.path("state", "openclaw.sqlite"))
	defer m.shared.close()
	m.paths = newPaths(m.Source, m.home)
	if err := m.importConfig(ctx); err != nil {
		return err
	}
	for _, step := range []func(context.Context){m.importPairings, m.importSessions, m.importSchedules, m.importFiles} {
		if step(ctx); ctx.Err() != nil {
			return fmt.Errorf("the import was cut short; run it again to finish: %w", context.Cause(ctx))
		}
	}
	return nil
}

// makeScratch prefers the state folder, as the copies are large and private, and /tmp may be memory.
func (m *move) makeScratch() (string, error) {
	if m.DryRun {
		return os.MkdirTemp("", "crewgate-import-")
	}
	dir := filepath.Join(m.home, "cache", "import")
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	return dir, os.MkdirAll(dir, 0o700)
}

func (m *move) openStore(ctx context.Context) (*store.DB, error) {
	if !m.DryRun {
		return store.OpenAt(ctx, cmp.Or(m.URL, m.Database), filepath.Join(filepath.Dir(m.Database), store.BackupFolder))
	}
	trial := filepath.Join(m.scratch, "trial.db")
	if m.URL != "" {
		if err := store.Snapshot(ctx, m.URL, trial); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	} else if exists(m.Database) {
		if err := copyDatabase(ctx, m.Database, trial); err != nil {
			return nil, err
		}
	}
	return store.Open(ctx, trial)
}

// record returns what an earlier run noted of an item, if it took it over.
func (m *move) record(ctx context.Context, item string) (earlier store.Import, found bool, err error) {
	earlier, err = m.db.Import(ctx, item)
	if errors.Is(err, store.ErrNotFound) {
		return earlier, false, nil
	}
	return earlier, err == nil, err
}

// imported counts an item as taken over when that cannot be known, so that nothing removed comes back.
func (m *move) imported(ctx context.Context, item string) bool {
	_, found, err := m.record(ctx, item)
	return found || err != nil
}

func done(item string) store.Write { return store.SaveImport(store.Import{Item: item}) }

func (m *move) mask(text string) string { return security.Mask(text, m.secrets) }

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
