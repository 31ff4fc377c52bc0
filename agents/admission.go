package agents

import (
	"context"

	"github.com/crewgate/crewgate/internal/store"
)

// maxOpenRuns bounds the messages that wait in all sessions together, for each replica.
const maxOpenRuns = 4096

// admission is a new message on its way in, behind its lane's gate.
type admission struct {
	service  *Service
	settings *settings
	lane     *lane
	session  store.Session
	run      *run
	digest   string
	// writes commit together with the run.
	writes   []store.Write
	accepted func()
}

// prepare checks a message, and finds its session. saved names its attachments.
func (a *admission) prepare(ctx context.Context, m Message, saved []string) (err error) {
	r := a.run
	if r.request, err = a.settings.check(m, r.address); err != nil {
		return err
	}
	if r.Notes = m.chatNotes(saved); m.adjust != nil {
		m.adjust(&r.request)
	}
	if a.session, a.writes, err = a.service.sessionAt(ctx, r.address); err != nil {
		return err
	}
	if r.sessionID = a.session.ID; a.session.LastSeq == 0 && a.session.Label == "" && m.Label != "" {
		a.session.Label = m.Label
		a.writes = append(a.writes, store.SetSettings(a.session.ID, a.session.Settings))
	}
	return nil
}

// queue commits the message and hands it to the lane's worker.
func (a *admission) queue(ctx context.Context) error {
	s, r := a.service, a.run
	if r.QueueMode == "interrupt" {
		if _, err := s.stop(ctx, a.lane, func(other *run) bool { return other.Sender == r.Sender && !other.gatewaysOwn() }); err != nil {
			return err
		}
	}
	if err := a.takePlace(ctx); err != nil {
		return err
	}
	if s.db.Shared() {
		defer s.receipts.owe(r.key)()
		return a.committed(s.db.Commit(ctx, append(a.accept(), r.dispatch())...))
	}
	if err := a.committed(s.db.Commit(ctx, a.accept()...)); err != nil {
		return err
	}
	s.enqueue(a.lane, r)
	return nil
}

func (a *admission) takePlace(ctx context.Context) error {
	load, err := a.load(ctx)
	switch limit, free := a.settings.Messages.Queue.Cap, maxOpenRuns*load.Replicas-load.All; {
	case err != nil:
		return err
	case load.OfSession > limit:
		return refuse(ErrBusy, "%d messages are already waiting in this session; wait, or send /stop", limit)
	case free <= 0:
		return refuse(ErrBusy, "the gateway is busy, with %d messages waiting; send this one again shortly", load.All)
	case load.OfSpace >= free:
		// So whoever has the most is refused first, and there is room for the others.
		return refuse(ErrBusy, "the gateway is busy, and %d of your messages are waiting; send this one again shortly", load.OfSpace)
	}
	a.run.position = max(load.LastPosition+1, a.run.acceptedAt.UnixMicro())
	return nil
}

// load takes one of the session's runs to be active.
func (a *admission) load(ctx context.Context) (store.Load, error) {
	s, space := a.service, a.run.key.Space
	s.mu.Lock()
	load, draining := store.Load{OfSession: len(a.lane.queue) + 1, All: len(s.open), LastPosition: a.lane.positions, Replicas: 1}, s.draining
	// Below half, nobody has more than is free.
	if load.All >= maxOpenRuns/2 {
		for key := range s.open {
			if key.Space == space {
				load.OfSpace++
			}
		}
	}
	s.mu.Unlock()
	if draining {
		return load, refuse(ErrBusy, "the gateway is shutting down; send the message again when it is back")
	}
	if s.db.Shared() {
		return s.db.Load(ctx, a.session.ID, space)
	}
	return load, nil
}

// accept returns the writes that put the run on disk.
func (a *admission) accept() []store.Write {
	return append(a.writes, a.run.row(a.digest), a.run.marks())
}

// committed acknowledges the message, unless its commit failed.
func (a *admission) committed(err error) error {
	if err != nil {
		return err
	}
	if s := a.service; !s.db.Shared() {
		s.mu.Lock()
		s.open[a.run.key] = a.run
		s.mu.Unlock()
	}
	a.accepted()
	return nil
}
