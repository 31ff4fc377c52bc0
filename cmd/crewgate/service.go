package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/service"
	"github.com/crewgate/crewgate/configs"
)

const (
	// servicePatience is how long a service may take to become ready.
	servicePatience = 30 * time.Second
	healthPatience  = 5 * time.Second
)

// serviceReport is the service as its manager has it.
type serviceReport struct {
	File      string `json:"file"`
	Installed bool   `json:"installed"`
	service.State
}

func (a *app) serviceCommand() *cobra.Command {
	scope := serviceScope{manager: "systemd"}
	if runtime.GOOS == "darwin" {
		scope.manager = "launchd"
	}
	var printOnly bool
	install := &cobra.Command{
		Use: "install", Short: "Start the gateway now and at each login or boot; restarts one that is installed", Args: cobra.NoArgs,
		RunE: scope.with(func(cmd *cobra.Command, m service.Manager) error { return a.installService(cmd, scope, m, printOnly) }),
	}
	uninstall := &cobra.Command{
		Use: "uninstall", Short: "Stop and remove the service; the state folder stays", Args: cobra.NoArgs,
		RunE: scope.with(func(cmd *cobra.Command, m service.Manager) error { return a.uninstallService(cmd, scope, m) }),
	}
	status := &cobra.Command{Use: "status", Short: "Show the service's state; exits 1 unless it runs", Args: cobra.NoArgs, RunE: scope.with(a.showService)}
	health := &cobra.Command{Use: "health", Short: "Exit 1 unless this state folder's gateway is ready, however it was started", Args: cobra.NoArgs, RunE: a.showHealth}
	for _, cmd := range []*cobra.Command{install, uninstall, status} {
		cmd.Flags().BoolVar(&scope.system, "system", false, "the system's service, which starts at boot, in place of your own")
		cmd.Flags().StringVar(&scope.manager, "manager", scope.manager, "systemd or launchd")
	}
	install.Flags().StringVar(&scope.account, "user", "", "with --system, the `account` that runs the gateway (default: whoever called sudo)")
	install.Flags().BoolVar(&printOnly, "print", false, "print the service's file, and change nothing")
	cmd := &cobra.Command{Use: "service", Short: "Keep the gateway running, with systemd or launchd", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(install, uninstall, status, health)
	return a.reports(cmd)
}

func (a *app) installService(cmd *cobra.Command, scope serviceScope, m service.Manager, printOnly bool) error {
	job, opts, err := a.serviceJob(scope)
	if err != nil {
		return err
	}
	text, err := service.Definition(m, job)
	if err != nil {
		return err
	}
	if printOnly {
		return a.printService(cmd, m.File(), text)
	}
	if err := scope.needRoot(); err != nil {
		return err
	}
	if err := checkServiceConfig(cmd.ErrOrStderr(), opts); err != nil {
		return err
	}
	state, err := m.State(cmd.Context())
	if err != nil {
		return err
	}
	if url, _ := readyURL(cmd.Context(), opts.Home); url != "" && !state.Running {
		return fmt.Errorf("%w, %s; stop it first", errStateInUse, opts.Home)
	}
	if err := service.Install(cmd.Context(), m, text); err != nil {
		return err
	}
	url, err := awaitService(cmd.Context(), m, opts.Home)
	if err != nil {
		return fmt.Errorf("%s is installed, but %w; `%s` shows why", m.File(), err, m.Logs(job))
	}
	result := struct {
		File string `json:"file"`
		URL  string `json:"url"`
		Logs string `json:"logs"`
	}{m.File(), url, m.Logs(job)}
	return a.report(cmd, result, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s.\nThe gateway is ready at %s. `%s` shows its log.\n", cell(result.File), cell(url), cell(result.Logs))
		if scope.manager == "systemd" && !scope.system {
			fmt.Fprintln(w, "To have it run while you are logged out: loginctl enable-linger")
		}
	})
}

func (a *app) printService(cmd *cobra.Command, file, text string) error {
	result := struct {
		File string `json:"file"`
		Text string `json:"text"`
	}{file, text}
	return a.report(cmd, result, func(w io.Writer) { fmt.Fprint(w, text) })
}

func awaitService(ctx context.Context, m service.Manager, home string) (string, error) {
	deadline := time.Now().Add(servicePatience)
	for ticks := time.Tick(100 * time.Millisecond); ; <-ticks {
		url, err := readyURL(ctx, home)
		if err == nil || time.Now().After(deadline) {
			return url, err
		}
		// launchd has no word of its own for a job that failed.
		if state, _ := m.State(ctx); state.Word == "failed" || state.Word == "auto-restart" {
			return "", errors.New("the gateway stopped at once")
		}
	}
}

func (a *app) uninstallService(cmd *cobra.Command, scope serviceScope, m service.Manager) error {
	if err := scope.needRoot(); err != nil {
		return err
	}
	removed, err := service.Uninstall(cmd.Context(), m)
	if err != nil {
		return err
	}
	result := struct {
		File    string `json:"file"`
		Removed bool   `json:"removed"`
	}{m.File(), removed}
	return a.report(cmd, result, func(w io.Writer) {
		if removed {
			fmt.Fprintf(w, "Stopped the gateway and removed %s.\n", cell(result.File))
		} else {
			fmt.Fprintf(w, "There is no service at %s.\n", cell(result.File))
		}
	})
}

func (a *app) showService(cmd *cobra.Command, m service.Manager) (err error) {
	result := serviceReport{File: m.File()}
	if _, missing := os.Stat(result.File); missing == nil {
		result.Installed = true
		if result.State, err = m.State(cmd.Context()); err != nil {
			return err
		}
	}
	err = a.report(cmd, result, func(w io.Writer) {
		switch {
		case !result.Installed:
			fmt.Fprintf(w, "There is no service at %s. `crewgate service install` makes one.\n", cell(result.File))
		case result.Word == "":
			fmt.Fprintf(w, "%s: not loaded\n", cell(result.File))
		default:
			fmt.Fprintf(w, "%s: %s\n", cell(result.File), cell(result.Word))
		}
	})
	if err == nil && !result.Running {
		return exitCode(1)
	}
	return err
}

func (a *app) showHealth(cmd *cobra.Command, _ []string) error {
	home, _, err := configs.Locate(a.configOptions())
	if err != nil {
		return err
	}
	url, err := readyURL(cmd.Context(), home)
	if err != nil {
		return err
	}
	result := struct {
		URL string `json:"url"`
	}{url}
	return a.report(cmd, result, func(w io.Writer) { fmt.Fprintf(w, "The gateway is ready at %s\n", cell(url)) })
}

// readyURL returns where a state folder's gateway listens, with an error unless
// it is ready. It needs neither the config nor a key.
func readyURL(ctx context.Context, home string) (string, error) {
	url, served := servedURL(home)
	if !served {
		return "", fmt.Errorf("no gateway is serving %s", home)
	}
	ctx, cancel := context.WithTimeout(ctx, healthPatience)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, webURL(url)+"/readyz", nil)
	if err != nil {
		return url, err
	}
	// No proxy of the environment's stands between us and this machine.
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return url, fmt.Errorf("the gateway does not answer at %s (%w)", url, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		said, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return url, fmt.Errorf("the gateway is not ready (%s)", cell(strings.TrimSpace(string(said))))
	}
	return url, nil
}
