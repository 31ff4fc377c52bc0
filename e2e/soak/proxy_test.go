//go:build linux

package soak

import (
	"bytes"
	"sync/atomic"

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

func startProxy(server *postgres.Server) *proxy {
	p := &proxy{}
	p.settings = "storage: {url: '" + server.Relay(p.edits) + "'}"
	return p
}

func (p *proxy) edits() (ask, answer postgres.Edit) {
	var probed atomic.Bool
	ask = func(sent []byte) []byte {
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
	}
	return ask, func(answer []byte) []byte {
		if p.cutting.Load() && bytes.Contains(answer, []byte(committed)) && (probed.Load() || p.commits.Add(1)%25 == 0) {
			p.cuts.Add(1)
			return nil
		}
		return answer
	}
}
