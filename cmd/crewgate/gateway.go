package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/update"
	"github.com/crewgate/crewgate/configs"
)

func (a *app) gatewayCommand() *cobra.Command {
	var trialDatabase string
	var link bool
	cmd := &cobra.Command{
		Use:   "gateway",
		Short: "Serve in the foreground",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			opts := serverOptions{config: a.configOptions(), level: new(slog.LevelVar)}
			opts.config.Flags, opts.log = cmd.Flags(), newLog(opts.level)
			if opts.database = trialDatabase; trialDatabase != "" {
				return trialStart(cmd.Context(), opts, cmd.OutOrStdout())
			}
			return runGateway(cmd.Context(), opts, cmd.OutOrStdout(), link)
		},
	}
	cmd.Flags().Int("port", 18789, "port to listen on; 0 picks a free one")
	cmd.Flags().String("bind", "loopback", "loopback, lan or custom")
	cmd.Flags().String("log-level", "info", "debug, info, warn or error")
	cmd.Flags().StringVar(&trialDatabase, update.TrialFlag, "", "only try to start, on this copy of the `database`, as an update does")
	// A log is no place for a link that signs its reader in.
	cmd.Flags().BoolVar(&link, "link", term.IsTerminal(int(os.Stdout.Fd())), "print a one-time link to the web console; on by default at a terminal")
	return cmd
}

// newLog writes lines for a person at a terminal, and JSON for anything else.
func newLog(level slog.Leveler) *slog.Logger {
	opts := &slog.HandlerOptions{Level: level}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		return slog.New(slog.NewTextHandler(os.Stderr, opts))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, opts))
}

func runGateway(ctx context.Context, opts serverOptions, out io.Writer, link bool) error {
	stopping, unhear := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer unhear()
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)

	home, _, err := configs.Locate(opts.config)
	if err != nil {
		return err
	}
	opts.updater = update.New(home, databaseFile(home), version)
	s, err := startServer(ctx, opts)
	if err != nil {
		return opts.updater.Failed(err)
	}
	if s.reportUpdate(ctx); s.detour != "" {
		s.agents.Notify(ctx, time.Now().Format(time.DateOnly)+" "+s.detour, s.detour)
	}
	url := localURL(s.listener.Addr().String())
	greet := sync.OnceFunc(func() {
		if s.greet(out, url); link && s.live.Current().Gateway.ControlUI.Enabled {
			s.offerLink(ctx, out, url)
		}
	})
	for {
		file := urlFile(s.live.Current().OwnFolder())
		if err = os.WriteFile(file, []byte(url+"\n"), 0o600); err == nil {
			greet()
			err = s.await(ctx, stopping, hangup)
			_ = os.Remove(file)
		}
		if !errors.Is(err, errLost) {
			break
		}
		if s, err = s.rejoin(stopping, opts); stopping.Err() != nil && s == nil {
			return nil
		} else if err != nil {
			return err
		}
	}

	// A second signal cuts the drain short.
	ctx, cut := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer cut()
	drain, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	if !errors.Is(err, errRestart) {
		return errors.Join(err, s.close(drain))
	}
	if err := s.close(drain); err != nil {
		s.log.Error("the gateway did not stop cleanly", "error", err)
	}
	return s.updater.Switch(ctx)
}

func (s *server) await(ctx, stopping context.Context, hangup <-chan os.Signal) error {
	var restarts <-chan struct{}
	if s.updater != nil {
		restarts = s.updater.Restarts()
	}
	for {
		select {
		case <-hangup:
			s.reconfigured(ctx, s.live.Reload())
		case <-s.db.Lost():
			return errLost
		case <-stopping.Done():
			s.log.Info("stopping; unfinished runs resume at the next start")
			return nil
		case <-restarts:
			s.log.Info("restarting for an update; unfinished runs resume afterwards")
			return errRestart
		case err := <-s.failed:
			return err
		}
	}
}

func (s *server) greet(out io.Writer, url string) {
	cfg := s.live.Current()
	fmt.Fprintf(out, "Crewgate %s is ready at %s\n", version, url)
	switch {
	case s.madeKey:
		fmt.Fprintf(out, "A key for you was generated and stored in %s. `crewgate key` prints it.\n", filepath.Join(cfg.Home, ".env"))
	case cfg.Gateway.Auth.Mode == "none":
		fmt.Fprintln(out, "Keyless mode: every program on this machine has the owner's rights.")
	}
	problems := s.agents.Problems()
	for _, problem := range problems {
		fmt.Fprintln(out, problem)
	}
	if len(problems) == 0 {
		fmt.Fprintf(out, "The model is %s. Talk to it from another terminal: %s chat\n", cfg.Agents.Entries[cfg.Agents.Default].Model.Primary, os.Args[0])
	}
}
