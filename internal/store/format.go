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

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrNewerFormat refuses a database that a later release has written.
var ErrNewerFormat = errors.New("run the newer Crewgate that wrote it")

// BackupFolder is beside a database, and holds the copies made before migrations.
const BackupFolder = "backups"

// keptFormats is how many of those copies stay.
const keptFormats = 3

// latestFormat is the number of the last migration.
func latestFormat() int64 {
	files, _ := fs.Glob(migrations, "migrations/*.sql") // The pattern is valid.
	return int64(len(files))
}

// formatOf returns zero for a database without tables.
func formatOf(ctx context.Context, pool *sql.DB) (format int64, err error) {
	var ours, tables int
	err = pool.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE name = $1), count(*) FROM sqlite_master`, goose.DefaultTablename).Scan(&ours, &tables)
	if err != nil || tables == 0 {
		return 0, err
	}
	if ours == 0 {
		return 0, errors.New("it is another program's; move it away")
	}
	err = pool.QueryRowContext(ctx, `SELECT coalesce(max(version_id), 0) FROM `+goose.DefaultTablename).Scan(&format)
	return format, err
}

func refuseNewer(format int64) error {
	if format > latestFormat() {
		return fmt.Errorf("it has format %d and this release reads up to %d; %w", format, latestFormat(), ErrNewerFormat)
	}
	return nil
}

// upgrade migrates a file from a format, after saving a copy of it.
func upgrade(ctx context.Context, pool *sql.DB, path string, format int64) error {
	if format == latestFormat() {
		return nil
	}
	if format > 0 {
		if err := keepFormat(ctx, pool, filepath.Join(filepath.Dir(path), BackupFolder), format); err != nil {
			return fmt.Errorf("it was not migrated, as no copy could be saved first (is the disk full?): %w", err)
		}
	}
	return migrate(ctx, pool, latestFormat())
}

func keepFormat(ctx context.Context, pool *sql.DB, folder string, format int64) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if err := copyTo(ctx, pool, filepath.Join(folder, fmt.Sprintf("format-%04d.db", format))); err != nil {
		return err
	}
	copies, err := fs.Glob(os.DirFS(folder), "format-????.db")
	for _, name := range copies[:max(len(copies)-keptFormats, 0)] {
		err = errors.Join(err, os.Remove(filepath.Join(folder, name)))
	}
	return err
}

func migrate(ctx context.Context, pool *sql.DB, to int64) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, files, goose.WithDisableGlobalRegistry(true))
	if err == nil {
		_, err = provider.UpTo(ctx, to)
	}
	return err
}
