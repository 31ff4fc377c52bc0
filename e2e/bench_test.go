package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func benchGateway(b *testing.B) *rig.Gateway { return startBench(b, rig.Options{}, 0) }

// startBench gives some users a key each.
func startBench(b *testing.B, opts rig.Options, users int) *rig.Gateway {
	var keys []string
	for i := range users {
		keys = append(keys, fmt.Sprintf("{key: %s, user: user%d}", keyOfUser(i), i))
	}
	if opts.Config += "\nsecurity: {apiKeys: [" + strings.Join(keys, ", ") + "]}"; opts.Script == nil {
		opts.Options = fakemodel.Options{Script: load.Script, Forget: true}
	}
	g := rig.Start(b, opts)
	for name, text := range load.Workspace() {
		g.Write("workspace/"+name, text)
	}
	b.ReportMetric(0, "ns/op")
	return g
}

func keyOfUser(i int) string { return fmt.Sprintf("key-%020d", i) }

// talkersAt connects some users, each to the next of the replicas.
func talkersAt(b *testing.B, users int, replicas ...*rig.Gateway) (talkers []*load.Talker) {
	for i := range users {
		talkers = append(talkers, load.NewTalker(b, replicas[i%len(replicas)].URL, keyOfUser(i)))
	}
	return talkers
}

// floor does a turn's unavoidable work with no gateway.
type floor struct {
	b    *testing.B
	url  string
	file *os.File
}

func newFloor(b *testing.B, g *rig.Gateway) *floor {
	file, err := os.Create(filepath.Join(g.Home, "floor"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { file.Close() })
	return &floor{b, g.Model.URL(fakemodel.Chat) + "/chat/completions", file}
}

func (f *floor) work(requests [][]byte, syncs, commands int) {
	var err error
	for _, request := range requests {
		err = cmp.Or(err, f.call(request))
	}
	for range syncs {
		_, writeErr := f.file.Write(make([]byte, 4096))
		err = cmp.Or(err, writeErr, f.file.Sync())
	}
	for range commands {
		_, runErr := exec.Command("bash", "-c", "echo hi").Output()
		err = cmp.Or(err, runErr)
	}
	if err != nil {
		f.b.Fatal(err)
	}
}

func (f *floor) call(body []byte) error {
	request, err := http.NewRequestWithContext(f.b.Context(), http.MethodPost, f.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+fakemodel.Key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("the fake answered %s", response.Status)
	}
	return err
}

func benchTurn(b *testing.B, message string, calls, syncs, commands int) {
	var mu sync.Mutex
	var latest [][]byte
	g := startBench(b, rig.Options{Options: fakemodel.Options{Forget: true, Script: func(r fakemodel.Request) fakemodel.Reply {
		mu.Lock()
		defer mu.Unlock()
		latest = append(latest[max(0, len(latest)-calls+1):], r.Body)
		return load.Script(r)
	}}}, 0)
	t, f := load.NewTalker(b, g.URL, rig.OwnerKey), newFloor(b, g)
	request := `{"model":"test","stream":true,"messages":[{"role":"user","content":"[now] ` + strings.Repeat("word ", 12_000/5) + `"}]}`
	// The fake checks a request whole, so a turn's own, with tools and history, cost it more than the floor's.
	replay := func() {
		mu.Lock()
		own := slices.Clone(latest)
		mu.Unlock()
		f.work(own, syncs, commands)
	}
	ms := load.Medians(500, func() { t.Turn(message) }, replay, func() { f.work(slices.Repeat([][]byte{[]byte(request)}, calls), syncs, commands) })
	b.ReportMetric(ms[0], "ms")
	b.ReportMetric(ms[1], "ms-replayed")
	b.ReportMetric(ms[2], "ms-floor")
	b.ReportMetric(ms[0]/ms[2], "x-floor")
}

func BenchmarkPlainTurn(b *testing.B) { benchTurn(b, load.Plain, 1, 2, 0) }

func BenchmarkToolTurn(b *testing.B) { benchTurn(b, load.Tools, 3, 4, 1) }

func BenchmarkThirtyTwoSessions(b *testing.B) {
	g := startBench(b, rig.Options{}, 32)
	b.ReportMetric(load.Rate(talkersAt(b, 32, g), 150, load.Plain), "turns/s")
	b.ReportMetric(load.ResidentMiB(b, g.PID()), "MiB-after")
}

func BenchmarkStart(b *testing.B) {
	g := rig.New(b, rig.Options{})
	start := func() {
		g.Start()
		response, err := http.Get(g.HTTP("/readyz"))
		if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
			b.Fatalf("not ready: %v, %v", response, err)
		}
	}
	first := load.Medians(1, start)
	again := load.Medians(21, g.Stop, start, func() { g.Run("--version") })
	g.Owner().Ask("main", "hello")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(first[0], "ms-first")
	b.ReportMetric(again[1], "ms")
	b.ReportMetric(again[2], "ms-floor")
	b.ReportMetric(load.ResidentMiB(b, g.PID()), "MiB-idle")
	b.ReportMetric(float64(len(lastRequest(g).Body))/1000, "KB-request")
}
