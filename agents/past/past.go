// Package past writes a conversation that was held with another program into a
// session's journal, so that it can go on here.
//
// It is outside internal only for the importer's sake, and its API is not promised.
package past

import (
	"time"

	"github.com/crewgate/crewgate/agents/internal/compaction"
	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/internal/store"
)

// foreignAPI is no provider's, so a call's id is checked like any other model's before it is sent again.
const foreignAPI = "imported"

// Message is what a person, a model or a tool said.
type Message struct {
	// Role is user, assistant or tool.
	Role   string
	Text   string
	Images []Image
	// Calls are an assistant's, or the one that a tool answers.
	Calls  []Call
	Failed bool
	// Provider and Model name an assistant.
	Provider, Model string
}

// Image is a picture in a message.
type Image struct {
	MediaType string
	Data      []byte
}

// Call is a tool call. Args is JSON.
type Call struct{ ID, Name, Args string }

// Writer fills an empty journal within one transaction. It keeps no message.
type Writer struct {
	tx        *store.Tx
	sessionID string
	position  store.Position
	// tokens holds, for each entry, the estimate of all the messages before it.
	tokens []int
	total  int
}

// NewWriter returns a Writer that is valid as long as tx is.
func NewWriter(tx *store.Tx, sessionID string) *Writer { return &Writer{tx: tx, sessionID: sessionID} }

// Last is the number of the latest entry, or zero.
func (w *Writer) Last() int64 { return w.position.LastSeq }

// Add appends a message. A call without its result is mended when it is sent to a model.
func (w *Writer) Add(at time.Time, m Message) error {
	said := model.Message{Role: model.Role(m.Role), IsError: m.Failed, Blocks: []model.Block{}}
	if m.Text != "" {
		said.Blocks = append(said.Blocks, model.Block{Kind: model.Text, Text: m.Text})
	}
	for _, image := range m.Images {
		said.Blocks = append(said.Blocks, model.Block{Kind: model.Image, MediaType: image.MediaType, Data: image.Data})
	}
	for _, call := range m.Calls {
		if said.Role == model.Tool {
			said.CallID, said.Name = call.ID, call.Name
		} else {
			said.Blocks = append(said.Blocks, model.Block{Kind: model.ToolCall, CallID: call.ID, Name: call.Name, Args: call.Args})
		}
	}
	if said.Role == model.Assistant {
		said.Origin = model.Origin{API: foreignAPI, Provider: m.Provider, Model: m.Model}
	}
	return w.write(journal.Entry{At: at, Imported: &said}, journal.Estimate(said))
}

// Compact puts a summary, which may be empty, in the place of the entries before keepFrom.
func (w *Writer) Compact(at time.Time, summary string, keepFrom int64) error {
	if summary != "" {
		summary = compaction.Foreign(summary)
	}
	keepFrom = min(max(keepFrom, w.position.ContextSeq, 1), w.Last()+1)
	w.position.ContextSeq = keepFrom
	return w.write(journal.Entry{At: at, Compaction: &journal.Compaction{Summary: summary, KeepFrom: keepFrom}}, journal.EstimateText(summary))
}

// Reset empties the context, as /new does.
func (w *Writer) Reset(at time.Time) error {
	w.position.ContextSeq, w.position.ResetSeq = w.Last()+1, w.Last()+1
	return w.write(journal.Entry{At: at, Reset: &journal.Reset{}}, 0)
}

func (w *Writer) write(e journal.Entry, tokens int) error {
	w.tokens, w.total = append(w.tokens, w.total), w.total+tokens
	w.position.LastSeq++
	w.position.ContextTokens = w.total - w.tokens[max(w.position.ContextSeq-1, 0)]
	e.Seq = w.position.LastSeq
	write, err := journal.Append(w.sessionID, e, w.position)
	if err != nil {
		return err
	}
	return write(w.tx)
}
