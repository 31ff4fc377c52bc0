package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/browser"
	"github.com/crewgate/crewgate/cmd/crewgate/internal/update"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/crews"
	"github.com/crewgate/crewgate/gateway"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/telemetry"
	"github.com/crewgate/crewgate/sandbox"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools"
)

const (
	// drainTime is how long active runs may go on after a signal. It stays below
	// the ten seconds after which Docker kills a container.
	drainTime = 5 * time.Second
	// lockPatience outlasts a command that holds the state for a moment.
	lockPatience = time.Second
	// updatePatience outlasts any command, as nobody restarts a gateway that gives up during an update.
	updatePatience = requestTimeout + 15*time.Second
)

var errStateInUse = errors.New("another gateway is using this state folder")

// serverOptions say how a server is to run.
type serverOptions struct {
	config configs.Options
	log    *slog.Logger
	level  *slog.LevelVar
	// address replaces the config's.
	address string
	// paused serves the stored state and runs nothing.
	paused bool
	// database replaces the state folder's.
	database string
	// url is that of the PostgreSQL database, as the config had it at the program's start.
	url string
	// updater is nil if the program is not to replace itself.
	updater *update.Updater
}

// server is a whole gateway: the one place where the parts are wired together.
type server struct {
	serverOptions
	live    *configs.Live
	db      *store.DB
	trail   *audit.Trail
	desk    *approvals.Desk
	meter   *telemetry.Recorder
	toolbox toolbox
	tail    *logTail
	// started is closed once all the parts are there.
	started  chan struct{}
	door     *tools.Door
	agents   *agents.Service
	gateway  *gateway.Gateway
	listener net.Listener
	// detour says why the listener is not at the config's address, if it is not.
	detour string
	// undoneKeys are those of a change that this start took back.
	undoneKeys []string
	// madeKey says that this start generated the owner's key.
	madeKey bool
	// failed receives the error of a part that stopped by itself.
	failed chan error
	// closers undo the start, last first.
	closers []func(drain context.Context) error
}

// startServer returns a server that is ready for clients, and which the caller must close.
func startServer(ctx context.Context, opts serverOptions) (*server, error) {
	s := &server{serverOptions: opts, failed: make(chan error, 3)}
	for _, step := range []func(context.Context) error{s.lockState, s.resumeUpdate, s.undoCutOffChange, s.openConfig, s.listen, s.startParts, s.serve, s.serveRisk} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, s.close(ctx))
		}
	}
	return s, nil
}

// close stops the server. Active runs may go on until drain ends.
func (s *server) close(drain context.Context) error {
	var errs []error
	for _, closer := range slices.Backward(s.closers) {
		errs = append(errs, closer(drain))
	}
	return errors.Join(errs...)
}

func (s *server) onClose(closer func() error) {
	s.closers = append(s.closers, func(context.Context) error { return closer() })
}

func (s *server) startParts(ctx context.Context) error {
	home := s.live.Current().Home
	db, err := store.OpenAt(ctx, cmp.Or(s.database, s.url, databaseFile(home)), filepath.Join(home, store.BackupFolder))
	if err != nil {
		return err
	}
	s.onClose(db.Close)
	if s.meter = telemetry.New(version, s.log); !s.paused {
		s.meter.Configure(ctx, s.live.Current().Diagnostics.OTel)
	}
	s.closers = append(s.closers, s.meter.Close)
	s.db, s.trail = db, audit.New(db, s.live.Current, s.log)
	s.toolbox.crew = crews.New(crews.Options{Config: s.live, Edit: s.config, DB: db, Log: s.log})
	s.toolbox.diagnosis = crews.Diagnosis{Status: s.describe, Logs: s.tail.latest, Config: s.config}
	s.startManager()
	s.toolbox.manager.ReportCutOff(ctx, s.undoneKeys)
	s.started = make(chan struct{})
	defer close(s.started)
	// A run that is resumed must find its change to the team whole.
	s.syncCrew(ctx)
	desk, nodes := approvals.NewDesk(db, s.trail), &sandbox.Nodes{}
	s.toolbox.browser = browser.NewManager(s.live.Current)
	s.onClose(s.toolbox.browser.Close)
	door := tools.NewDoor(tools.Options{
		Config: s.live.Current, DB: db, Audit: s.trail, Approvals: desk, Nodes: nodes, Tools: s.toolbox.tools(), Telemetry: s.meter, Log: s.log,
	})
	s.door, s.desk = door, desk
	s.onClose(door.Close)
	s.agents, err = agents.Start(ctx, agents.Options{
		Config: s.live.Current, DB: db, Door: door, Approvals: desk, Audit: s.trail, Telemetry: s.meter, Log: s.log, Paused: s.paused,
	})
	if err != nil {
		return err
	}
	s.gateway = gateway.New(gateway.Options{
		Config: s.live, Edit: s.config, Agents: s.agents, Door: door, Crew: s.toolbox.crew, Approvals: desk, Audit: s.trail, DB: db, Nodes: nodes,
		Storage: db.Healthy, Manager: s.toolbox.manager, Telemetry: s.meter, Log: s.log, Version: version,
	})
	return nil
}

func (s *server) syncCrew(ctx context.Context) {
	if err := s.toolbox.crew.Sync(ctx); err != nil && ctx.Err() == nil {
		s.log.Error("the team's files are not up to date", "error", err)
	}
}

func (s *server) serve(ctx context.Context) error {
	web := &http.Server{
		Handler: s.gateway, ReadHeaderTimeout: 15 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	ctx, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	var parts sync.WaitGroup
	parts.Go(func() { s.failed <- web.Serve(s.listener) })
	if !s.paused {
		s.reconfigured(ctx, s.live.State())
		parts.Go(func() { s.trail.Keep(ctx) })
		changed := func(state configs.State) {
			s.reconfigured(ctx, state)
			s.syncCrew(ctx)
			// On a network's file system, a change is heard only where it was made.
			s.db.ReloadPeers(ctx)
		}
		deafen := store.Answer(s.db, store.ReloadTopic, func(context.Context, struct{}) bool { return s.live.Reload().Stale })
		s.onClose(func() error {
			deafen()
			return nil
		})
		parts.Go(func() {
			if err := s.live.Watch(ctx, changed); err != nil && ctx.Err() == nil {
				s.log.Error("the config is no longer watched; send SIGHUP to reload it", "error", err)
			}
		})
	}
	// Clients stay connected while the runs drain, so that they get the answers.
	s.closers = append(s.closers, func(drain context.Context) error {
		s.toolbox.manager.Close()
		stopWatching()
		s.gateway.Deafen()
		s.agents.Close(drain)
		s.gateway.Close()
		last, cancel := context.WithTimeout(context.WithoutCancel(drain), time.Second)
		defer cancel()
		_ = web.Shutdown(last)
		defer parts.Wait()
		return web.Close()
	})
	return nil
}

// reconfigured applies what a reload cannot do by itself, and reports its issues.
func (s *server) reconfigured(ctx context.Context, state configs.State) {
	cfg := s.live.Current()
	s.meter.Configure(ctx, cfg.Diagnostics.OTel)
	s.gateway.Reconfigured()
	s.door.Reconfigured()
	s.agents.Reconfigured(ctx)
	s.auditConfig(ctx, state)
	if s.level != nil {
		// The config has checked the name.
		_ = s.level.UnmarshalText([]byte(cfg.Logging.Level))
	}
	var faults []string
	for _, issue := range state.Issues {
		if issue.Level == "error" {
			faults = append(faults, issue.String())
		} else {
			s.log.Warn("config: " + issue.String())
		}
	}
	if state.Stale {
		text := "The config has errors, so the last good one is in force. Mend it, or run `crewgate config rollback`.\n" + strings.Join(faults, "\n")
		s.log.Error("serving the last good config", "errors", faults)
		s.agents.Notify(ctx, time.Now().Format(time.DateOnly)+" "+text, text)
	}
	if cfg.Storage.URL != s.url && s.database == "" {
		s.log.Warn("storage.url applies at the next restart, and moves no data; `crewgate restore --storage` does")
	}
	if wanted := listenAddress(cfg.Gateway); wanted != s.address && cfg.Gateway.Port != 0 {
		s.log.Warn("the gateway's address changes at the next restart", "now", s.address, "then", wanted)
	}
}
