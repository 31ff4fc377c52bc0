package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents/past"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// maxEventBytes bounds one event, with its pictures.
const maxEventBytes = 32 << 20

var errEmpty = errors.New("no message")

// event is one of a transcript.
type event struct {
	Type      word    `json:"type"`
	ID        loose   `json:"id"`
	At        moment  `json:"timestamp"`
	Message   message `json:"message"`
	Content   content `json:"content"`
	Summary   string  `json:"summary"`
	FirstKept loose   `json:"firstKeptEntryId"`
}

type message struct {
	Role     word    `json:"role"`
	Content  content `json:"content"`
	Provider string  `json:"provider"`
	Model    string  `json:"model"`
	CallID   loose   `json:"toolCallId"`
	Tool     string  `json:"toolName"`
	IsError  bool    `json:"isError"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Data      string          `json:"data"`
	MediaType string          `json:"mimeType"`
	ID        loose           `json:"id"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// content is a list of blocks, or bare text.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte(`"`)) {
		*c = content{{Type: "text"}}
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*[]block)(c))
}

// transcriber turns a session's events into journal entries as they come.
type transcriber struct {
	ctx       context.Context
	tx        *store.Tx
	sessionID string
	journal   *past.Writer
	secrets   []string
	// entries maps an event's id to the first entry from it on.
	entries  map[loose]int64
	at       time.Time
	messages int
	// damaged counts the events that were left out, and firstDamage tells of the first.
	damaged     int
	firstDamage string
}

// transcribe returns the write of a whole conversation, so that it arrives whole or not at all.
// It reads as it writes, which holds up nobody, as the import has the database to itself.
func (m *move) transcribe(ctx context.Context, item, sessionID string, c conversation, r *route) store.Write {
	return func(tx *store.Tx) error {
		t := &transcriber{
			ctx: ctx, tx: tx, sessionID: sessionID, journal: past.NewWriter(tx, sessionID), secrets: m.secrets,
			entries: map[loose]int64{}, at: cmp.Or(c.entry.UpdatedAt.Time, time.Now()),
		}
		switch err := c.replay(t); {
		case err != nil:
			return err
		case t.messages == 0 && t.damaged > 0:
			return errors.New(t.firstDamage)
		case t.messages == 0:
			return errEmpty
		case t.damaged > 0:
			r.note = strings.TrimPrefix(fmt.Sprintf("%s; %s could not be read: %s", r.note, counted(t.damaged, "event"), t.firstDamage), "; ")
		}
		return store.SaveImport(store.Import{Item: item, Origin: c.stamp, State: stateOf(sessionID, t.journal.Last())})(tx)
	}
}

func (t *transcriber) skip(where string, err error) {
	t.damaged, t.firstDamage = t.damaged+1, cmp.Or(t.firstDamage, where+": "+err.Error())
}

func (t *transcriber) take(where string, data []byte) error {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		t.skip(where, err)
		return t.ctx.Err()
	}
	t.entries[e.ID], t.at = t.journal.Last()+1, cmp.Or(e.At.Time, t.at)
	keepFrom, keeps := t.entries[e.FirstKept]
	if keeps = keeps && e.FirstKept != ""; !keeps {
		keepFrom = t.journal.Last() + 1
	}
	switch {
	case e.Type == "message" && !slices.Contains([]word{"user", "assistant", "toolresult", "custom", "system"}, e.Message.Role):
		t.skip(where, fmt.Errorf("a message with the role %.24q", e.Message.Role))
	case e.Type == "message":
		return t.say(e.Message)
	case e.Type == "custom_message":
		return t.say(message{Role: "user", Content: e.Content})
	case e.Type == "branch_summary" && e.Summary != "":
		return t.say(message{Role: "user", Content: content{{Type: "text", Text: "[A summary of a branch of this conversation that was left]\n" + e.Summary}}})
	case e.Type == "compaction", e.Type == "reset" && keeps:
		return t.journal.Compact(t.at, e.Summary, keepFrom)
	case e.Type == "reset":
		return t.reset()
	}
	return t.ctx.Err()
}

func (t *transcriber) reset() error {
	if t.journal.Last() == 0 {
		return nil
	}
	return cmp.Or(t.journal.Reset(t.at), store.ClearMarks(t.sessionID, store.MarkSource)(t.tx))
}

// say leaves thinking out, as its signature holds only for the prompt that it was made under.
func (t *transcriber) say(m message) error {
	said := past.Message{Role: string(m.Role), Provider: m.Provider, Model: m.Model, Failed: m.IsError}
	var texts []string
	for _, b := range m.Content {
		switch {
		case b.Type == "text" && b.Text != "":
			texts = append(texts, b.Text)
		case b.Type == "toolCall" && m.Role == "assistant" && b.Name != "":
			said.Calls = append(said.Calls, past.Call{ID: string(b.ID), Name: b.Name, Args: string(b.Arguments)})
		case b.Type == "image":
			if data, err := base64.StdEncoding.DecodeString(b.Data); err == nil && len(data) > 0 {
				said.Images = append(said.Images, past.Image{MediaType: b.MediaType, Data: data})
			} else {
				texts = append(texts, "[An image was here.]")
			}
		}
	}
	said.Text = strings.Join(texts, "\n")
	switch {
	case m.Role == "toolresult":
		said.Role, said.Text, said.Calls = "tool", security.Mask(said.Text, t.secrets), []past.Call{{ID: string(m.CallID), Name: m.Tool}}
	case m.Role != "user" && m.Role != "assistant", len(texts)+len(said.Calls)+len(said.Images) == 0:
		return nil
	case m.Model == "delivery-mirror":
		// OpenClaw's own copy of what it sent to a chat is from no model.
		said.Provider, said.Model = "", ""
	}
	t.messages++
	return cmp.Or(t.journal.Add(t.at, said), t.markUntrusted(m.Tool, said.Text))
}

// markUntrusted has the session guarded as if it had read a stranger's text here.
func (t *transcriber) markUntrusted(tool, text string) error {
	if !slices.Contains([]string{"web_fetch", "web_search", "browser"}, tool) && !strings.Contains(text, "<<<EXTERNAL_UNTRUSTED_CONTENT") {
		return nil
	}
	return store.AddMarks(t.sessionID, store.MarkSource, t.at.UnixMilli(), "text from outside, read in OpenClaw")(t.tx)
}
