package sandbox_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/engine"
	"github.com/crewgate/crewgate/sandbox"
)

func TestScopeDecidesWhoSharesAContainer(t *testing.T) {
	e := engine.Use(t)
	for scope, want := range map[string]int{"session": 3, "agent": 2, "shared": 1} {
		y := newYard(t, e, "scope: "+scope, "")
		other := y.box("c")
		other.Agent.ID = "other"
		var calls sync.WaitGroup
		for _, b := range []sandbox.Box{y.box("a"), y.box("a"), y.box("b"), other} {
			calls.Go(func() {
				if err := y.containers.Runner(y.cfg, b).Check(t.Context(), sandbox.CheckRequest{Scope: sandbox.Scope{Root: "/workspace"}, Path: "a"}); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		y.has(want)
		y.check(y.containers.Close())
		y.has(0)
		y.refuses(other, "shutting down")
	}
}

func TestAContainerIsReplacedWhenItsSettingsOrFolderChange(t *testing.T) {
	y := newYard(t, engine.Use(t), "", "setupCommand: 'echo once >> /tmp/setup'")
	running := y.start(y.box("s"), "sleep 600")
	y.configure("prune: {idleHours: 5}", "setupCommand: 'echo once >> /tmp/setup'")
	y.prints(y.box("s"), "cat /tmp/setup; ps | grep -c 'slee[p] 600'", "once\n1")

	y.configure("", "workdir: /code")
	y.prints(y.box("s"), "touch old; pwd; test ! -e /tmp/setup", "/code")
	y.cutOff(running, "was replaced")

	b := y.box("s")
	y.check(os.Rename(b.Workdir, b.Workdir+".old"))
	y.write(filepath.Join(b.Workdir, "new"), "")
	y.prints(b, "ls", "new")
	y.has(1)

	y.configure("", "setupCommand: 'echo broken; exit 3'")
	y.refuses(y.box("s"), `setupCommand ended with code 3, saying "broken"`)
	y.has(0)
}

func TestStopEndsOneSessionsCommandsAndStartsNothing(t *testing.T) {
	y := newYard(t, engine.Use(t), "", "")
	y.check(y.containers.Stop("a"))
	y.has(0)
	stopped, _ := y.start(y.box("a"), "sleep 601"), y.start(y.box("b"), "sleep 602")
	y.check(y.containers.Stop("a"))
	if _, exit := awaitEnd(stopped); exit.Code == 0 || exit.Lost != "" {
		t.Errorf("the command ended with %+v", exit)
	}
	y.prints(y.box("a"), "ps | grep -o 'slee[p] 60.'", "sleep 602")
}

func TestAnIdleContainerIsRemovedButNotWhileACommandRuns(t *testing.T) {
	e := engine.Use(t)
	for _, rule := range []string{"idleHours: 0.00002", "idleHours: 0, maxAgeDays: 0.0000001"} {
		y := newYard(t, e, "prune: {"+rule+"}", "")
		process := y.start(y.box("s"), "sleep 0.3; echo finished")
		removed := e.Client(t).ContainerWait(t.Context(), y.list()[0].Name, client.ContainerWaitOptions{Condition: container.WaitConditionRemoved})
		// Another session's release looks for idle containers meanwhile.
		y.run(y.box("other"), "sleep 0.1")
		if output, exit := awaitEnd(process); output != "finished" {
			t.Errorf("the command ended with %+v", exit)
		}
		select {
		case <-removed.Result:
		case err := <-removed.Error:
			t.Fatal(err)
		}
		y.prints(y.box("s"), "echo works", "works")
	}
}

func TestAKilledOrRemovedContainerIsReportedAndTheNextCallWorks(t *testing.T) {
	y := newYard(t, engine.Use(t), "", "")
	b := y.box("s")
	running := y.start(b, "sleep 600")
	_, err := y.engine.Client(t).ContainerKill(t.Context(), y.list()[0].Name, client.ContainerKillOptions{})
	y.check(err)
	y.cutOff(running, "container was killed; the next call starts a new sandbox")
	y.has(0)

	running = y.start(b, "sleep 600")
	if removed, err := sandbox.RemoveContainers(t.Context(), y.cfg, "other"); err != nil || len(removed) != 0 {
		t.Errorf("removed %v of another agent: %v", removed, err)
	}
	_, err = sandbox.RemoveContainers(t.Context(), y.cfg, "main")
	y.check(err)
	y.cutOff(running, "the sandbox's container was")
	y.prints(b, "echo works", "works")
	y.has(1)
}

func TestWhatAnEarlierGatewayLeftIsReclaimedAndNothingElse(t *testing.T) {
	e := engine.Use(t)
	y, neighbour := newYard(t, e, "", ""), newYard(t, e, "", "")
	neighbour.run(neighbour.box("s"), "true")
	left := y.start(y.box("s"), "sleep 600")
	y.containers = y.open(sandbox.ContainerOptions{})
	y.run(y.box("s"), "true")
	y.cutOff(left, "the sandbox's container was")
	y.has(1)
	neighbour.has(1)
}

func TestTheEnginesRestartIsReportedAndTheNextCallWorks(t *testing.T) {
	own := engine.StartOwn(t)
	y := newYard(t, own.Engine, "", "")
	b := y.box("s")
	running := y.start(b, "sleep 600")
	own.Stop(t)
	y.cutOff(running, "Docker engine stopped or restarted")
	y.refuses(b, "no Docker engine answers at "+own.Host+"; start Docker")
	own.Start(t)
	y.check(sandbox.ProbeEngine(t.Context(), y.cfg))
	y.prints(b, "echo works", "works")
	y.has(1)
	y.check(y.containers.Close())
	if volumes, err := own.Client(t).VolumeList(t.Context(), client.VolumeListOptions{}); err != nil || len(volumes.Items) > 0 {
		t.Errorf("volumes are left: %v, %v", volumes, err)
	}
}

func TestAMissingPartIsNamedWithItsFix(t *testing.T) {
	good := engine.Use(t)
	noImage, noRunner, wrongRunner, exitingRunner := good, good, good, good
	noImage.Image = "crewgate-test:absent"
	noRunner.Runner += ".absent"
	wrongRunner.Runner = "containers.go"
	exitingRunner.Runner = testkit.Program(t, "busybox")
	for e, want := range map[engine.Engine]string{
		noImage:       "lacks the image crewgate-test:absent; run `crewgate sandbox build`",
		noRunner:      "put it beside crewgate",
		wrongRunner:   "not crewgate-runner as a static Linux program",
		exitingRunner: "exited with code 127, saying",
	} {
		y := newYard(t, e, "", "")
		y.refuses(y.box("s"), want)
		y.has(0)
	}
}

func TestWithoutAnEngineACallFails(t *testing.T) {
	y := newYard(t, engine.Engine{Host: "unix://" + filepath.Join(t.TempDir(), "s"), Image: "any"}, "", "")
	y.refuses(y.box("s"), "start Docker, point DOCKER_HOST at it, or set agents.defaults.sandbox.mode to off")
	if sandbox.ProbeEngine(t.Context(), y.cfg) == nil {
		t.Error("the probe found an engine")
	}
}

func TestTheDefaultImageIsBuiltWithProgress(t *testing.T) {
	// Its own engine keeps the stand-in from replacing anyone's real image.
	e := engine.StartOwn(t).Engine
	e.Import(t, "crewgate-test:base", map[string]string{"apt-get": "#!/bin/sh\necho \"$@\" | tee /installed\n"})
	e.Image = configs.DefaultSandboxImage
	y := newYard(t, e, "", "")
	var lines []string
	note := func(line string) { lines = append(lines, line) }
	if _, err := sandbox.BuildImages(t.Context(), y.cfg, "crewgate-test:busybox", note); err == nil || !strings.Contains(err.Error(), "127") {
		t.Errorf("a build without apt-get gave %v", err)
	}
	_, err := sandbox.BuildImages(t.Context(), y.cfg, "crewgate-test:base", note)
	y.check(err)
	if !slices.Contains(lines, "update") {
		t.Errorf("the progress lacks the steps' output: %q", lines)
	}
	y.prints(y.box("s"), "grep -o -w -E 'bash|curl|git|jq|python3|ripgrep' /installed | uniq | xargs", "bash curl git jq python3 ripgrep")
}
