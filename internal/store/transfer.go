package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// tablesOf lists those of an SQLite file, each after the ones that it refers to.
func tablesOf(ctx context.Context, file querier) ([]string, error) {
	return column[string](ctx, file, `SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' AND name <> $1
		ORDER BY name <> 'sessions', name`, goose.DefaultTablename)
}

func snapshotPostgres(ctx context.Context, url, to string) error {
	return withPostgres(ctx, url, func(pool *sql.DB) error { return copyOut(ctx, pool, to) })
}

func copyOut(ctx context.Context, pool *sql.DB, path string) error {
	view, err := pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return err
	}
	defer func() { _ = view.Rollback() }()
	format, err := formatOf(ctx, view, listOurTables)
	switch {
	case err != nil:
		return err
	case format == 0:
		return fs.ErrNotExist
	case format > latestFormat():
		return prepareFormat(format, "", nil)
	}
	return makeFile(path, func(draft string) error {
		file, err := connect(draft, "journal_mode(MEMORY)", "synchronous(OFF)")
		if err != nil {
			return err
		}
		defer file.Close()
		if err := migrate(ctx, file, goose.DialectSQLite3, format); err != nil {
			return err
		}
		tables, err := tablesOf(ctx, file)
		for i := 0; i < len(tables) && err == nil; i++ {
			err = copyTableOut(ctx, view, file, pgx.Identifier{tables[i]}.Sanitize())
		}
		return err
	})
}

func copyTableOut(ctx context.Context, from querier, file *sql.DB, table string) error {
	rows, err := readTable(ctx, from, table)
	if err != nil {
		return err
	}
	defer rows.Close()
	tx, err := file.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.ExecContext(ctx, `DELETE FROM `+table); err != nil { //nolint:gosec // The name is quoted.
		return err
	}
	insert, err := tx.PrepareContext(ctx, fmt.Sprintf(`INSERT INTO %s ("%s") VALUES (?%s)`, table, strings.Join(rows.names, `", "`), strings.Repeat(", ?", len(rows.names)-1)))
	if err != nil {
		return err
	}
	defer insert.Close()
	for err == nil && rows.Next() {
		var values []any
		if values, err = rows.Values(); err == nil {
			_, err = insert.ExecContext(ctx, values...)
		}
	}
	if err = errors.Join(err, rows.Err()); err != nil {
		return err
	}
	return tx.Commit()
}

// tableRows is a pgx.CopyFromSource.
type tableRows struct {
	*sql.Rows
	names, kinds []string
}

func readTable(ctx context.Context, from querier, table string) (tableRows, error) {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+table) //nolint:rowserrcheck,sqlclosecheck // The caller does both.
	if err != nil {
		return tableRows{}, err
	}
	t := tableRows{Rows: rows}
	columns, err := rows.ColumnTypes()
	for _, c := range columns {
		t.names, t.kinds = append(t.names, c.Name()), append(t.kinds, c.DatabaseTypeName())
	}
	return t, err
}

func (t tableRows) Values() ([]any, error) {
	values, into := make([]any, len(t.names)), make([]any, len(t.names))
	for i := range values {
		into[i] = &values[i]
	}
	err := t.Scan(into...)
	for i, value := range values {
		if number, ok := value.(int64); ok && t.kinds[i] == "BOOLEAN" {
			values[i] = number != 0
		}
	}
	return portable(values), err
}

// Replace makes an SQLite file of the latest format the content of the PostgreSQL database at a URL, wholly or not at all.
// No replica may be running. An older database is first saved in the folder backups.
func Replace(ctx context.Context, url, path, backups string) error {
	return named(url, withoutJoiners(ctx, url, func(pool *sql.DB) error {
		if err := checkUnused(ctx, pool); err != nil {
			return err
		}
		if err := upgradePostgres(ctx, pool, backups); err != nil {
			return err
		}
		conn, err := pool.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close()
		return peek(path, func(file *sql.DB) error {
			return conn.Raw(func(driver any) error {
				return pgx.BeginFunc(ctx, driver.(*stdlib.Conn).Conn(), func(tx pgx.Tx) error { return copyIn(ctx, file, tx) })
			})
		})
	}))
}

func copyIn(ctx context.Context, file *sql.DB, tx pgx.Tx) error {
	tables, err := tablesOf(ctx, file)
	if err != nil {
		return err
	}
	for _, table := range tables {
		name := pgx.Identifier{table}
		if _, err := tx.Exec(ctx, `TRUNCATE `+name.Sanitize()+` CASCADE`); err != nil {
			return err
		}
		rows, err := readTable(ctx, file, name.Sanitize())
		if err != nil {
			return err
		}
		_, err = tx.CopyFrom(ctx, name, rows.names, rows)
		if err = errors.Join(err, rows.Close()); err != nil {
			return fmt.Errorf("copy %s: %w", table, err)
		}
	}
	_, err = tx.Exec(ctx, `TRUNCATE claims, holds; `+replicaTables)
	return err
}
