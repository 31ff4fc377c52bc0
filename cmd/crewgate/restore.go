package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/backup"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

type restoreOptions struct {
	replace bool
	storage string
}

func (a *app) restoreCommand() *cobra.Command {
	var opts restoreOptions
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Make a backup the state, while no gateway runs", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.restore(cmd, args[0], opts) },
	}
	cmd.Flags().BoolVar(&opts.replace, "replace", false, "move what the state folder and the database hold to the backups folder first")
	cmd.Flags().StringVar(&opts.storage, "storage", "", "sqlite or a PostgreSQL `URL` to restore into, in place of the present storage.url")
	return a.reports(cmd)
}

func (a *app) restore(cmd *cobra.Command, file string, opts restoreOptions) error {
	ctx := cmd.Context()
	home, _, err := configs.Locate(a.configOptions())
	if err != nil {
		return err
	}
	lock, err := takeState(ctx, home, lockPatience, false)
	if err != nil {
		return err
	}
	defer lock.Close()
	if names, err := backup.Occupants(home); err != nil {
		return err
	} else if len(names) > 0 && !opts.replace {
		return fmt.Errorf("%s is not empty; add --replace, which keeps what it holds, or set CREWGATE_HOME to a new folder", home)
	}
	staged, err := backup.Stage(ctx, file, home)
	if err != nil {
		return err
	}
	defer staged.Discard()
	if err := readyDatabase(ctx, staged); err != nil {
		return fmt.Errorf("%s was not restored, and nothing has changed: %w", file, err)
	}
	url, err := a.restoreTarget(ctx, staged.Manifest, opts)
	if err != nil {
		return fmt.Errorf("%s was not restored, and nothing has changed: %w", file, err)
	}
	former, err := staged.Install(func(former string) error { return a.moveDatabase(ctx, home, url, former) })
	if err != nil {
		return err
	}
	return a.report(cmd, struct {
		backup.Manifest
		Replaced string `json:"replaced,omitempty"`
	}{staged.Manifest, former}, func(w io.Writer) {
		fmt.Fprintf(w, "Restored %s as it was at %s. Start it with `crewgate gateway`.\n", cell(home), staged.MadeAt.Local().Format(time.DateTime))
		if former != "" {
			fmt.Fprintf(w, "What it held is in %s\n", cell(former))
		}
	})
}

// readyDatabase migrates a backup's database, and keeps it from repeating what its gateway went on to do.
func readyDatabase(ctx context.Context, staged *backup.Staged) error {
	db, err := store.Open(ctx, staged.Database())
	if err != nil {
		return err
	}
	if staged.Serving {
		err = db.Commit(ctx, store.AbandonWork(time.Now().UnixMilli()))
	}
	return errors.Join(err, db.Close())
}

// restoreTarget returns the URL to restore into, or none for SQLite. It is never
// the backup's own, or a look at a backup could overwrite the database that it came from.
func (a *app) restoreTarget(ctx context.Context, made backup.Manifest, opts restoreOptions) (string, error) {
	url := cmp.Or(opts.storage, storageURL(a.configOptions()))
	switch {
	case url == "" && made.Postgres:
		return "", errors.New("its database was PostgreSQL; say where that is to go, with --storage URL or --storage sqlite")
	case url == "" || strings.EqualFold(url, "sqlite"):
		return "", nil
	case !strings.HasPrefix(url, "postgres://") && !strings.HasPrefix(url, "postgresql://"):
		return "", errors.New("--storage takes sqlite, or a URL like postgres://user:password@db.example.com/crewgate")
	}
	if used, err := store.InUse(ctx, url); err != nil {
		return "", err
	} else if used {
		return "", errors.New("replicas are using that database; stop them all first")
	}
	there, err := store.Examine(ctx, url)
	switch {
	case err != nil:
	case there.Format > there.Latest:
		err = fmt.Errorf("that database has a newer format; %w", store.ErrNewerFormat)
	case there.Format > 0 && !opts.replace:
		err = errors.New("that database is not empty; add --replace, which keeps a copy of it")
	}
	return url, err
}

// moveDatabase takes the restored database to a URL, if there is one, and has the restored config say where it is.
func (a *app) moveDatabase(ctx context.Context, home, url, former string) error {
	if url != "" {
		if err := store.Snapshot(ctx, url, filepath.Join(former, "postgres.db")); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := store.Replace(ctx, url, databaseFile(home), filepath.Join(home, store.BackupFolder)); err != nil {
			return err
		}
		for _, part := range []string{"", "-wal", "-shm"} {
			if err := os.RemoveAll(databaseFile(home) + part); err != nil {
				return err
			}
		}
	}
	opts := a.configOptions()
	if storageURL(opts) == url {
		return nil
	}
	// The URL may hold a password, and the variable wins over the file.
	const variable = "CREWGATE_STORAGE_URL"
	if err := configs.SetEnv(opts, variable, cmp.Or(url, "sqlite")); err != nil {
		return err
	}
	if cfg, _ := configs.Load(opts); cfg != nil && cfg.Storage.URL != url {
		return fmt.Errorf("%s names another database; unset it", variable)
	}
	return nil
}
