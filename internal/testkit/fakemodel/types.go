// Package fakemodel is a scripted model service on loopback. It speaks each
// provider's wire format, and refuses what the real service refuses.
//
// Some rules go by the model's name, as they do in life: gpt-5, gpt-6 and the o
// series reason, Claude from 4.7 thinks only adaptively, and Gemini 2 has no call
// ids. Any other name gets the rules that all of a provider's models share.
package fakemodel

import (
	"context"
	"net/http"
	"time"

	"github.com/crewgate/crewgate/configs"
)

// Key is the API key that the server expects.
const Key = "fake-key-7f3a9c1e5b"

// Wire is a provider's dialect.
type Wire string

// The dialects. DeepSeek and OpenRouter are Chat Completions with rules of their own.
const (
	Anthropic  Wire = "anthropic"
	Chat       Wire = "chat"
	Responses  Wire = "responses"
	Gemini     Wire = "gemini"
	DeepSeek   Wire = "deepseek"
	OpenRouter Wire = "openrouter"
)

// Wires returns every dialect.
func Wires() []Wire { return []Wire{Anthropic, Chat, Responses, Gemini, DeepSeek, OpenRouter} }

// API returns the provider's api setting.
func (w Wire) API() string {
	switch w {
	case Anthropic:
		return configs.APIAnthropic
	case Responses:
		return configs.APIResponses
	case Gemini:
		return configs.APIGemini
	}
	return configs.APIChat
}

// Options set up a server.
type Options struct {
	// Window is the most tokens that a request may have. Zero sets no limit.
	Window int
	// Script answers each accepted request. It may block, and runs concurrently.
	// Without one the answer is "ok".
	Script func(Request) Reply
	// Forget keeps no request log and sends each stream in one piece, for benchmarks.
	Forget bool
}

// Request is an accepted request, in one form for all wires.
type Request struct {
	Wire          Wire
	Model, System string
	Tools         []string
	Messages      []Message
	Header        http.Header
	Body          []byte
	// Tokens is a quarter of the bytes of Prefix, and 1000 for each image.
	Tokens int
	// Prefix is what a provider's cache sees: the tools, the system prompt, and
	// then each block of the messages, as JSON without cache markers.
	Prefix []string
	// Context ends when the client leaves or the server closes.
	Context context.Context
}

// Last returns the newest message.
func (r Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

// Message is a turn of the conversation. Each tool result is one, whatever the
// wire, and holds its images even where the wire sends them afterwards.
type Message struct {
	// Role is user, assistant or tool.
	Role           string
	Text, Thinking string
	Images         int
	Calls          []Call
	CallID         string
}

// Call is a tool call. In a Reply, an empty ID is made up. Gemini cannot send Args
// that are not JSON, and ends with MALFORMED_FUNCTION_CALL instead.
type Call struct{ ID, Name, Args string }

// Reply is what the script wants sent.
type Reply struct {
	Text string
	// Chunks are the exact pieces of text to send, instead of Text.
	Chunks   []string
	Thinking string
	Calls    []Call
	// Pace is the pause after each event.
	Pace time.Duration

	// Status sends the wire's error instead: 400, 401, 402 for its way of saying
	// that credit ran out, 429, 500, or 503 and 529 for its overload.
	Status     int
	RetryAfter time.Duration

	// Hang sends the text and then stays silent until the client leaves.
	Hang bool
	// Cut drops the connection after the text.
	Cut bool
	// Length stops for the token limit.
	Length bool
	// Raw is sent as the body, as it is, with Status if that is set.
	Raw string
}
