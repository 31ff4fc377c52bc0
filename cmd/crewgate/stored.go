package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

func databaseFile(home string) string { return filepath.Join(home, "crewgate.db") }

// openStore opens the database to read it, beside a running gateway or without
// one. If no gateway has run yet, the error is fs.ErrNotExist.
func (a *app) openStore(ctx context.Context) (*store.DB, error) {
	home, _, err := configs.Locate(a.configOptions())
	if err != nil {
		return nil, err
	}
	if url := storageURL(a.configOptions()); url != "" {
		return store.OpenCurrent(ctx, url)
	}
	if _, err := os.Stat(databaseFile(home)); err != nil {
		return nil, fmt.Errorf("no gateway has run with the state folder %s (CREWGATE_HOME names another): %w", home, err)
	}
	return store.OpenCurrent(ctx, databaseFile(home))
}
