package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// The most jobs of a gateway, and of anyone but an owner.
const mostJobs, mostGuestJobs = 50_000, 50

// Job is a scheduled job, in OpenClaw's shape.
type Job struct {
	ID string `json:"id"`
	JobSpec
	CreatedBy   string   `json:"createdBy"`
	CreatedAtMs int64    `json:"createdAtMs"`
	UpdatedAtMs int64    `json:"updatedAtMs"`
	State       JobState `json:"state"`
	// NextRuns are the next three slots, in the job's own time zone.
	NextRuns []string `json:"nextRuns"`
}

// JobState is how a job stands.
type JobState struct {
	NextRunAtMs       int64  `json:"nextRunAtMs,omitempty"`
	RunningAtMs       int64  `json:"runningAtMs,omitempty"`
	LastRunAtMs       int64  `json:"lastRunAtMs,omitempty"`
	LastRunStatus     string `json:"lastRunStatus,omitempty"`
	LastStatus        string `json:"lastStatus,omitempty"`
	LastError         string `json:"lastError,omitempty"`
	LastDurationMs    int64  `json:"lastDurationMs,omitempty"`
	ConsecutiveErrors int    `json:"consecutiveErrors,omitempty"`
	// Paused is the failure that stopped it.
	Paused string `json:"paused,omitempty"`
}

// JobRun is the record of one slot.
type JobRun struct {
	TS     int64  `json:"ts"`
	JobID  string `json:"jobId"`
	Action string `json:"action"`
	// Status is ok, error, blocked or skipped, and empty while it runs.
	Status   string `json:"status,omitempty"`
	Error    string `json:"error,omitempty"`
	Summary  string `json:"summary,omitempty"`
	SlotAtMs int64  `json:"slotAtMs"`
	// CaughtUp says that it ran late, as the gateway was down.
	CaughtUp   bool   `json:"caughtUp,omitempty"`
	Forced     bool   `json:"forced,omitempty"`
	RunID      string `json:"runId,omitempty"`
	RunAtMs    int64  `json:"runAtMs"`
	DurationMs int64  `json:"durationMs"`
	Model      string `json:"model,omitempty"`
}

func jobRunOf(s store.Slot) JobRun {
	r := JobRun{
		TS: s.EndedAt, JobID: s.JobID, Action: "finished", Status: s.Status, Error: s.Error, Summary: s.Summary, SlotAtMs: s.At, Forced: s.Forced,
		CaughtUp: s.Run.Key != "" && s.StartedAt-s.At > lateness.Milliseconds(), RunID: s.Run.Key, RunAtMs: s.StartedAt, DurationMs: s.EndedAt - s.StartedAt, Model: s.Model,
	}
	if s.EndedAt == 0 {
		r.TS, r.Action, r.Status, r.DurationMs = s.StartedAt, "started", "", 0
	}
	return r
}

func (s *Service) describeJob(ctx context.Context, cfg *settings, j job) (Job, error) {
	shown := Job{
		ID: j.row.ID, JobSpec: j.JobSpec, CreatedBy: j.Author.Sender.User, CreatedAtMs: j.CreatedAtMs, UpdatedAtMs: j.UpdatedAtMs, NextRuns: []string{},
		State: JobState{NextRunAtMs: j.row.NextAt, ConsecutiveErrors: j.row.Failures, Paused: j.row.Paused},
	}
	shown.Enabled = new(*j.Enabled && j.row.Paused == "")
	if table, err := j.timetable(cfg); err == nil && j.row.NextAt != 0 {
		for at := time.UnixMilli(j.row.NextAt); !at.IsZero() && len(shown.NextRuns) < 3; at = table.Next(at) {
			shown.NextRuns = append(shown.NextRuns, at.In(table.Zone).Format("Mon 2006-01-02 15:04:05 -07:00"))
		}
	}
	if open, err := s.db.OpenSlot(ctx, j.row.ID); err == nil {
		shown.State.RunningAtMs = open.StartedAt
	}
	slots, err := s.db.Slots(ctx, j.row.ID, 2)
	if i := slices.IndexFunc(slots, func(slot store.Slot) bool { return slot.EndedAt != 0 }); i >= 0 {
		last, state := slots[i], &shown.State
		state.LastRunAtMs, state.LastRunStatus, state.LastStatus, state.LastError, state.LastDurationMs = last.StartedAt, last.Status, last.Status, last.Error, last.EndedAt-last.StartedAt
	}
	return shown, err
}

// job returns one that the principal may see.
func (s *Service) job(ctx context.Context, who security.Principal, id string) (job, error) {
	row, err := s.db.Job(ctx, id)
	if errors.Is(err, store.ErrNotFound) || err == nil && who.Space() != "" && row.Space != who.Space() {
		return job{}, refuse(ErrNotFound, "there is no job %.64q; the list names them", id)
	} else if err != nil {
		return job{}, err
	}
	return jobOf(row)
}

// Job describes one.
func (s *Service) Job(ctx context.Context, who security.Principal, id string) (Job, error) {
	j, err := s.job(ctx, who, id)
	if err != nil {
		return Job{}, err
	}
	return s.describeJob(ctx, s.settings(), j)
}

// JobFilter selects a page of jobs.
type JobFilter struct {
	IncludeDisabled bool `json:"includeDisabled"`
	Limit           int  `json:"limit"`
	Offset          int  `json:"offset"`
}

// Jobs returns a page of the principal's, the next to run first, and how many there are in all.
func (s *Service) Jobs(ctx context.Context, who security.Principal, f JobFilter) ([]Job, int, error) {
	return s.jobsWhere(ctx, who, f, nil)
}

func (s *Service) jobsWhere(ctx context.Context, who security.Principal, f JobFilter, hidden func(store.Job) bool) (page []Job, total int, err error) {
	limit, err := pageSize(f.Limit, f.Offset)
	rows, dbErr := s.db.Jobs(ctx, who.Space())
	if err = cmp.Or(err, dbErr); err != nil {
		return nil, 0, err
	}
	rows = slices.DeleteFunc(rows, func(row store.Job) bool {
		return row.NextAt == 0 && row.Paused == "" && !f.IncludeDisabled || hidden != nil && hidden(row)
	})
	page, cfg := []Job{}, s.settings()
	for _, row := range rows[min(f.Offset, len(rows)):min(f.Offset+limit, len(rows))] {
		shown := Job{ID: row.ID, JobSpec: JobSpec{Name: "(damaged)"}}
		if j, damaged := jobOf(row); damaged == nil {
			if shown, err = s.describeJob(ctx, cfg, j); err != nil {
				return nil, 0, err
			}
		}
		page = append(page, shown)
	}
	return page, len(rows), nil
}

// JobRuns returns a job's latest records, newest first. They outlast the job.
func (s *Service) JobRuns(ctx context.Context, who security.Principal, id string, limit int) ([]JobRun, error) {
	limit, err := pageSize(limit, 0)
	if err != nil {
		return nil, err
	}
	slots, err := s.db.Slots(ctx, id, limit)
	runs := []JobRun{}
	for _, slot := range slots {
		if who.Space() == "" || slot.Run.Space == who.Space() {
			runs = append(runs, jobRunOf(slot))
		}
	}
	if err == nil && len(runs) == 0 {
		_, err = s.job(ctx, who, id)
	}
	return runs, err
}

func newJob(cfg *settings, id string, spec JobSpec, by author) (job, error) {
	now := time.Now()
	j := job{Author: by, CreatedAtMs: now.UnixMilli(), row: store.Job{ID: id, Space: by.Sender.Space()}}
	return j, j.apply(cfg, spec, by, now)
}

// AddJob schedules work that runs with the principal's rights.
func (s *Service) AddJob(ctx context.Context, who security.Principal, spec JobSpec) (Job, error) {
	j, err := newJob(s.settings(), uuid.NewString(), spec, author{Sender: who})
	if err != nil {
		return Job{}, err
	}
	return s.addJob(ctx, j)
}

// addJob changes nothing if the job's id is there, so a call can be made again after a crash.
func (s *Service) addJob(ctx context.Context, j job) (Job, error) {
	most := mostJobs
	if !j.Author.Sender.Owner {
		most = mostGuestJobs
	}
	if n, err := s.db.CountJobs(ctx, j.row.Space); err != nil || n >= most {
		return Job{}, cmp.Or(err, refuse(ErrInvalid, "there are %d jobs already, the most there can be; remove one", n))
	}
	if err := s.db.Commit(ctx, j.save(), s.announceJob(j.row.Space, JobRun{JobID: j.row.ID, Action: "added"})); err != nil && !errors.Is(err, store.ErrStale) {
		return Job{}, err
	}
	return s.describeJob(ctx, s.settings(), j)
}

// UpdateJob applies a patch. The job keeps its author's rights.
func (s *Service) UpdateJob(ctx context.Context, who security.Principal, id string, patch JobSpec) (Job, error) {
	return s.updateJob(ctx, id, patch, author{Sender: who})
}

func (s *Service) updateJob(ctx context.Context, id string, patch JobSpec, by author) (Job, error) {
	for {
		j, err := s.job(ctx, by.Sender, id)
		if err == nil && isHeartbeat(id) && patch != (JobSpec{Enabled: patch.Enabled}) {
			err = errHeartbeat
		}
		if err != nil {
			return Job{}, err
		}
		cfg, now, due := s.settings(), time.Now(), j.row.NextAt
		// Whoever rewrites a job from a conversation gets no more out of it than they have there.
		if by.SessionKey != "" && by.Sender.Space() == j.row.Space && (patch.Payload != nil || patch.AgentID != "") {
			j.Author = by
		}
		if err := j.apply(cfg, patch, by, now); err != nil {
			return Job{}, err
		}
		writes := []store.Write{j.save(), s.announceJob(j.row.Space, JobRun{JobID: id, Action: "updated"})}
		if due != 0 && due <= now.UnixMilli() && due != j.row.NextAt {
			writes = append(writes, j.skip(due, now, "the job was changed before it could run"))
		}
		if err := s.db.Commit(ctx, writes...); err == nil {
			return s.describeJob(ctx, cfg, j)
		} else if !errors.Is(err, store.ErrStale) {
			return Job{}, err
		}
	}
}

// RemoveJob reports whether there was one. A run under way goes on.
func (s *Service) RemoveJob(ctx context.Context, who security.Principal, id string) (bool, error) {
	j, err := s.job(ctx, who, id)
	switch {
	case errors.Is(err, ErrNotFound):
		return false, nil
	case j.row.ID == "":
		return false, err
	case isHeartbeat(id):
		return false, errHeartbeat
	}
	return true, s.db.Commit(ctx, store.DeleteJob(id), s.announceJob(j.row.Space, JobRun{JobID: id, Action: "removed"}))
}

// RunJob starts a run now, beside the schedule, and returns its id.
func (s *Service) RunJob(ctx context.Context, who security.Principal, id string) (runID string, err error) {
	j, err := s.job(ctx, who, id)
	if err != nil {
		return "", err
	}
	now := time.Now()
	slot := store.SlotKey{JobID: id, At: now.UnixMilli(), Forced: true}
	start, err := s.startSlot(ctx, s.settings(), j, slot, now)
	if err != nil {
		return "", err
	}
	// Saving it fails if the scheduler has started it meanwhile.
	if err = s.db.Commit(ctx, j.save(), start); errors.Is(err, store.ErrStale) {
		err = errOverlap
	}
	return runKeyOf(slot), err
}

func (s *Service) announceJob(space string, news JobRun) store.Write {
	return store.OnCommit(func() { s.publish(addressIn("", space, "cron"), store.RunKey{}, Event{Kind: JobChanged, Job: news}) })
}
