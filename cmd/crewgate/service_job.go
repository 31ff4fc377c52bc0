package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/service"
	"github.com/crewgate/crewgate/configs"
)

// carriedVariables say where things are, and hold no secret.
const carriedVariables = `CREWGATE_RUNNER DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY
	PLAYWRIGHT_CLI_PATH PLAYWRIGHT_NODEJS_PATH LANG`

// serviceScope says which service a command is about.
type serviceScope struct {
	manager, account string
	system           bool
}

func (s *serviceScope) with(run func(*cobra.Command, service.Manager) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		m, err := s.find()
		if err != nil {
			return err
		}
		return run(cmd, m)
	}
}

func (s *serviceScope) find() (service.Manager, error) {
	home, err := os.UserHomeDir()
	switch {
	case s.manager == "systemd" && s.system:
		return service.Systemd{Folder: "/etc/systemd/system", System: true}, nil
	case s.manager == "systemd":
		return service.Systemd{Folder: filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "systemd", "user")}, err
	case s.manager == "launchd" && s.system:
		return service.Launchd{Folder: "/Library/LaunchDaemons", Domain: "system"}, nil
	case s.manager == "launchd":
		return service.Launchd{Folder: filepath.Join(home, "Library", "LaunchAgents"), Domain: fmt.Sprintf("gui/%d", os.Getuid())}, err
	}
	return nil, fmt.Errorf("--manager is systemd or launchd, not %q", s.manager)
}

func (s *serviceScope) needRoot() error {
	if s.system && os.Geteuid() != 0 {
		return errors.New("the system's service needs root; use sudo, or leave out --system for one of your own")
	}
	return nil
}

// runsAs returns the service's account, which only the system's names, and its home folder.
func (s *serviceScope) runsAs() (name, home string, err error) {
	if !s.system {
		if s.account != "" {
			return "", "", errors.New("--user needs --system; your own service runs as you")
		}
		home, err = os.UserHomeDir()
		return "", home, err
	}
	account, err := user.Current()
	if name = cmp.Or(s.account, os.Getenv("SUDO_USER")); name != "" {
		account, err = user.Lookup(name)
	}
	if err != nil {
		return "", "", fmt.Errorf("%w; create the account, or name another with --user", err)
	}
	if account.Uid == "0" {
		return "", "", errors.New("the gateway should not run as root; name an account with --user")
	}
	return account.Username, account.HomeDir, nil
}

// serviceJob returns the job, and the options by which its gateway will find its config.
func (a *app) serviceJob(scope serviceScope) (job service.Job, opts configs.Options, err error) {
	account, userHome, err := scope.runsAs()
	if err != nil {
		return job, opts, err
	}
	program, err := installedProgram()
	if err != nil {
		return job, opts, err
	}
	opts = a.configOptions()
	opts.Environ = []string{"HOME=" + userHome, "CREWGATE_HOME=" + os.Getenv("CREWGATE_HOME")}
	home, path, err := configs.Locate(opts)
	if err != nil {
		return job, opts, err
	}
	job = service.Job{Command: []string{program, "gateway"}, Account: account, Log: filepath.Join(userHome, "Library", "Logs", "crewgate.log")}
	if a.configPath != "" {
		job.Command = append(job.Command, "--config", path)
	}
	// Commands and MCP servers are found on the PATH, and a manager's own is short.
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool { return !filepath.IsAbs(folder) })
	job.Env = []string{"CREWGATE_HOME=" + home, "PATH=" + strings.Join(folders, ":")}
	for name := range strings.FieldsSeq(carriedVariables) {
		if value := os.Getenv(name); value != "" {
			job.Env = append(job.Env, name+"="+value)
		}
	}
	opts.Home, opts.Environ = home, append([]string{"HOME=" + userHome}, job.Env...)
	return job, opts, nil
}

// installedProgram prefers a link on the PATH, which outlasts an upgrade that moves its target.
func installedProgram() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if link, err := exec.LookPath("crewgate"); err == nil {
		if target, _ := filepath.EvalSymlinks(link); target == program {
			return link, nil
		}
	}
	return program, nil
}

// checkServiceConfig loads the config as the service will, and names what only this shell has.
func checkServiceConfig(w io.Writer, opts configs.Options) error {
	cfg, issues := configs.Load(opts)
	envFile := filepath.Join(opts.Home, ".env")
	if printIssues(w, issues); cfg == nil {
		return fmt.Errorf("the service could not start with this config; mend it, and put the variables that it needs in %s", envFile)
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		isKey := slices.ContainsFunc(configs.KnownProviders(), func(p configs.KnownProvider) bool { return p.KeyVariable == name })
		has := slices.ContainsFunc(cfg.Environ(), func(other string) bool { return strings.HasPrefix(other, name+"=") })
		if value != "" && !has && (isKey || strings.HasPrefix(name, "CREWGATE_") && name != "CREWGATE_KEY") {
			fmt.Fprintf(w, "The service does not get this shell's %s. If it needs it, put it in %s.\n", cell(name), cell(envFile))
		}
	}
	return nil
}
