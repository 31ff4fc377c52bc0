package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/backup"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return a.reports(&cobra.Command{
		Use: "backup [FILE|FOLDER]", Short: "Save the state folder in one file, also while the gateway serves",
		Args: cobra.MaximumNArgs(1), RunE: a.backup,
	})
}

func (a *app) backup(cmd *cobra.Command, args []string) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	home, _, err := configs.Locate(a.configOptions())
	if err != nil {
		return err
	}
	if names, _ := backup.Occupants(home); len(names) == 0 {
		return fmt.Errorf("there is nothing to save in %s; CREWGATE_HOME names another state folder", home)
	}
	if err := backup.CheckWhole(home); err != nil {
		return err
	}
	file, err := backupFile(home, args)
	if err != nil {
		return err
	}
	url := storageURL(a.configOptions())
	saved, err := backup.Write(ctx, backup.Source{
		Home: home, Release: version, Serving: stateInUse(home), Postgres: url != "",
		Snapshot: func(ctx context.Context, to string) error {
			return store.Snapshot(ctx, cmp.Or(url, databaseFile(home)), to)
		},
	}, file)
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	result := struct {
		File string `json:"file"`
		backup.Saved
		Outside []string `json:"outside,omitempty"`
	}{file, saved, a.outsideState(home)}
	err = a.report(cmd, result, func(w io.Writer) {
		fmt.Fprintf(w, "Saved the database and %d files in %s\nIt holds your keys and conversations, so keep it private.\n", saved.Files, cell(file))
		for _, path := range result.Outside {
			fmt.Fprintf(w, "Not saved, as it is outside the state folder: %s\n", cell(path))
		}
		for _, name := range saved.Unreadable {
			fmt.Fprintf(w, "Not saved, as this user may not read it: %s\n", cell(name))
		}
	})
	if err == nil && len(saved.Unreadable) > 0 {
		return exitCode(1)
	}
	return err
}

func backupFile(home string, args []string) (string, error) {
	file := filepath.Join(home, store.BackupFolder)
	if len(args) > 0 {
		file = args[0]
	} else if err := os.MkdirAll(file, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() || strings.HasSuffix(file, "/") {
		file = filepath.Join(file, time.Now().Format("crewgate-20060102-150405.000.zip"))
	}
	if _, err := os.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return "", errors.Join(fmt.Errorf("%s is taken; name another file, or a folder", file), err)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return "", fmt.Errorf("create the backup's folder first: %w", err)
	}
	return filepath.Abs(file)
}

// outsideState returns the config and workspaces that lie elsewhere, or that a link leads to.
func (a *app) outsideState(home string) (outside []string) {
	live, err := configs.Open(a.configOptions())
	if err != nil {
		return nil
	}
	paths := []string{live.Current().Path}
	for _, agent := range live.Current().Agents.Entries {
		paths = append(paths, agent.Workspace)
	}
	home, _ = filepath.EvalSymlinks(home)
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(path+"/", home+"/") {
			outside = append(outside, path)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(outside)))
}
