// Package agents runs sessions: it accepts messages, takes each through the turn
// loop with a model and tools, and survives a crash at any point of that.
//
// Every method takes the principal that asks, and shows it only its own sessions.
package agents

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/crewgate/crewgate/agents/internal/budget"
	"github.com/crewgate/crewgate/agents/internal/failover"
	"github.com/crewgate/crewgate/agents/internal/fair"
	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/memory"
	"github.com/crewgate/crewgate/agents/internal/provider"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/telemetry"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/skills"
	"github.com/crewgate/crewgate/tools"
)

// The errors that a caller can act on. Each is wrapped with the details.
var (
	ErrInvalid   = errors.New("invalid request")
	ErrForbidden = errors.New("forbidden")
	ErrNotFound  = errors.New("not found")
	// ErrConflict is an idempotency key that was used for another message.
	ErrConflict = errors.New("conflict")
	// ErrBusy may pass if the request is sent again later.
	ErrBusy = errors.New("busy")
)

// refusal is one of the errors above, in words for the person who asked.
type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// The journals of recent sessions stay in memory between runs, unless they are large.
const (
	cachedLogs     = 64
	cachedLogBytes = 512 << 10
)

// Options are the parts that a Service works with.
type Options struct {
	// Config returns the configuration in force.
	Config    func() *configs.Config
	DB        *store.DB
	Door      *tools.Door
	Approvals *approvals.Desk
	Audit     *audit.Trail
	Telemetry *telemetry.Recorder
	Log       *slog.Logger
	// Paused starts no run, not even an unfinished one. It is for reading and
	// changing sessions while no gateway is up.
	Paused bool
}

// Service runs the sessions of one gateway.
type Service struct {
	config func() *configs.Config
	db     *store.DB
	door   *tools.Door
	desk   *approvals.Desk
	trail  *audit.Trail
	meter  *telemetry.Recorder
	log    *slog.Logger

	models   *provider.Client
	ledger   *budget.Ledger
	logs     *lru.Cache[string, *journal.Log]
	memory   *memory.Index
	watchers watchers
	skills   skills.Library

	// life is the parent of every run's context.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	jobsChanged    chan struct{}
	stopScheduling context.CancelFunc

	receipts receipts
	obeying  sync.WaitGroup
	// partings end what hears the other replicas.
	partings []func()

	// mu guards what follows, and the queue of every lane.
	mu       sync.Mutex
	draining bool
	lanes    map[string]*lane
	open     map[store.RunKey]*run
	derived  *settings
	// team is the agents as Reconfigured last saw them.
	team map[string]configs.Agent
}

// Start returns a running Service, which has taken up the runs that its
// predecessor left unfinished. It runs until Close, whatever becomes of ctx.
func Start(ctx context.Context, opts Options) (*Service, error) {
	logs, err := lru.New[string, *journal.Log](cachedLogs)
	if err != nil {
		return nil, err
	}
	s := &Service{
		config: opts.Config, db: opts.DB, door: opts.Door, desk: opts.Approvals, trail: opts.Audit, meter: opts.Telemetry, log: opts.Log,
		models: provider.NewClient(), ledger: budget.NewLedger(opts.DB), logs: logs, memory: memory.New(opts.Config().OwnFolder(), !opts.DB.Shared()),
		draining: opts.Paused, lanes: map[string]*lane{}, open: map[store.RunKey]*run{}, team: opts.Config().Agents.Entries,
	}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	scheduling, stop := context.WithCancel(s.life)
	s.jobsChanged, s.stopScheduling = make(chan struct{}, 1), stop
	if err = s.desk.CancelOrphans(ctx); err == nil && s.db.Shared() {
		err = s.joinReplicas(ctx, scheduling, opts.Paused)
	} else if err == nil {
		err = s.resume(ctx)
	}
	if err != nil {
		s.Close(ctx)
		return nil, fmt.Errorf("resume unfinished runs: %w", err)
	}
	if !opts.Paused {
		s.workers.Go(func() { s.schedule(scheduling) })
		s.workers.Go(func() { s.keep(scheduling) })
	}
	return s, nil
}

// Close lets the active runs go on until ctx ends, and then interrupts them.
// What is unfinished stays in the journal for the next Start.
func (s *Service) Close(ctx context.Context) {
	s.mu.Lock()
	s.draining = true
	s.mu.Unlock()
	s.stopScheduling()
	defer context.AfterFunc(ctx, func() { s.end(errShutdown) })()
	s.workers.Wait()
	s.end(errShutdown)
	s.obeying.Wait()
	for _, part := range s.partings {
		part()
	}
	s.models.Close()
	s.memory.Close()
	s.skills.Close()
}

// settings is a config with the state that lasts exactly as long as it does.
type settings struct {
	*configs.Config
	zone             *time.Location
	slots, taskSlots *fair.Slots
	cooldowns        *failover.Cooldowns
}

// settings returns the config in force. A new one forgets the cooldowns, as it
// may well hold the new key that a failing provider was waiting for.
func (s *Service) settings() *settings {
	s.mu.Lock()
	defer s.mu.Unlock()
	cfg, old := s.config(), s.derived
	if old != nil && old.Config == cfg {
		return old
	}
	defaults := cfg.Agents.Defaults
	s.derived = &settings{
		Config: cfg, zone: settingsOf(cfg).zone, cooldowns: &failover.Cooldowns{},
		slots: fair.New(defaults.MaxConcurrent), taskSlots: fair.New(defaults.Subagents.MaxConcurrent),
	}
	if old != nil && old.Agents.Defaults.MaxConcurrent == defaults.MaxConcurrent {
		s.derived.slots = old.slots
	}
	if old != nil && old.Agents.Defaults.Subagents.MaxConcurrent == defaults.Subagents.MaxConcurrent {
		s.derived.taskSlots = old.taskSlots
	}
	return s.derived
}

// settingsOf returns as much as can be had without a Service.
func settingsOf(cfg *configs.Config) *settings {
	s := &settings{Config: cfg, zone: time.Local}
	if zone, err := time.LoadLocation(cfg.Agents.Defaults.UserTimezone); err == nil && cfg.Agents.Defaults.UserTimezone != "" {
		s.zone = zone
	}
	return s
}

func (s *settings) today() string { return time.Now().In(s.zone).Format(time.DateOnly) }

func (s *settings) agent(id string) (configs.Agent, error) {
	agent, ok := s.Agents.Entries[id]
	if !ok {
		return agent, refuse(ErrNotFound, "there is no agent %q; agents.list names the agents", id)
	}
	return agent, nil
}
