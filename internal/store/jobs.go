package store

import (
	"context"
	"database/sql"
	"errors"
)

// JobsTopic is signalled, with the job's id, when a job's next slot may have come closer.
const JobsTopic = "jobs"

// Job is a scheduled job.
type Job struct {
	ID, Space string
	// Rev is zero for one that is not stored yet.
	Rev, NextAt int64
	// Failures counts those in a row, and Paused says why they stopped the job.
	Failures int
	Paused   string
	Body     []byte
}

func (j *Job) fields() []any {
	return []any{&j.ID, &j.Space, &j.Rev, &j.NextAt, &j.Failures, &j.Paused, &j.Body}
}

const selectJob = `SELECT id, space, rev, next_at, failures, paused, body FROM jobs `

// Job returns a job, or ErrNotFound.
func (db *DB) Job(ctx context.Context, id string) (Job, error) {
	return one[Job](ctx, db, selectJob+`WHERE id = $1`, id)
}

// Jobs returns those of a space, or with none all, the next to run first.
func (db *DB) Jobs(ctx context.Context, space string) ([]Job, error) {
	return all[Job](ctx, db, selectJob+`WHERE $1 = '' OR space = $1 ORDER BY next_at = 0, next_at, id`, space)
}

// JobsBetween returns those whose ids are in a range.
func (db *DB) JobsBetween(ctx context.Context, from, to string) ([]Job, error) {
	return all[Job](ctx, db, selectJob+`WHERE id >= $1 AND id < $2`, from, to)
}

// PausedJobs returns those that their failures stopped.
func (db *DB) PausedJobs(ctx context.Context) ([]Job, error) {
	return all[Job](ctx, db, selectJob+`WHERE paused <> '' ORDER BY id`)
}

// CountJobs counts those of a space, or with none all.
func (db *DB) CountJobs(ctx context.Context, space string) (int, error) {
	// With no condition the rows are not read, which would make each new job slower than the last.
	query, args := `SELECT COUNT(*) FROM jobs`, []any{}
	if space != "" {
		query, args = query+` WHERE space = $1`, []any{space}
	}
	n, err := one[count](ctx, db, query, args...)
	return int(n), err
}

// NextJobs returns the jobs whose slots come first.
func (db *DB) NextJobs(ctx context.Context, until int64, limit int) ([]Job, error) {
	return all[Job](ctx, db, selectJob+`WHERE next_at > 0 AND next_at <= $1 ORDER BY next_at LIMIT $2`, until, limit)
}

// SaveJob adds or replaces a job. It fails with ErrStale if the job has changed since it was read.
func SaveJob(j Job) Write {
	return keyed(func(tx *Tx) error {
		tx.signal(JobsTopic, j.ID)
		if j.Rev == 0 {
			return tx.change(ErrStale, `INSERT INTO jobs (id, space, rev, next_at, body) VALUES ($1, $2, 1, $3, $4) ON CONFLICT DO NOTHING`, j.ID, j.Space, j.NextAt, string(j.Body))
		}
		return tx.change(ErrStale, `UPDATE jobs SET rev = rev + 1, next_at = $3, failures = $4, paused = $5, body = $6 WHERE id = $1 AND rev = $2`,
			j.ID, j.Rev, j.NextAt, j.Failures, j.Paused, string(j.Body))
	}, j.ID)
}

// DeleteJob keeps its slots' records.
func DeleteJob(id string) Write {
	return func(tx *Tx) error { return tx.run(`DELETE FROM jobs WHERE id = $1`, id) }
}

// CountFailure adds to a job's failures in a row, and at the most pauses it and applies then.
func CountFailure(id string, most int, why string, then Write) Write {
	return func(tx *Tx) error {
		if err := tx.run(`UPDATE jobs SET rev = rev + 1, failures = failures + 1 WHERE id = $1`, id); err != nil {
			return err
		}
		paused, err := tx.exec(`UPDATE jobs SET next_at = 0, paused = $3 WHERE id = $1 AND failures >= $2 AND paused = ''`, id, most, why)
		if paused == 0 {
			return err
		}
		return then(tx)
	}
}

// ClearFailures is for a job that has worked.
func ClearFailures(id string) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE jobs SET rev = rev + 1, failures = 0 WHERE id = $1 AND failures > 0`, id)
	}
}

// SlotKey names a slot. It is stored with its run.
type SlotKey struct {
	JobID  string `json:"job"`
	At     int64  `json:"at"`
	Forced bool   `json:"forced,omitempty"`
}

// Slot is the record of one.
type Slot struct {
	SlotKey
	// Run is the message that it started.
	Run RunKey
	// EndedAt is zero while it runs.
	StartedAt, EndedAt            int64
	Status, Error, Summary, Model string
}

func (s *Slot) fields() []any {
	return []any{&s.JobID, &s.At, &s.Forced, &s.Run.Space, &s.Run.Key, &s.StartedAt, &s.EndedAt, &s.Status, &s.Error, &s.Summary, &s.Model}
}

const selectSlot = `SELECT job_id, at, forced, space, run_key, started_at, ended_at, status, error, summary, model FROM slots `

// Slots returns a job's latest records, newest first.
func (db *DB) Slots(ctx context.Context, jobID string, limit int) ([]Slot, error) {
	return all[Slot](context.WithoutCancel(ctx), db, selectSlot+`WHERE job_id = $1 ORDER BY at DESC LIMIT $2`, jobID, limit)
}

// OpenSlot returns the one that a job is running, or ErrNotFound.
func (db *DB) OpenSlot(ctx context.Context, jobID string) (Slot, error) {
	return one[Slot](ctx, db, selectSlot+`WHERE job_id = $1 AND ended_at = 0`, jobID)
}

// AddSlot applies then too, unless the slot has a record already, as after the clock was set back.
func AddSlot(s Slot, then Write) Write {
	return func(tx *Tx) error {
		added, err := tx.exec(`INSERT INTO slots (job_id, at, forced, space, run_key, started_at, ended_at, status, error)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`, s.JobID, s.At, s.Forced, s.Run.Space, s.Run.Key, s.StartedAt, s.EndedAt, s.Status, s.Error)
		if added == 0 {
			return err
		}
		return then(tx)
	}
}

// SpoilSlot gives a running slot the status that it will end with, unless it has one.
func SpoilSlot(key SlotKey, status, why string) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE slots SET status = $4, error = $5 WHERE job_id = $1 AND at = $2 AND forced = $3 AND ended_at = 0 AND status = ''`, key.JobID, key.At, key.Forced, status, why)
	}
}

// EndSlot ends a slot, as ok unless it was spoilt, if none of its tasks' results is still to come. then gets the record.
func EndSlot(s Slot, then func(Slot) Write) Write {
	return func(tx *Tx) error {
		err := tx.scan([]any{&s.Status, &s.Error}, `UPDATE slots SET ended_at = $4, summary = $5, model = $6, status = CASE status WHEN '' THEN 'ok' ELSE status END
			WHERE job_id = $1 AND at = $2 AND forced = $3 AND ended_at = 0 AND NOT EXISTS (
				SELECT 1 FROM tasks t WHERE t.space = slots.space AND t.origin = slots.run_key AND t.parent_task = ''
				AND NOT EXISTS (SELECT 1 FROM runs r WHERE r.space = t.space AND r.key = t.result_key AND r.ended_at > 0))
			RETURNING status, error`, s.JobID, s.At, s.Forced, s.EndedAt, s.Summary, s.Model)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		return then(s)(tx)
	}
}

// PruneSlots keeps a job's latest records, and nobody's from before a time.
func PruneSlots(jobID string, most int, before int64) Write {
	return func(tx *Tx) error {
		if err := tx.run(`DELETE FROM slots WHERE ended_at > 0 AND ended_at < $1`, before); err != nil {
			return err
		}
		return tx.run(`DELETE FROM slots WHERE job_id = $1 AND ended_at > 0 AND at < (SELECT at FROM slots WHERE job_id = $1 ORDER BY at DESC LIMIT 1 OFFSET $2)`, jobID, most-1)
	}
}
