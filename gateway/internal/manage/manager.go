// Package manage changes the config of a running gateway, and takes back a change that breaks a part.
package manage

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools"
)

const (
	// trialTime is how long parts may take to start. It ends before a client gives up.
	trialTime        = 20 * time.Second
	changesPerMinute = 30
)

// ErrTooOften refuses a change that may be tried again in a moment.
var ErrTooOften = fmt.Errorf("the config takes %d changes a minute; try again shortly", changesPerMinute)

// UndoneError is a change that was made and taken back.
type UndoneError struct{ faults []string }

func (e *UndoneError) Error() string {
	return "the change was rolled back, and the config is as it was, because " + strings.Join(e.faults, "; and ")
}

// Check says what works no longer, having waited for the parts whose settings changed.
type Check func(context.Context) (faults []string)

// Options are the parts that a Manager works with.
type Options struct {
	Config *configs.Live
	// Edit is what Config was opened with.
	Edit     configs.Options
	DB       *store.DB
	Audit    *audit.Trail
	NewJudge func(*configs.Config) *tools.Judge
	// Baseline notes what works now.
	Baseline func(context.Context) (Check, error)
	// Updater is nil in a program that cannot restart.
	Updater Updater
	Log     *slog.Logger
}

// Manager makes one change at a time. It is safe for concurrent use.
type Manager struct {
	opts   Options
	editor configs.Editor
	pace   *rate.Limiter

	changing sync.Mutex
	life     context.Context
	end      context.CancelFunc
}

// New starts nothing. The caller must Close the Manager.
func New(opts Options) *Manager {
	m := &Manager{opts: opts, editor: editorOf(opts.Edit), pace: rate.NewLimiter(rate.Every(time.Minute/changesPerMinute), changesPerMinute)}
	m.life, m.end = context.WithCancel(context.Background())
	return m
}

func editorOf(opts configs.Options) configs.Editor {
	return configs.Editor{Options: opts, Mask: security.MaskPatterns}
}

// Close takes back a change that is on trial, and refuses further ones.
func (m *Manager) Close() {
	m.end()
	m.changing.Lock()
	defer m.changing.Unlock()
}

// Read returns the config's files, without their secrets.
func (m *Manager) Read() (configs.Document, error) { return m.editor.Read() }

// Change makes a revision for an owner. It is in force when Change returns.
func (m *Manager) Change(ctx context.Context, who security.Principal, r configs.Revision) (configs.Proposal, error) {
	return m.change(ctx, request{revision: r, by: audit.Record{User: who.User}})
}

type request struct {
	revision configs.Revision
	by       audit.Record
	// call names the tool call that asks, and judged is the diff on which it was let through.
	call, judged string
}

func (m *Manager) change(ctx context.Context, req request) (configs.Proposal, error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	if m.life.Err() != nil {
		return configs.Proposal{}, errors.New("the gateway is stopping, so nothing was changed")
	}
	lock := ledgerLock(m.opts.Config.Current().Home)
	defer lock.Close()
	if locked, err := lock.TryLockContext(ctx, 50*time.Millisecond); !locked {
		return configs.Proposal{}, fmt.Errorf("wait for another replica's change: %w", err)
	}
	m.opts.Config.Reload()
	p, err := m.editor.Propose(req.revision)
	switch {
	case err != nil:
		return p, err
	case req.call != "" && p.Diff != req.judged:
		return p, errors.New("the config changed while this was being approved, so nothing was done; make the call again")
	case p.Diff == "":
		return p, nil
	case !m.pace.Allow():
		return p, ErrTooOften
	}
	check, err := m.opts.Baseline(ctx)
	if err != nil {
		return p, err
	}
	// A change of keys ends the very connection that asked for it.
	ctx = context.WithoutCancel(ctx)
	if err := m.record(ctx, req.by, p.Changed, "requested", ""); err != nil {
		return p, fmt.Errorf("the change cannot be audited, so it was not made: %w", err)
	}
	entry := ledger{Call: req.call, OnTrial: &p}
	if err := entry.save(p.From.Home); err != nil {
		return p, err
	}
	faults := m.try(ctx, p, check)
	if faults != nil {
		err = m.undo(ctx, req.by, p, faults)
	}
	if _, undone := errors.AsType[*UndoneError](err); err != nil && !undone {
		// The ledger still has it on trial, so the next start takes it back.
		return p, err
	}
	p.Old, p.New = nil, nil
	return p, errors.Join(err, ledger{Call: req.call, Ended: &p, Faults: faults}.save(p.From.Home))
}

func (m *Manager) try(ctx context.Context, p configs.Proposal, check Check) (faults []string) {
	if err := m.editor.Write(ctx, p); err != nil {
		return []string{"the config cannot be saved: " + err.Error()}
	}
	if m.opts.Config.Reload().Stale {
		return []string{"the saved config has errors"}
	}
	m.opts.DB.ReloadPeers(ctx)
	trial, cancel := context.WithTimeout(m.life, trialTime)
	defer cancel()
	if faults = check(trial); m.life.Err() != nil {
		return []string{"the gateway stopped before its parts had started"}
	}
	for i, fault := range faults {
		faults[i] = security.MaskAll(security.Mask(fault, p.To.Secrets()), p.From.Secrets())
	}
	return faults
}

func (m *Manager) undo(ctx context.Context, by audit.Record, p configs.Proposal, faults []string) error {
	why := strings.Join(faults, "; ")
	if err := m.editor.Undo(ctx, p); err != nil {
		return fmt.Errorf("the change failed (%s), and cannot be rolled back: %w; look at %s", why, err, p.From.Path)
	}
	m.opts.Config.Reload()
	m.opts.DB.ReloadPeers(ctx)
	m.recordRollback(ctx, by, p.Changed, why)
	return &UndoneError{faults}
}

// ReportCutOff logs and audits the keys that UndoCutOff took back, if any.
func (m *Manager) ReportCutOff(ctx context.Context, keys []string) {
	if len(keys) == 0 {
		return
	}
	const why = "the gateway crashed while the change was on trial"
	m.opts.Log.Warn("a change to the config was taken back, as "+why, "keys", strings.Join(keys, ", "))
	m.recordRollback(ctx, audit.Record{}, keys, why)
}

func (m *Manager) recordRollback(ctx context.Context, by audit.Record, keys []string, why string) {
	if err := m.record(ctx, by, keys, "rolled-back", why); err != nil {
		m.opts.Log.Error("a rollback of the config is missing from the audit trail", "error", err)
	}
}

// record says who asked. What came into force is recorded by the reload, as for any edit.
func (m *Manager) record(ctx context.Context, r audit.Record, keys []string, outcome, reason string) error {
	r.Kind, r.Outcome, r.Subject, r.Reason = audit.Config, outcome, strings.Join(keys, ", "), reason
	return m.opts.DB.Commit(ctx, m.opts.Audit.Write(r))
}
