//go:build compat

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// Both gateways get the same model, workspace and turns. All clients are the owner's, as OpenClaw has one key.
func BenchmarkBothGateways(b *testing.B) {
	g := rig.New(b, rig.Options{Options: fakemodel.Options{Script: load.Script, Forget: true}})
	o, port := newRealOpenClaw(b), freePort(b)
	files := map[string]string{"openclaw.json": fmt.Sprintf(`{gateway: {mode: "local", port: %d, auth: {mode: "token", token: %q}},
		agents: {defaults: {model: "fake/test", maxConcurrent: 64}},
		models: {providers: {fake: {baseUrl: %q, apiKey: %q, api: "openai-completions", models: [{id: "test", name: "test", contextWindow: 200000, maxTokens: 4000}]}}}}`,
		port, rig.OwnerKey, g.Model.URL(fakemodel.Chat), fakemodel.Key)}
	for name, text := range load.Workspace() {
		g.Write("workspace/"+name, text)
		files["workspace/"+name] = text
	}
	for name, text := range files {
		path := filepath.Join(o.home, ".openclaw", name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			b.Fatal("cannot write ", path)
		}
	}
	var theirs int
	report := func(name string, figures ...float64) {
		b.ReportMetric(figures[0], name+"-ours")
		b.ReportMetric(figures[1], name+"-theirs")
	}
	b.ReportMetric(0, "ns/op")
	report("ms-first-start", load.Medians(1, g.Start, func() { theirs, _ = o.serve(port) })...)

	var talkers [2][]*load.Talker
	for i, url := range []string{g.URL, fmt.Sprint("ws://127.0.0.1:", port)} {
		talkers[i] = []*load.Talker{load.NewTalker(b, url, rig.OwnerKey)}
		talkers[i][0].Turn(load.Tools)
	}
	report("MiB-idle", load.ResidentMiB(b, g.PID()), load.ResidentMiB(b, theirs))
	for name, message := range map[string]string{"ms-plain": load.Plain, "ms-tools": load.Tools} {
		report(name, load.Medians(30, func() { talkers[0][0].Turn(message) }, func() { talkers[1][0].Turn(message) })...)
	}
	for i, url := range []string{g.URL, fmt.Sprint("ws://127.0.0.1:", port)} {
		for len(talkers[i]) < 32 {
			talkers[i] = append(talkers[i], load.NewTalker(b, url, rig.OwnerKey))
		}
	}
	report("turns/s", load.Rate(talkers[0], 3, load.Plain), load.Rate(talkers[1], 3, load.Plain))
}
