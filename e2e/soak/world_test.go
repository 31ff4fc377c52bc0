//go:build linux

package soak

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/client"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/fakefeishu"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// callPatience is how long a client waits before it tries another replica.
const callPatience = 10 * time.Second

// world is some gateways with their model, their chat service and the people who use them.
type world struct {
	ledger
	t        *testing.T
	replicas []*replica
	feishu   *fakefeishu.Server
	// folder holds the marker file and its scripts, apart from any disk that is to fill.
	folder string
	// transcripts holds each session as the model last saw it, under the ledger's lock.
	transcripts map[string][]fakemodel.Message
	// mayFail lets a run end with an error that names the database.
	mayFail bool

	turn    atomic.Int64
	closing atomic.Bool
	people  sync.WaitGroup
}

func newWorld(t *testing.T, replicas int, opts rig.Options) *world {
	w := &world{t: t, feishu: fakefeishu.New(t, 1), folder: t.TempDir(), transcripts: map[string][]fakemodel.Message{}}
	w.byName = map[string]*errand{}
	for name, text := range map[string]string{"mark": markScript, "guarded": markScript, "marks": ""} {
		must(t, os.WriteFile(filepath.Join(w.folder, name), []byte(text), 0o700))
	}
	opts.Script, opts.Forget, opts.Env = w.answer, true, []string{"REPLICA=0"}
	opts.Config += fmt.Sprintf(`
models: {providers: {chat: {headers: {X-Replica: "${REPLICA}"}}}}
tools: {exec: {security: allowlist, allowlist: [%q]}}
security: {approvals: {timeoutSeconds: 2}}
channels: {feishu: {%s, language: en, streaming: "off", dmPolicy: open, allowFrom: ["*"]}}
`, filepath.Join(w.folder, "mark"), w.feishu.Settings())
	first := rig.Start(t, opts)
	w.replicas = []*replica{{Gateway: first, name: "0", url: first.URL}}
	for n := 1; n < replicas; n++ {
		name := strconv.Itoa(n)
		g := first.Replica(name, "REPLICA="+name)
		w.replicas = append(w.replicas, &replica{Gateway: g, name: name, url: g.URL})
	}
	t.Cleanup(func() {
		w.people.Wait()
		for _, r := range w.replicas {
			r.route("")
		}
	})
	return w
}

// replica is a gateway with the connection that the people share.
type replica struct {
	*rig.Gateway
	name string

	mu sync.Mutex
	// url is empty while a proxy would send it nobody.
	url  string
	conn *client.Client
}

func (r *replica) route(url string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil {
		r.conn.Close()
	}
	r.url, r.conn = url, nil
}

func (r *replica) restart() {
	r.Start()
	r.route(r.URL)
}

func (r *replica) connect(ctx context.Context) (_ *client.Client, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn != nil {
		select {
		case <-r.conn.Done():
			r.conn.Close()
		default:
			return r.conn, nil
		}
	}
	r.conn, err = client.Dial(ctx, client.Options{URL: r.url, Key: rig.OwnerKey, Version: "soak"})
	return r.conn, err
}

// try makes a request of the next replica.
func (w *world) try(method string, params, result any) error {
	ctx, cancel := context.WithTimeout(w.t.Context(), callPatience)
	defer cancel()
	conn, err := w.replicas[int(w.turn.Add(1))%len(w.replicas)].connect(ctx)
	if err != nil {
		return err
	}
	return conn.Call(ctx, method, params, result)
}

// until is how the people wait. It gives up when the test ends.
func (w *world) until(holds func() bool) {
	for !holds() {
		select {
		case <-time.After(15 * time.Millisecond):
		case <-w.t.Context().Done():
			return
		}
	}
}

// awaitNone is how the test waits, until no open errand matches.
func (w *world) awaitNone(complaint string, match func(*errand) bool) {
	w.t.Helper()
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(5 * time.Millisecond) {
		stuck := w.openOnes(match)
		if len(stuck) == 0 {
			return
		}
		if time.Now().After(deadline) {
			for e := range slices.Values(stuck) {
				w.t.Errorf("%s %s: acknowledged %t, %d model calls, outcome %q %s", e.name, complaint, e.acknowledged, len(e.calls), e.outcome.Status, e.outcome.Error)
			}
			w.t.FailNow()
		}
	}
}

// fetch returns a page of a gateway's, or nothing if it does not answer.
func fetch(r *replica, path string) string {
	request, _ := http.NewRequest(http.MethodGet, r.HTTP(path), nil) // The address is the rig's.
	request.Header.Set("Authorization", "Bearer "+rig.OwnerKey)
	request.Close = true
	response, err := (&http.Client{Timeout: callPatience}).Do(request)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}
