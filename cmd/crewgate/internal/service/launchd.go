package service

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	label = "io.github.crewgate"
	// notLoaded is launchctl's exit code for a service that it does not know.
	notLoaded = 113
	// stopPatience outlasts the job's ExitTimeOut.
	stopPatience = 40 * time.Second
)

const plistHead = xml.Header + `<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<!-- ` + mark + ` -->
<plist version="1.0">
<dict>
  <key>Label</key><string>` + label + `</string>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ExitTimeOut</key><integer>30</integer>
`

// Launchd manages a property list in Folder.
type Launchd struct {
	Folder string
	// Domain is system, or gui/UID.
	Domain string
}

// File is the property list's path.
func (l Launchd) File() string { return filepath.Join(l.Folder, label+".plist") }

// Logs names the job's file, as launchd keeps no output.
func (Launchd) Logs(job Job) string { return "tail '" + strings.ReplaceAll(job.Log, "'", `'\''`) + "'" }

// State asks launchctl. Its Word is empty for a job that is not loaded.
func (l Launchd) State(ctx context.Context) (State, error) {
	report, err := run(ctx, "launchctl", "print", l.target())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == notLoaded {
		return State{}, nil
	}
	word := field(report, "state")
	return State{Running: word == "running", Word: word}, err
}

func (l Launchd) target() string { return l.Domain + "/" + label }

func (Launchd) define(job Job) (string, error) { //nolint:unparam // systemd's can fail
	var plist strings.Builder
	plist.WriteString(plistHead)
	if job.Account != "" {
		fmt.Fprintf(&plist, "  <key>UserName</key><string>%s</string>\n", xmlText(job.Account))
	}
	for _, key := range []string{"StandardOutPath", "StandardErrorPath"} {
		fmt.Fprintf(&plist, "  <key>%s</key><string>%s</string>\n", key, xmlText(job.Log))
	}
	plist.WriteString("  <key>ProgramArguments</key>\n  <array>\n")
	for _, word := range job.Command {
		fmt.Fprintf(&plist, "    <string>%s</string>\n", xmlText(word))
	}
	plist.WriteString("  </array>\n  <key>EnvironmentVariables</key>\n  <dict>\n")
	for _, pair := range job.Env {
		name, value, _ := strings.Cut(pair, "=")
		fmt.Fprintf(&plist, "    <key>%s</key><string>%s</string>\n", xmlText(name), xmlText(value))
	}
	return plist.String() + "  </dict>\n</dict>\n</plist>\n", nil
}

func xmlText(text string) string {
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(text)) // A Builder takes every write.
	return escaped.String()
}

func (l Launchd) start(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	if _, err := run(ctx, "launchctl", "enable", l.target()); err != nil {
		return err
	}
	_, err := run(ctx, "launchctl", "bootstrap", l.Domain, l.File())
	return err
}

// stop waits, as bootout returns before the job has gone and bootstrap fails until it has.
func (l Launchd) stop(ctx context.Context) error {
	state, err := l.State(ctx)
	if state.Word == "" {
		return err
	}
	// It may also report a stop that is under way as a failure.
	_, refusal := run(ctx, "launchctl", "bootout", l.target())
	deadline := time.Now().Add(stopPatience)
	for ticks := time.Tick(100 * time.Millisecond); time.Now().Before(deadline); <-ticks {
		if state, err = l.State(ctx); state.Word == "" {
			return err
		}
	}
	return errors.Join(fmt.Errorf("launchd did not stop %s; see `launchctl print %[1]s`", l.target()), refusal)
}

func (Launchd) forget(context.Context) error { return nil }
