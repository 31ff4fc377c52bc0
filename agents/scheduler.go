package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/crewgate/crewgate/agents/internal/clip"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools"
)

const (
	slotFailed, slotBlocked, slotSkipped = "error", "blocked", "skipped"
	// lateness is how long after its time a slot counts as missed.
	lateness = time.Minute
	// mostFailures in a row pause a job.
	mostFailures = 3
	keptSlots    = 1000
	slotsKeptFor = 400 * 24 * time.Hour
	jobsAtOnce   = 200
)

// passedOver is why a slot does not run, through no fault of its job's.
type passedOver string

func (p passedOver) Error() string { return string(p) }
func (p passedOver) Unwrap() error { return ErrBusy }

const errOverlap = passedOver("the run before it had not ended")

// schedule starts each job at its time, until ctx ends.
func (s *Service) schedule(ctx context.Context) {
	defer s.db.Listen(store.JobsTopic, func(string) { s.wakeScheduler() })()
	for ctx.Err() == nil {
		next, err := s.startDue(ctx)
		if err != nil && ctx.Err() == nil {
			s.log.Error("jobs cannot be started", "error", err)
			next = time.Now().Add(5 * time.Second)
		}
		s.sleepUntil(ctx, next)
	}
}

// sleepUntil ends early if a job changes, and only then if there is no time.
func (s *Service) sleepUntil(ctx context.Context, at time.Time) {
	for at.IsZero() || time.Now().Before(at) {
		// A timer does not count the time that the machine sleeps, so the clock is read now and then.
		var look <-chan time.Time
		if !at.IsZero() {
			look = time.After(min(time.Until(at), lateness/2))
		}
		select {
		case <-look:
		case <-s.jobsChanged:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) wakeScheduler() {
	select {
	case s.jobsChanged <- struct{}{}:
	default:
	}
}

// startDue deals with the jobs whose time has come, in one commit, and says when to look again.
func (s *Service) startDue(ctx context.Context) (next time.Time, err error) {
	cfg, now := s.settings(), time.Now()
	rows, err := s.db.NextJobs(ctx, now.UnixMilli(), jobsAtOnce)
	if err == nil && len(rows) == 0 {
		if rows, err = s.db.NextJobs(ctx, math.MaxInt64, 1); len(rows) == 0 {
			return next, err
		}
		return time.UnixMilli(rows[0].NextAt), err
	}
	// Jobs wait in their table, to leave room for people. One person's flood is too small to hold them up.
	if load, err := s.load(ctx, nil, "", ""); err != nil || load.All >= maxOpenRuns*load.Replicas*3/4 {
		return now.Add(time.Second), err
	}
	var writes []store.Write
	for _, row := range rows {
		write, claimErr := s.claim(ctx, cfg, row, now)
		writes, err = append(writes, write), cmp.Or(err, claimErr)
	}
	if err == nil {
		err = s.db.Commit(ctx, writes...)
	}
	if errors.Is(err, store.ErrStale) {
		err = nil
	}
	return now, err
}

// claim returns the write that gives each of a job's slots up to now its record. The first may run, and stands for the rest.
func (s *Service) claim(ctx context.Context, cfg *settings, row store.Job, now time.Time) (store.Write, error) {
	j, err := jobOf(row)
	var next func(time.Time) time.Time
	if err == nil {
		table, tableErr := j.timetable(cfg)
		next, err = table.Next, tableErr
	}
	if err != nil {
		return store.CountFailure(row.ID, 0, err.Error(), s.tellPaused(row.ID, row.ID, err.Error(), "")), nil
	}
	first := store.SlotKey{JobID: row.ID, At: row.NextAt}
	j.row.NextAt = milliseconds(next(now))
	writes := []store.Write{j.save(), store.PruneSlots(row.ID, keptSlots, now.Add(-slotsKeptFor).UnixMilli())}
	for at, n := next(time.UnixMilli(first.At)), 1; !at.IsZero() && !at.After(now); at, n = next(at), n+1 {
		if n == keptSlots/2 {
			writes = append(writes, j.skip(at.UnixMilli(), now, "the gateway was down, for this slot and all until "+cfg.stamp(now)))
			break
		}
		writes = append(writes, j.skip(at.UnixMilli(), now, "the gateway was down"))
	}
	start, err := s.startSlot(ctx, cfg, j, first, now)
	if why, ok := errors.AsType[passedOver](err); ok {
		return store.All(append(writes, j.skip(first.At, now, string(why)))...), nil
	}
	if _, ok := errors.AsType[refusal](err); ok {
		failed := store.Slot{SlotKey: first, Run: store.RunKey{Space: row.Space}, StartedAt: now.UnixMilli(), EndedAt: now.UnixMilli(), Status: slotFailed, Error: err.Error()}
		start, err = store.AddSlot(failed, s.afterSlot(row.Space, &duty{Name: j.Name}, failed, "")), nil
	}
	return store.All(append(writes, start)...), err
}

func (j *job) skip(at int64, now time.Time, why string) store.Write {
	return store.AddSlot(store.Slot{
		SlotKey: store.SlotKey{JobID: j.row.ID, At: at}, Run: store.RunKey{Space: j.row.Space},
		StartedAt: now.UnixMilli(), EndedAt: now.UnixMilli(), Status: slotSkipped, Error: why,
	}, store.All())
}

func runKeyOf(slot store.SlotKey) string {
	return fmt.Sprintf("cron:%s:%d%s", slot.JobID, slot.At, map[bool]string{true: ":forced"}[slot.Forced])
}

// startSlot returns the write that records a slot and accepts its run.
func (s *Service) startSlot(ctx context.Context, cfg *settings, j job, slot store.SlotKey, now time.Time) (store.Write, error) {
	if _, err := s.db.OpenSlot(ctx, slot.JobID); !errors.Is(err, store.ErrNotFound) {
		return nil, cmp.Or[error](err, errOverlap)
	}
	if err := j.checkRights(cfg); err != nil {
		return nil, err
	}
	req, at, err := s.requestOf(ctx, cfg, j, now)
	switch late := now.Sub(time.UnixMilli(slot.At)) > lateness; {
	case err != nil:
		return nil, err
	case !cfg.Cron.Enabled && !isHeartbeat(slot.JobID):
		return nil, passedOver("cron.enabled is false")
	case late && cfg.Cron.SkipMissedJobs:
		return nil, passedOver("the gateway was down, and cron.skipMissedJobs is set")
	case late:
		req.Notes = append(req.Notes, "It was due at "+cfg.stamp(time.UnixMilli(slot.At))+", when the gateway was down.")
	}
	session, create, err := s.sessionAt(ctx, at)
	if err == nil && create != nil {
		if req.Fresh && !slot.Forced {
			// Only this job writes to it, so it need not have a commit of its own.
			create = append(create, store.SetSettings(session.ID, store.Settings{Label: j.Name}))
		} else {
			create = nil
			session, err = s.ensureAt(ctx, at)
		}
	}
	req.Duty.Slot, req.Duty.Once = &slot, *j.DeleteAfterRun && !slot.Forced
	r := newRun(runKeyOf(slot), session, req)
	record := store.Slot{SlotKey: slot, Run: r.key, StartedAt: now.UnixMilli()}
	return store.AddSlot(record, store.All(append(create, r.marks(), s.announceJob(j.row.Space, jobRunOf(record)), s.launch(r))...)), err
}

// checkRights holds a job to what its author may do today.
func (j *job) checkRights(cfg *settings) error {
	by := j.Author
	agent, err := cfg.agent(j.AgentID)
	switch {
	case err != nil:
		return err
	case agent.External:
		return refuse(ErrForbidden, "%s is now external, so only its bindings reach it", agent.ID)
	case by.Sender.Owner && by.Chat.Account != "" && !by.Chat.FromOwner(cfg.Config):
		return refuse(ErrForbidden, "%s, who set the job up, is no longer an owner", by.Sender.User)
	case !by.Sender.Owner && !security.InScope(cfg.Config, security.Context{Sender: by.Sender, Agent: j.AgentID, Chat: by.Chat}, "cron"):
		return refuse(ErrForbidden, "%s, who set the job up, may no longer schedule work", by.Sender.User)
	}
	return nil
}

// requestOf returns a run's message, and the session that gets it.
func (s *Service) requestOf(ctx context.Context, cfg *settings, j job, now time.Time) (request, address, error) {
	if isHeartbeat(j.row.ID) {
		return s.heartbeatRequest(ctx, cfg, cfg.Agents.Entries[j.AgentID], now)
	}
	p, by := j.Payload, j.Author
	req := request{
		Sender: by.Sender, Text: p.Message + p.Text, Fresh: j.SessionTarget == "isolated",
		Notes:      []string{fmt.Sprintf("The next message is the scheduled job %q, and nobody is there to answer a question. Your last reply is its result; if there is nothing to say, reply NO_REPLY.", j.Name)},
		RunOptions: RunOptions{Model: p.Model, Thinking: p.Thinking, Timeout: time.Duration(p.TimeoutSeconds) * time.Second},
		errand:     errand{Chat: by.Chat, Lineage: by.Limits, Duty: &duty{Name: j.Name}},
	}
	if p.ToolsAllow != nil {
		req.Lineage = append(slices.Clip(req.Lineage), tools.Ancestor{Tools: &security.SessionTools{Allowed: p.ToolsAllow}})
	}
	if j.To != nil {
		req.Duty.To = []security.Chat{*j.To}
	} else if j.Delivery.Mode == "webhook" {
		req.Duty.Webhook = j.Delivery.To
	}
	at := addressIn(j.AgentID, j.row.Space, "main")
	switch {
	case req.Fresh:
		at, req.Duty.Overheard = addressIn(j.AgentID, j.row.Space, "cron:"+j.row.ID), reachesOthers(cfg.Config, req.Duty.To)
	case by.SessionKey != "" && (j.SessionTarget == "current" || by.Chat.Channel != ""):
		// For someone in a chat, that chat is their main session.
		there, err := resolve(cfg.Config, security.Principal{Owner: true}, SessionRef{Key: by.SessionKey})
		return req, addressIn(j.AgentID, there.space, there.name()), err
	}
	return req, at, nil
}

// afterSlot returns what follows from a slot's end.
func (s *Service) afterSlot(space string, d *duty, slot store.Slot, reason string) store.Write {
	then := store.All()
	switch {
	case slot.Status == slotFailed || slot.Status == slotBlocked:
		then = store.CountFailure(slot.JobID, mostFailures, slot.Error, s.tellPaused(slot.JobID, d.Name, slot.Error, reason))
	case slot.Status == slotSkipped:
	case d.Once:
		then = store.DeleteJob(slot.JobID)
	default:
		then = store.ClearFailures(slot.JobID)
	}
	return store.All(then, s.announceJob(space, jobRunOf(slot)))
}

// tellPaused gives one notice for all the jobs that a refused key or spent credit stops.
func (s *Service) tellPaused(id, name, why, reason string) store.Write {
	key := fmt.Sprint("paused ", id, " ", time.Now().UnixMilli())
	text := fmt.Sprintf("The job %q kept failing, and is paused: %s\nWhen that is mended, run `crewgate cron resume %s`.", name, clip.Head(why, 500), id)
	if reason == string(model.Unauthorized) || reason == string(model.OutOfCredit) {
		key = "paused " + reason + " " + s.settings().today()
		text = "Scheduled work is being paused, as the model refuses our calls: " + clip.Head(why, 500) + "\nWhen that is mended, run `crewgate cron resume --all`."
	}
	return store.OnCommit(func() { s.Notify(s.life, key, text) })
}

func (s *Service) pausedJobs() (problems []string) {
	rows, _ := s.db.PausedJobs(s.life) // The database's own trouble is reported beside these.
	for _, row := range rows[:min(len(rows), 20)] {
		j, _ := jobOf(row)
		problems = append(problems, fmt.Sprintf("the job %s (%s) is paused: %s", row.ID, j.Name, clip.Head(row.Paused, 200)))
	}
	return problems
}
