package service

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheSystemsUnitGoesToTheSystemsManager(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := os.WriteFile(filepath.Join(dir, "systemctl"), []byte("#!/bin/sh\necho \"$*\" >>\"$0.calls\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	m := Systemd{Folder: dir, System: true}
	text, err := Definition(m, Job{Command: []string{"/usr/bin/crewgate", "gateway"}, Account: "crew"})
	if err == nil {
		err = Install(t.Context(), m, text)
	}
	if err != nil || !strings.Contains(text, "\nUser=crew\n") || !strings.Contains(text, "\nWantedBy=multi-user.target\n") {
		t.Fatalf("%v\n%s", err, text)
	}
	if removed, err := Uninstall(t.Context(), m); !removed || err != nil {
		t.Fatal(removed, err)
	}
	const want = "daemon-reload\nenable crewgate.service\nrestart crewgate.service\ndisable --now crewgate.service\ndaemon-reload\n"
	if calls, _ := os.ReadFile(filepath.Join(dir, "systemctl.calls")); string(calls) != want {
		t.Errorf("systemctl got:\n%s", calls)
	}
}

func TestAProgramThatSystemdWouldRefuseIsRefusedFirst(t *testing.T) {
	if _, err := Definition(Systemd{}, Job{Command: []string{"/home/o'brien/crewgate"}}); err == nil || !strings.Contains(err.Error(), "install crewgate elsewhere") {
		t.Error(err)
	}
}
