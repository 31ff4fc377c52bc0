//go:build linux

package soak

import (
	"bytes"
	"io"
	"net"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/postgres"
)

// Two messages of PostgreSQL's protocol: CommandComplete for a COMMIT, and Sync.
const (
	committed  = "C\x00\x00\x00\x0bCOMMIT\x00"
	endOfBatch = "S\x00\x00\x00\x04"
)

// proxy stands before PostgreSQL, and can lose the answer to a commit or the end of a request.
type proxy struct {
	// settings is the line of a config that leads through it.
	settings string
	// cutting loses the answer to each commit of a probe, and to every so many of the others.
	cutting       atomic.Bool
	commits, cuts atomic.Int64
	// halving is called in place of passing on the end of the next batch of statements that holds a probe.
	halving atomic.Pointer[func()]
}

func startProxy(t *testing.T, server *postgres.Server) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{settings: "storage: {url: 'postgres://crewgate@" + listener.Addr().String() + "/crewgate?sslmode=disable'}"}
	var all sync.WaitGroup
	all.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			all.Go(func() { p.carry(near, filepath.Join(server.Folder, ".s.PGSQL.5432")) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		all.Wait()
	})
	return p
}

func (p *proxy) carry(near net.Conn, socket string) {
	far, err := net.Dial("unix", socket)
	if err != nil {
		near.Close()
		return
	}
	var probed atomic.Bool
	var asking sync.WaitGroup
	defer asking.Wait()
	asking.Go(func() {
		pass(far, near, func(sent []byte) []byte {
			if !bytes.Contains(sent, []byte(probeWord)) {
				return sent
			}
			probed.Store(p.cutting.Load())
			if half, whole := bytes.CutSuffix(sent, []byte(endOfBatch)); whole {
				if then := p.halving.Swap(nil); then != nil {
					(*then)()
					return half
				}
			}
			return sent
		})
	})
	pass(near, far, func(answer []byte) []byte {
		if p.cutting.Load() && bytes.Contains(answer, []byte(committed)) && (probed.Load() || p.commits.Add(1)%25 == 0) {
			p.cuts.Add(1)
			return nil
		}
		return answer
	})
}

// pass copies what edit leaves. When that is nothing it closes both ends.
func pass(to, from io.ReadWriteCloser, edit func([]byte) []byte) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, _ := from.Read(buffer) // An error comes with nothing.
		if n, err := to.Write(edit(buffer[:n])); n == 0 || err != nil {
			return
		}
	}
}
