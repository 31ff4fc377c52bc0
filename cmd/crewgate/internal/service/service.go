// Package service has systemd or launchd keep the gateway running.
package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/renameio/v2"
)

// mark tells our files from those that someone wrote under the same name.
const mark = "Written by `crewgate service install`, which replaces it."

// Job is what the service runs.
type Job struct {
	// Command starts with the program's absolute path.
	Command []string
	// Env holds NAME=value pairs. Every user can read them.
	Env []string
	// Account runs a service of the system's.
	Account string
	// Log takes the output where the manager has no journal.
	Log string
}

// State is what the manager says of the service.
type State struct {
	Running bool `json:"running"`
	// Word is the manager's own, such as failed.
	Word string `json:"state"`
}

// Manager is an init system, in either a user's scope or the system's.
type Manager interface {
	// File is the path of the service's definition.
	File() string
	State(ctx context.Context) (State, error)
	// Logs is a command that shows the job's output.
	Logs(Job) string

	define(Job) (string, error)
	// start runs the job as its file now has it, and at every boot or login.
	start(ctx context.Context) error
	stop(ctx context.Context) error
	// forget follows the file's removal.
	forget(ctx context.Context) error
}

// Definition returns the text of the manager's file for a job.
func Definition(m Manager, job Job) (string, error) {
	for _, text := range slices.Concat(job.Command, job.Env, []string{job.Account, job.Log}) {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return "", fmt.Errorf("%q cannot go in a service's file, as it has a control character or is not UTF-8; rename or unset it", text)
		}
	}
	return m.define(job)
}

// installed reports whether our file is there. Someone else's is an error.
func installed(m Manager) (bool, error) {
	text, err := os.ReadFile(m.File())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !bytes.Contains(text, []byte(mark)):
		return false, fmt.Errorf("%s was not written by crewgate, and is left as it is; move it away first", m.File())
	}
	return true, nil
}

// Install saves a job's Definition, and starts or restarts the job.
func Install(ctx context.Context, m Manager, text string) error {
	_, err := installed(m)
	if err != nil {
		return err
	}
	if err = os.MkdirAll(filepath.Dir(m.File()), 0o755); err == nil {
		err = renameio.WriteFile(m.File(), []byte(text), 0o644, renameio.IgnoreUmask())
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", m.File(), err)
	}
	return m.start(ctx)
}

// Uninstall stops the job and removes its file, if there is one.
func Uninstall(ctx context.Context, m Manager) (removed bool, err error) {
	if there, err := installed(m); !there {
		return false, err
	}
	if err := m.stop(ctx); err != nil {
		return false, err
	}
	if err := os.Remove(m.File()); err != nil {
		return false, err
	}
	return true, m.forget(ctx)
}

func run(ctx context.Context, program string, args ...string) (string, error) {
	output, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("this machine has no %s; have its own supervisor run `crewgate gateway`", program)
	}
	if err != nil {
		return "", fmt.Errorf("`%s %s` failed (%w): %s", program, strings.Join(args, " "), err, bytes.TrimSpace(output))
	}
	return string(output), nil
}

// field finds a line such as "name = value".
func field(report, name string) string {
	for line := range strings.Lines(report) {
		if key, value, ok := strings.Cut(line, "="); ok && strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
