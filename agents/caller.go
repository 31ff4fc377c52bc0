package agents

import (
	"context"
	"os"

	"github.com/crewgate/crewgate/agents/internal/prompt"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools"
)

// callerIn describes a person's calls in a session.
func (s *settings) callerIn(session store.Session, who security.Principal) tools.Caller {
	return s.callerOf(session, who, errand{})
}

func (s *settings) callerOf(session store.Session, who security.Principal, e errand) tools.Caller {
	agent := s.Agents.Entries[session.AgentID]
	c := tools.Caller{
		Context: security.Context{Sender: who, Agent: session.AgentID, Chat: e.Chat, Depth: e.Depth}, Workdir: agent.Workspace, Lineage: e.Lineage,
	}.In(session)
	if e.Duty != nil {
		c.Unattended, c.Overheard = true, c.Overheard || e.Duty.Overheard
	}
	if agent.External {
		c = c.AsCustomer(s.Config)
	}
	return c
}

// ensureFolders makes the caller's workspace, and a customer's own folder, on first use.
func (s *settings) ensureFolders(c tools.Caller) error {
	agent := s.Agents.Entries[c.Agent]
	if err := prompt.EnsureWorkspace(s.Config, agent); err != nil || !agent.External {
		return err
	}
	return os.MkdirAll(c.Workdir, 0o700)
}

// enlist makes Close wait for the caller, unless the service is already closing.
func (s *Service) enlist() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		s.workers.Add(1)
	}
	return !s.draining
}

// ensure returns the session at a key, which it creates if there is none.
func (s *Service) ensure(ctx context.Context, who security.Principal, ref SessionRef) (store.Session, error) {
	cfg := s.settings()
	at, err := resolve(cfg.Config, who, ref)
	if err != nil {
		return store.Session{}, err
	}
	if _, err := cfg.agent(at.agent); err != nil {
		return store.Session{}, err
	}
	return s.ensureAt(ctx, at)
}

func (s *Service) ensureAt(ctx context.Context, at address) (store.Session, error) {
	if session, err := s.db.SessionByKey(ctx, at.key); err == nil {
		return session, nil
	}
	_, leave := s.enter(at.key)
	defer leave()
	var session store.Session
	err := untilUndisturbed(func() (err error) {
		var create []store.Write
		if session, create, err = s.sessionAt(ctx, at); err != nil || create == nil {
			return err
		}
		return s.db.Commit(ctx, create...)
	})
	return session, err
}
