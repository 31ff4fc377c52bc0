package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/backup"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

func (a *app) restoreCommand() *cobra.Command {
	var replace bool
	cmd := &cobra.Command{
		Use: "restore FILE", Short: "Make a backup the state, while no gateway runs", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.restore(cmd, args[0], replace) },
	}
	cmd.Flags().BoolVar(&replace, "replace", false, "move what the state folder holds to its backups folder first")
	return a.reports(cmd)
}

func (a *app) restore(cmd *cobra.Command, file string, replace bool) error {
	ctx := cmd.Context()
	home, _, err := configs.Locate(a.configOptions())
	if err != nil {
		return err
	}
	lock, err := takeState(ctx, home, lockPatience)
	if err != nil {
		return err
	}
	defer lock.Close()
	if names, err := backup.Occupants(home); err != nil {
		return err
	} else if len(names) > 0 && !replace {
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
	former, err := staged.Install()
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
	if _, err := os.Stat(staged.Database()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	db, err := store.Open(ctx, staged.Database())
	if err != nil {
		return err
	}
	if staged.Serving {
		err = db.Commit(ctx, store.AbandonWork(time.Now().UnixMilli()))
	}
	return errors.Join(err, db.Close())
}
