package agents

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools"
)

const invokeTopic = "invoke"

// directCall is a tool call that no model made.
type directCall struct {
	Who     security.Principal `json:"who"`
	Session store.Session      `json:"session"`
	Tool    string             `json:"tool"`
	Args    string             `json:"args"`
}

// directAnswer has a Failure if the call never reached the door.
type directAnswer struct {
	Result  tools.Result `json:"result"`
	Failure string       `json:"failure,omitempty"`
}

// Invoke makes one tool call for a person, with no model, under a session's rules.
// It waits for an approval if one is needed. Nothing is journalled or resumed.
func (s *Service) Invoke(ctx context.Context, who security.Principal, ref SessionRef, tool, args string) (tools.Result, error) {
	session, err := s.ensure(ctx, who, ref)
	if err == nil {
		err = s.settings().admitsKey(session.AgentID, who)
	}
	if err != nil {
		return tools.Result{}, err
	}
	call := directCall{who, session, tool, args}
	// The session's background commands and browser tabs are at its replica.
	holder, elsewhere, err := s.db.HolderOf(ctx, session.ID)
	if err != nil {
		return tools.Result{}, err
	}
	if !elsewhere {
		return s.invokeHere(ctx, call)
	}
	answer, err := store.Entrust[directAnswer](ctx, s.db, holder, invokeTopic, call)
	switch {
	case errors.Is(err, store.ErrUnanswered):
		return tools.Result{IsError: true, Text: "The replica that had this session is gone, and the call may have run or not. Check before making it again."}, nil
	case err == nil && answer.Failure != "":
		err = refuse(ErrBusy, "%s", answer.Failure)
	}
	return answer.Result, err
}

func (s *Service) invokeForPeer(ctx context.Context, call directCall) directAnswer {
	result, err := s.invokeHere(ctx, call)
	if err != nil {
		return directAnswer{Failure: err.Error()}
	}
	return directAnswer{Result: result}
}

func (s *Service) invokeHere(ctx context.Context, call directCall) (tools.Result, error) {
	cfg := s.settings()
	caller := cfg.callerIn(call.Session, call.Who)
	caller.OverHTTP = true
	if err := cfg.ensureFolders(caller); err != nil {
		return tools.Result{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(errShutdown) })()
	if !s.enlist() {
		return tools.Result{}, refuse(ErrBusy, "%v", errShutdown)
	}
	defer s.workers.Done()
	id := "invoke-" + uuid.NewString()
	ctx = invoker{s, call.Session, newRun(id, call.Session, request{Sender: call.Who})}.into(ctx)
	return s.door.Call(ctx, tools.Call{Caller: caller, RunID: id, ID: id, Name: call.Tool, Args: call.Args, Consult: s.Consult}), nil
}
