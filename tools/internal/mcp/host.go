package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/crewgate/crewgate/configs"
)

// firstWait is how long, from its start, a server's first listing is waited for.
const firstWait = 3 * time.Second

// Host runs the servers of the config in force, each from when it is first needed.
type Host struct {
	config  func() *configs.Config
	catalog *Catalog
	log     *slog.Logger
	life    context.Context
	end     context.CancelCauseFunc
	tokens  tokens

	spawning sync.Mutex
	workers  sync.WaitGroup

	mu      sync.Mutex
	applied *configs.Config
	servers map[string]*server
}

// NewHost returns a Host, which the caller must Close.
func NewHost(config func() *configs.Config, catalog *Catalog, log *slog.Logger) *Host {
	h := &Host{config: config, catalog: catalog, log: log, servers: map[string]*server{}}
	h.life, h.end = context.WithCancelCause(context.Background())
	return h
}

// Close ends every server.
func (h *Host) Close() {
	h.spawning.Lock()
	h.end(errRetired)
	h.spawning.Unlock()
	h.workers.Wait()
}

// spawn reports false if the host is closed.
func (h *Host) spawn(work func()) bool {
	h.spawning.Lock()
	defer h.spawning.Unlock()
	open := h.life.Err() == nil
	if open {
		h.workers.Go(work)
	}
	return open
}

// Reconcile stops the servers that left the config, and replaces those whose settings changed.
func (h *Host) Reconcile() {
	h.mu.Lock()
	defer h.mu.Unlock()
	cfg := h.config()
	if cfg == h.applied {
		return
	}
	h.applied = cfg
	for name, s := range h.servers {
		if settings, ok := cfg.MCP.Servers[name]; !ok || settings.Unusable != "" {
			s.retire(errRetired)
			delete(h.servers, name)
		}
	}
	for name, settings := range cfg.MCP.Servers {
		if old := h.servers[name]; settings.Unusable == "" && (old == nil || old.origin != fingerprint(settings)) {
			h.replace(name, settings)
		}
	}
}

// replace starts the new server if the old one had been. The caller holds mu.
func (h *Host) replace(name string, settings configs.MCPServer) {
	s := &server{host: h, name: name, origin: fingerprint(settings)}
	s.life, s.retire = context.WithCancelCause(h.life)
	old := h.servers[name]
	if h.servers[name] = s; old == nil {
		return
	}
	old.retire(errRetired)
	old.mu.Lock()
	s.last = old.last
	old.mu.Unlock()
	if s.last != nil {
		_, _ = s.start() // Its status has the outcome.
	}
}

func (h *Host) server(name string) (*server, error) {
	h.Reconcile()
	h.mu.Lock()
	defer h.mu.Unlock()
	if s, ok := h.servers[name]; ok {
		return s, nil
	}
	if why := h.applied.MCP.Servers[name].Unusable; why != "" {
		return nil, errors.New(why)
	}
	return nil, errors.New("it is not in the config")
}

// Discover starts the servers whose tools are unknown. It waits for those that
// have not failed yet, until firstWait after their start.
func (h *Host) Discover(ctx context.Context, cfg *configs.Config) {
	var runs []*run
	for _, name := range h.catalog.Index(cfg).Unlisted {
		if s, err := h.server(name); err == nil {
			if r, err := s.start(); err == nil && r.first {
				runs = append(runs, r)
			}
		}
	}
	for _, r := range runs {
		select {
		case <-r.ready:
		case <-ctx.Done():
		case <-time.After(time.Until(r.began.Add(firstWait))):
		}
	}
}

// Restart replaces a server's connection, if it has had one.
func (h *Host) Restart(name string) {
	h.Reconcile()
	h.mu.Lock()
	defer h.mu.Unlock()
	if settings, ok := h.applied.MCP.Servers[name]; ok && settings.Unusable == "" {
		h.replace(name, settings)
	}
}

// Connect starts a server now, however it fared before, and waits for the outcome, which its Status then has.
func (h *Host) Connect(ctx context.Context, name string) {
	if s, err := h.server(name); err == nil {
		s.mu.Lock()
		s.retryAt = time.Time{}
		s.mu.Unlock()
		_, _ = s.connection(ctx)
	}
}

// Call calls a tool, if it is still as it was judged. A request is sent again only
// if the server turned it away for an expired session. An error may quote the server.
func (h *Host) Call(ctx context.Context, tool Tool, args json.RawMessage, progress func(string)) (Answer, error) {
	answer, err := h.callOnce(ctx, tool, args, progress)
	if errors.Is(err, errSessionOver) {
		return h.callOnce(ctx, tool, args, progress)
	}
	return answer, err
}

func (h *Host) callOnce(ctx context.Context, tool Tool, args json.RawMessage, progress func(string)) (Answer, error) {
	s, err := h.server(tool.Server)
	var c *conn
	if err == nil {
		c, err = s.connection(ctx)
	}
	if err != nil {
		return Answer{}, fmt.Errorf("the call was not made, as the MCP server %s is not available: %w", tool.Server, err)
	}
	if now, _ := h.catalog.Index(h.config()).Find(tool.Name); now.Digest != tool.Digest {
		return Answer{}, errors.New("the call was not made, as the server has changed or withdrawn the tool; look at it again before you call it")
	}
	limit := time.Duration(s.settings().RequestTimeoutMs) * time.Millisecond
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it did not answer within %s (requestTimeoutMs)", limit))
	defer cancel()
	bound, done := c.bind(ctx)
	defer done()

	c.calls.Add(1)
	answer, err := c.call(bound, tool, args, progress)
	alone := c.calls.Add(-1) == 0
	_, refused := errors.AsType[*loginNeeded](err)
	switch {
	case err == nil:
		return answer, nil
	case errors.Is(err, errSessionOver):
		c.lose(err)
		return Answer{}, fmt.Errorf("the MCP server %s refused the call: %w", tool.Server, err)
	case refused:
		c.lose(plainly(err))
		return Answer{}, fmt.Errorf("the MCP server %s refused the call: %w", tool.Server, plainly(err))
	case ctx.Err() != nil:
		h.spawn(c.checkAlive)
	case c.life.Err() != nil:
	case !errors.As(err, new(*transport.Error)):
		return Answer{}, fmt.Errorf("the MCP server %s failed the call: %w", tool.Server, err)
	case alone:
		c.lose(plainly(err))
	}
	return Answer{}, fmt.Errorf("the MCP server %s gave no result: %v. The outcome is unknown, and the call was not made again; check whether it took effect before you repeat it",
		tool.Server, plainly(err).Error())
}
