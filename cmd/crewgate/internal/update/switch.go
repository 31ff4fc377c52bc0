package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

// Every release keeps these two, as the one before it relies on them.
const (
	// TrialFlag takes a copy of the database. The gateway starts on it, runs nothing, prints TrialPassed and stops.
	TrialFlag   = "trial"
	TrialPassed = "the trial start succeeded"
)

const (
	trialTime = time.Minute
	backup    = "previous/crewgate.db"
)

// Switch is called once the gateway has stopped. It becomes the staged release if
// that passes its trial, and otherwise the old one afresh. It returns only if ctx ends, or with an error.
func (u *Updater) Switch(ctx context.Context) error {
	err := u.try(ctx)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The owner stopped the gateway, and the next start reports the update as cut off.
	}
	if err != nil {
		u.latest.Failure = err.Error()
		// Unsaved, the update counts as cut off, and the gateway still returns.
		_ = u.enter(ended)
		return u.become()
	}
	if err = u.enter(installed); err == nil {
		err = copyPrograms(u.path("new", gatewayProgram), u.latest.Program)
	}
	if err == nil {
		err = u.become()
	}
	return u.goBack(fmt.Errorf("it could not be installed: %w", err))
}

func (u *Updater) become() error { return syscall.Exec(u.latest.Program, u.latest.Args, os.Environ()) }

// try gives the release a copy of the database, so that a broken one can damage nothing.
func (u *Updater) try(ctx context.Context) error {
	if err := u.keepPrevious(ctx); err != nil {
		return fmt.Errorf("the present release could not be saved first: %w", err)
	}
	database := u.path("new", "trial.db")
	if err := copyFile(u.path(backup), database, 0o600); err != nil {
		return err
	}
	log, err := os.Create(u.path("trial.log"))
	if err != nil {
		return err
	}
	defer log.Close()
	ctx, cancel := context.WithTimeoutCause(ctx, trialTime, fmt.Errorf("no answer in %s", trialTime))
	defer cancel()
	cmd := exec.CommandContext(ctx, u.path("new", gatewayProgram), slices.Concat(u.latest.Args[1:], []string{"--" + TrialFlag, database})...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err = cmd.Run()
	said := endOf(log)
	if err == nil && strings.Contains(said, TrialPassed) {
		return nil
	}
	return fmt.Errorf("it did not become ready (%w); it last said %q, and the rest is in %s",
		cmp.Or(context.Cause(ctx), err, errors.New("it just exited")), said[strings.LastIndexByte(said, '\n')+1:], log.Name())
}

func endOf(log *os.File) string {
	end := make([]byte, 1<<10)
	size, _ := log.Seek(0, io.SeekEnd) // What cannot be read says nothing.
	n, _ := log.ReadAt(end, max(size-int64(len(end)), 0))
	return strings.TrimSpace(string(end[:n]))
}

func (u *Updater) keepPrevious(ctx context.Context) error {
	if err := os.RemoveAll(u.path("previous")); err != nil {
		return err
	}
	if err := copyPrograms(u.latest.Program, u.path("previous", gatewayProgram)); err != nil {
		return err
	}
	return store.Snapshot(ctx, u.database, u.path(backup))
}

// goBack becomes the previous release, and so returns only with an error.
func (u *Updater) goBack(cause error) error {
	u.latest.Failure = cause.Error()
	var err error
	// After a failed copy the disk may be full, and the program is still the old one.
	if digest, _ := digestOf(u.latest.Program); digest == u.latest.Digest {
		if err = copyPrograms(u.path("previous", gatewayProgram), u.latest.Program); err != nil {
			// The release stays, and may yet become ready.
			u.latest.Failure = ""
		}
	} else if err := copyRunner(u.path("previous", gatewayProgram), u.latest.Program); err != nil {
		u.latest.Failure += "; its runner may still be in place: " + err.Error()
	}
	if err == nil {
		err = u.enter(ended)
	}
	if err == nil {
		err = u.become()
	}
	return fmt.Errorf("the update failed, as %w, and the release in %s could not be brought back: %w", cause, u.path("previous"), err)
}
