package engine

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/crewgate/crewgate/internal/testkit"
)

// Serve serves in the engine's own network namespace, which its containers take
// for the host's, and returns the port.
func (e Engine) Serve(tb testing.TB, handler http.Handler) int {
	tb.Helper()
	pid, err := os.ReadFile(filepath.Join(filepath.Dir(strings.TrimPrefix(e.Host, "unix://")), "pid"))
	if err != nil || os.Geteuid() != 0 {
		testkit.Missing(tb, "run as root, with an engine that internal/testkit/engine/dockerd started, to run this test")
	}
	namespace, err := os.Open("/proc/" + strings.TrimSpace(string(pid)) + "/ns/net")
	check(tb, err)
	defer namespace.Close()
	server := &httptest.Server{Config: &http.Server{Handler: handler}}
	listening := make(chan error)
	go func() {
		// The thread stays locked, so it ends with this goroutine.
		runtime.LockOSThread()
		err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
		if err == nil {
			server.Listener, err = net.Listen("tcp4", ":0")
		}
		listening <- err
	}()
	check(tb, <-listening)
	server.Start()
	tb.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}
