package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/update"
	"github.com/crewgate/crewgate/security/audit"
)

var errRestart = errors.New("the gateway restarts for an update")

// resumeUpdate never keeps the gateway from starting.
func (s *server) resumeUpdate(ctx context.Context) error {
	if s.updater == nil {
		return nil
	}
	if err := s.updater.Resume(ctx); err != nil {
		s.log.Error("the last update could not be taken up", "error", err)
	}
	return nil
}

func (s *server) reportUpdate(ctx context.Context) {
	if s.updater == nil {
		return
	}
	err := s.updater.Ready(func(o update.Outcome) {
		record := audit.Record{Kind: audit.Update, Outcome: "applied", Subject: o.From + " to " + o.To, Reason: o.Failure}
		if o.Failure != "" {
			record.Outcome = "rolled-back"
		}
		if err := s.db.Commit(ctx, s.trail.Write(record)); err != nil {
			s.log.Error("an update is missing from the audit trail", "error", err)
		}
		s.agents.Notify(ctx, "update "+o.ID, o.String())
	})
	if err != nil {
		s.log.Error("the end of an update could not be saved", "error", err)
	}
}

// trialStart shows the release before this one that it can start with this config and database.
func trialStart(ctx context.Context, opts serverOptions, out io.Writer) error {
	opts.address, opts.paused = "127.0.0.1:0", true
	s, err := startServer(ctx, opts)
	if err != nil {
		return err
	}
	_, err = s.gateway.Status(ctx)
	if err = errors.Join(err, s.close(ctx)); err == nil {
		fmt.Fprintln(out, update.TrialPassed)
	}
	return err
}
