package store

import (
	"context"
	"database/sql"
	"errors"
	"sync"
)

// statements prepares each query once: SQLite takes longer to compile most of
// ours than to run them.
type statements struct {
	on interface {
		PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
	}
	mu       sync.Mutex
	prepared map[string]*sql.Stmt
}

func (s *statements) get(ctx context.Context, query string) (*sql.Stmt, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stmt, ok := s.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := s.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if s.prepared == nil {
		s.prepared = map[string]*sql.Stmt{}
	}
	s.prepared[query] = stmt
	return stmt, nil
}

func (s *statements) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, stmt := range s.prepared {
		errs = append(errs, stmt.Close())
	}
	return errors.Join(errs...)
}

// row is a pointer to a type that knows which of its fields a query's columns fill.
type row[T any] interface {
	*T
	fields() []any
}

// each passes the rows of a query to yield until that returns false.
func each[T any, R row[T]](ctx context.Context, db *DB, yield func(T) bool, query string, args ...any) error {
	stmt, err := db.reads.get(ctx, query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(ctx, portable(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(R(&value).fields()...); err != nil {
			return err
		}
		if !yield(value) {
			break
		}
	}
	return rows.Err()
}

func all[T any, R row[T]](ctx context.Context, db *DB, query string, args ...any) ([]T, error) {
	var values []T
	err := each[T, R](ctx, db, func(value T) bool {
		values = append(values, value)
		return true
	}, query, args...)
	return values, err
}

func one[T any, R row[T]](ctx context.Context, db *DB, query string, args ...any) (T, error) {
	// These are look-ups by key. Watching for cancellation would cost two
	// goroutines, and more time than the query.
	values, err := all[T, R](context.WithoutCancel(ctx), db, query, args...)
	if err == nil && len(values) == 0 {
		err = ErrNotFound
	}
	if err != nil {
		return *new(T), err
	}
	return values[0], nil
}

type count int

func (c *count) fields() []any { return []any{(*int)(c)} }

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// column returns the one column of a query that is too rare to keep prepared.
func column[T any](ctx context.Context, on querier, query string, args ...any) (values []T, err error) {
	rows, err := on.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// unlessEmpty is the condition that a column has a parameter's value, or any if that is empty. An OR would use no index.
func unlessEmpty(column, parameter, value string) string {
	if value == "" {
		return parameter + ` = ''`
	}
	return column + ` = ` + parameter
}
