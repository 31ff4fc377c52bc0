package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNewerFormat refuses a database that a later release has written.
var ErrNewerFormat = errors.New("run the newer Crewgate that wrote it")

// keptFormats is how many of the copies made before migrations stay.
const keptFormats = 3

// latestFormat is the number of the last migration.
func latestFormat() int64 {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // The pattern is valid.
	return int64(len(files))
}

// formatOf takes the query that lists the tables, and returns zero if there are none.
func formatOf(ctx context.Context, on querier, listTables string) (int64, error) {
	tables, err := column[string](ctx, on, listTables)
	if err != nil || len(tables) == 0 {
		return 0, err
	}
	if !slices.Contains(tables, goose.DefaultTablename) {
		return 0, errors.New("it holds another program's tables; give Crewgate a database of its own")
	}
	format, err := column[int64](ctx, on, `SELECT coalesce(max(version_id), 0) FROM `+goose.DefaultTablename)
	if err != nil {
		return 0, err
	}
	return format[0], nil
}

// prepareFormat returns no error only if a database may be used, or migrated, as it has saved a copy.
func prepareFormat(format int64, backups string, save func(to string) error) error {
	switch latest := latestFormat(); {
	case format > latest:
		return fmt.Errorf("it has format %d and this release reads up to %d; %w", format, latest, ErrNewerFormat)
	case format == latest:
		return nil
	case backups == "" && format == 0:
		return fmt.Errorf("no gateway has run with it, so it has no tables: %w", fs.ErrNotExist)
	case backups == "":
		return fmt.Errorf("it has the older format %d; start this release's gateway, which migrates it", format)
	case format == 0:
		return nil
	}
	err := os.MkdirAll(backups, 0o700)
	if err == nil {
		err = save(filepath.Join(backups, fmt.Sprintf("format-%04d.db", format)))
	}
	if err != nil {
		return fmt.Errorf("it was not migrated, as no copy could be saved first (is the disk full?): %w", err)
	}
	copies, err := fs.Glob(os.DirFS(backups), "format-????.db")
	for _, name := range copies[:max(len(copies)-keptFormats, 0)] {
		err = errors.Join(err, os.Remove(filepath.Join(backups, name)))
	}
	return err
}

func migrate(ctx context.Context, pool *sql.DB, dialect goose.Dialect, to int64) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, pool, files, goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.UpTo(ctx, to)
	}
	return err
}
