-- +goose Up
CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at > 0;
CREATE INDEX runs_by_session ON runs (session_id);
