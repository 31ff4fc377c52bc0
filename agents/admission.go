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
	load, err := a.service.load(ctx, a.lane, a.session.ID, a.run.key.Space)
	if err != nil {
		return err
	}
	if limit := a.settings.Messages.Queue.Cap; load.OfSession > limit {
		return refuse(ErrBusy, "%d messages are already waiting in this session; wait, or send /stop", limit)
	}
	a.run.position = max(load.LastPosition+1, a.run.acceptedAt.UnixMicro())
	return checkShare(load)
}

// checkShare refuses first whoever has the most, so that there is room for the others.
func checkShare(load store.Load) error {
	switch free := maxOpenRuns*load.Replicas - load.All; {
	case free <= 0:
		return refuse(ErrBusy, "the gateway is busy, with %d messages waiting; send this one again shortly", load.All)
	case load.OfSpace >= free:
		return refuse(ErrBusy, "the gateway is busy, and %d of your messages are waiting; send this one again shortly", load.OfSpace)
	}
	return nil
}

// load counts the open runs. It takes one of the lane's, if there is a lane, to be active.
func (s *Service) load(ctx context.Context, l *lane, sessionID, space string) (store.Load, error) {
	s.mu.Lock()
	load, draining := store.Load{All: len(s.open), Replicas: 1}, s.draining
	if l != nil {
		load.OfSession, load.LastPosition = len(l.queue)+1, l.positions
	}
	// Below half, nobody has more than is free.
	if load.All >= maxOpenRuns/2 {
		for key := range s.open {
			if key.Space == space {
				load.OfSpace++
			}
		}
	}
	s.mu.Unlock()
	if draining && l != nil {
		return load, refuse(ErrBusy, "the gateway is shutting down; send the message again when it is back")
	}
	if s.db.Shared() {
		return s.db.Load(ctx, sessionID, space)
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
