package access

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/crewgate/crewgate/security"
)

// What all clients together may have under way. One person gets half at most.
const (
	maxConnections  = 32768
	maxRequests     = 16384
	maxRequestBytes = 1 << 30
)

// Busy is the Code of a refusal that passes when the gateway has less to do.
const Busy = "BUSY"

// pool is an amount that people share. Nobody gets more than would then be
// left, so whoever has the most is refused first, and there is room for the others.
type pool struct {
	of string

	mu   sync.Mutex
	free int
	held map[security.Principal]int
}

func newPool(of string, size int) *pool {
	return &pool{of: of, free: size, held: map[security.Principal]int{}}
}

func (p *pool) take(who security.Principal, n int) *Denial {
	p.mu.Lock()
	defer p.mu.Unlock()
	if n == 0 {
		return nil
	}
	if p.held[who]+n > p.free-n {
		return &Denial{http.StatusServiceUnavailable, Busy, "the gateway is busy, and you have your share of its " + p.of + "; try again shortly", time.Second}
	}
	p.held[who], p.free = p.held[who]+n, p.free-n
	return nil
}

func (p *pool) giveBack(who security.Principal, n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.held[who], p.free = p.held[who]-n, p.free+n; p.held[who] == 0 {
		delete(p.held, who)
	}
}

// Connect counts a lasting connection until leave is called.
func (g *Guard) Connect(who security.Principal) (leave func(), denial *Denial) {
	return func() { g.connections.giveBack(who, 1) }, g.connections.take(who, 1)
}

// Begin counts a request that has been read, until end is called.
func (g *Guard) Begin(who security.Principal, size int) (end func(), denial *Denial) {
	if denial := g.requests.take(who, 1); denial != nil {
		return nil, denial
	}
	if denial := g.bytes.take(who, size); denial != nil {
		g.requests.giveBack(who, 1)
		return nil, denial
	}
	return func() {
		g.requests.giveBack(who, 1)
		g.bytes.giveBack(who, size)
	}, nil
}

// Meter counts what is read from it until it is closed. Past the person's share, Read fails with a *Denial.
func (g *Guard) Meter(who security.Principal, r io.Reader) io.ReadCloser {
	return &meter{Reader: r, pool: g.bytes, who: who}
}

type meter struct {
	io.Reader
	pool *pool
	who  security.Principal

	mu     sync.Mutex
	taken  int
	closed bool
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	if denial := m.pool.take(m.who, n); denial != nil {
		return 0, denial
	}
	m.taken += n
	return n, err
}

func (m *meter) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pool.giveBack(m.who, m.taken)
	m.taken, m.closed = 0, true
	return nil
}

// Count counts an HTTP request and its body until it is answered, or its client leaves.
func (g *Guard) Count(who security.Principal, r *http.Request) *Denial {
	end, denial := g.Begin(who, 0)
	if denial == nil {
		body := g.Meter(who, r.Body)
		r.Body = body
		context.AfterFunc(r.Context(), func() {
			end()
			_ = body.Close() // It cannot fail.
		})
	}
	return denial
}

// AdmitRequest is Admit and then Count. In that order, a busy gateway tells nobody whether a key is right for free.
func (g *Guard) AdmitRequest(r *http.Request) (security.Principal, *Denial) {
	who, denial := g.Admit(g.Claim(r))
	if denial == nil {
		denial = g.Count(who, r)
	}
	return who, denial
}
