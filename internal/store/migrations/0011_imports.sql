-- +goose Up
-- What an import has brought in, so that another adds nothing twice and brings
-- back nothing that was removed. state is how the item stood here afterwards,
-- and origin how it stood where it came from.
CREATE TABLE imports (
    item   TEXT PRIMARY KEY,
    origin TEXT NOT NULL,
    state  TEXT NOT NULL
);
