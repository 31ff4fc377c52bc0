package ws

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/internal/protocol"
)

type createParams struct {
	protocol.SessionKey
	Label         *string `json:"label"`
	Model         *string `json:"model"`
	ThinkingLevel *string `json:"thinkingLevel"`

	IdempotencyKey   string          `json:"idempotencyKey"`
	ParentSessionKey protocol.Unused `json:"parentSessionKey"`
	SucceedsParent   protocol.Unused `json:"succeedsParent"`
	EmitCommandHooks protocol.Unused `json:"emitCommandHooks"`
}

func createSession(ctx context.Context, c *call, p createParams) (any, error) {
	ref := agents.SessionRef{Key: cmp.Or(p.Key, "session:"+cmp.Or(p.IdempotencyKey, uuid.NewString())), Agent: p.AgentID}
	return entryOf(c.Agents.Patch(ctx, c.who, ref, agents.Patch{Label: p.Label, Model: p.Model, Thinking: p.ThinkingLevel}))
}

type sendParams struct {
	protocol.SessionKey
	Message        string                `json:"message"`
	Thinking       string                `json:"thinking"`
	Attachments    []protocol.Attachment `json:"attachments"`
	TimeoutMs      int64                 `json:"timeoutMs"`
	IdempotencyKey string                `json:"idempotencyKey"`
}

func sendToSession(ctx context.Context, c *call, p sendParams) (any, error) {
	return chatSend(ctx, c, protocol.ChatSend{
		SessionKey: p.Key, AgentID: p.AgentID, Message: p.Message, Thinking: p.Thinking, Attachments: p.Attachments,
		TimeoutMs: p.TimeoutMs, IdempotencyKey: cmp.Or(p.IdempotencyKey, uuid.NewString()),
	})
}

type abortParams struct {
	protocol.SessionKey
	RunID       string          `json:"runId"`
	ClearQueued protocol.Unused `json:"clearQueued"`
}

func abortSession(ctx context.Context, c *call, p abortParams) (any, error) {
	ref, err := refOf(p.SessionKey)
	if err != nil {
		return nil, err
	}
	ids, err := c.Agents.Abort(ctx, c.who, ref, p.RunID)
	result := protocol.SessionAborted{OK: true, Status: "no-active-run"}
	if len(ids) > 0 {
		result.Status, result.AbortedRunID = "aborted", &ids[0]
	}
	return result, err
}

func patchSession(ctx context.Context, c *call, p protocol.SessionsPatch) (any, error) {
	ref, err := refOf(p.SessionKey)
	if err != nil {
		return nil, err
	}
	if p.AllowedTools.Value != nil && p.AllowedToolsCamel.Value != nil || p.DisallowedTools.Value != nil && p.DisallowedToolsCamel.Value != nil {
		return nil, invalid("invalid sessions.patch params: a list of tools is given in both of its spellings; give one")
	}
	return entryOf(c.Agents.Patch(ctx, c.who, ref, agents.Patch{
		Label: p.Label.Value, Model: p.Model.Value, Thinking: p.ThinkingLevel.Value, Verbosity: p.VerboseLevel.Value,
		Pinned: p.Pinned, Archived: p.Archived,
		AllowedTools:    cmp.Or(p.AllowedTools.Value, p.AllowedToolsCamel.Value),
		DisallowedTools: cmp.Or(p.DisallowedTools.Value, p.DisallowedToolsCamel.Value),
	}))
}

type resetParams struct {
	protocol.SessionKey
	Reason protocol.Unused `json:"reason"`
}

func resetSession(ctx context.Context, c *call, p resetParams) (any, error) {
	ref, err := refOf(p.SessionKey)
	if err != nil {
		return nil, err
	}
	return entryOf(c.Agents.Reset(ctx, c.who, ref))
}

func compactSession(ctx context.Context, c *call, p protocol.SessionKey) (any, error) {
	ref, err := refOf(p)
	if err != nil {
		return nil, err
	}
	session, err := c.Agents.Session(ctx, c.who, ref)
	if err != nil {
		return nil, err
	}
	m := agents.Message{RunID: uuid.NewString(), Session: ref, Sender: c.who, Text: "/compact"}
	var began atomic.Bool
	defer c.Agents.Watch(c.who, func(e agents.Event) {
		if e.Kind == agents.CompactionStarted && e.RunID == m.RunID {
			began.Store(true)
		}
	})()
	if err := c.Agents.Submit(ctx, m, func(agents.Receipt) {}); err != nil {
		return nil, err
	}
	// An abort must not queue behind the compaction that it is meant to stop.
	c.unblock()
	outcome, err := c.Agents.Wait(ctx, c.who, m.RunID)
	ok := outcome.Status == agents.StatusOK
	return struct {
		OK        bool   `json:"ok"`
		Key       string `json:"key"`
		Compacted bool   `json:"compacted"`
		Reason    string `json:"reason"`
	}{ok, session.Key, ok && began.Load(), cmp.Or(outcome.Error, outcome.Text)}, err
}

type deleteParams struct {
	protocol.SessionKey
	DeleteTranscript   *bool           `json:"deleteTranscript"`
	EmitLifecycleHooks protocol.Unused `json:"emitLifecycleHooks"`
}

func deleteSession(ctx context.Context, c *call, p deleteParams) (any, error) {
	ref, err := refOf(p.SessionKey)
	if err != nil {
		return nil, err
	}
	if p.DeleteTranscript != nil && !*p.DeleteTranscript {
		return nil, invalid("a session is its transcript; to keep that, archive the session with sessions.patch")
	}
	key, deleted, err := c.Agents.Delete(ctx, c.who, ref)
	return protocol.SessionDeleted{OK: true, Key: key, Deleted: deleted}, err
}
