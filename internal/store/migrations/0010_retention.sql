-- +goose Up
CREATE INDEX runs_by_session ON runs (session_id);
