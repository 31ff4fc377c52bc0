package service

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

const unitName = "crewgate.service"

// A stop signals only the gateway, so that its commands can finish during the drain.
// A command that the kernel kills for its memory does not take the gateway along.
const unitLife = `Restart=on-failure
RestartSec=5
KillMode=mixed
TimeoutStopSec=30
OOMPolicy=continue
`

// Systemd manages a unit in Folder.
type Systemd struct {
	Folder string
	System bool
}

// File is the unit's path.
func (s Systemd) File() string { return filepath.Join(s.Folder, unitName) }

// Logs names the journal.
func (s Systemd) Logs(Job) string {
	if s.System {
		return "journalctl -u crewgate"
	}
	return "journalctl --user -u crewgate"
}

// State asks systemctl.
func (s Systemd) State(ctx context.Context) (State, error) {
	report, err := s.systemctl(ctx, "show", "--property=SubState", unitName)
	word := field(report, "SubState")
	return State{Running: word == "running", Word: word}, err
}

func (s Systemd) define(job Job) (string, error) {
	if strings.ContainsAny(job.Command[0], `"'\`) {
		return "", fmt.Errorf("systemd runs no program with a quote or a backslash in its path; install crewgate elsewhere than %s", job.Command[0])
	}
	var unit strings.Builder
	fmt.Fprintf(&unit, "# %s\n# Make changes with `systemctl edit`.\n[Unit]\nDescription=Crewgate\n", mark)
	account, target := "", "default.target"
	if s.System {
		unit.WriteString("Wants=network-online.target\nAfter=network-online.target docker.service\n")
		account, target = "User="+strings.ReplaceAll(job.Account, "%", "%%")+"\n", "multi-user.target"
	}
	// The colon keeps systemd from reading $ as a variable.
	fmt.Fprintf(&unit, "\n[Service]\nType=exec\n%sExecStart=%s", account, unitWord(":"+job.Command[0]))
	for _, arg := range job.Command[1:] {
		unit.WriteString(" " + unitWord(arg))
	}
	for _, pair := range job.Env {
		unit.WriteString("\nEnvironment=" + unitWord(pair))
	}
	fmt.Fprintf(&unit, "\n%s\n[Install]\nWantedBy=%s\n", unitLife, target)
	return unit.String(), nil
}

func unitWord(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(text) + `"`
}

func (s Systemd) start(ctx context.Context) error {
	for _, args := range [][]string{{"daemon-reload"}, {"enable", unitName}, {"restart", unitName}} {
		if _, err := s.systemctl(ctx, args...); err != nil {
			return err
		}
	}
	return nil
}

func (s Systemd) stop(ctx context.Context) error {
	_, err := s.systemctl(ctx, "disable", "--now", unitName)
	return err
}

func (s Systemd) forget(ctx context.Context) error {
	_, err := s.systemctl(ctx, "daemon-reload")
	return err
}

func (s Systemd) systemctl(ctx context.Context, args ...string) (string, error) {
	if s.System {
		return run(ctx, "systemctl", args...)
	}
	output, err := run(ctx, "systemctl", append([]string{"--user"}, args...)...)
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		err = fmt.Errorf("%w\nA user's service needs a login of that user's own, not su or sudo; --system needs none", err)
	}
	return output, err
}
