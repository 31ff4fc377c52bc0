package fakemodel

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Server is a running fake.
type Server struct {
	opts   Options
	http   *httptest.Server
	cache  promptCache
	nextID atomic.Int64
	// toolLists remembers the verdict on each list of tools, which most requests repeat.
	toolLists sync.Map

	mu       sync.Mutex
	requests []Request
	refusals []string
}

// dialect checks a request, and streams the reply to it.
type dialect interface {
	parse(x *exchange) error
	stream(x *exchange, out *stream, reply Reply)
}

// New starts a server, which the test's cleanup closes.
func New(tb testing.TB, opts Options) *Server {
	tb.Helper()
	if opts.Script == nil {
		opts.Script = func(Request) Reply { return Reply{Text: "ok"} }
	}
	s := &Server{opts: opts}
	mux := http.NewServeMux()
	mux.Handle("POST /anthropic/v1/messages", s.handler(Anthropic, anthropic{}))
	mux.Handle("POST /responses/v1/responses", s.handler(Responses, responses{}))
	mux.Handle("POST /gemini/v1beta/models/{call...}", s.handler(Gemini, gemini{}))
	for _, w := range []Wire{Chat, DeepSeek, OpenRouter} {
		mux.Handle("POST /"+string(w)+"/v1/chat/completions", s.handler(w, chat{}))
	}
	for _, w := range Wires() {
		mux.Handle("GET /"+string(w)+"/{version}/models", listModels(w))
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.noteRefusal("no such endpoint: " + r.Method + " " + r.URL.Path)
		http.NotFound(w, r)
	})
	ctx, cancel := context.WithCancel(context.Background())
	s.http = httptest.NewUnstartedServer(mux)
	s.http.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.http.Start()
	tb.Cleanup(func() {
		cancel()
		s.http.CloseClientConnections()
		s.http.Close()
	})
	return s
}

// URL returns the baseUrl to configure for a wire.
func (s *Server) URL(w Wire) string {
	if w == Gemini {
		return s.http.URL + "/gemini/v1beta"
	}
	return s.http.URL + "/" + string(w) + "/v1"
}

// Requests returns the accepted requests, in order.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refusals says why each refused request was refused. Scripted errors are not among them.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) noteRefusal(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals = append(s.refusals, why)
}

func (s *Server) handler(wire Wire, d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body bytes.Buffer
		body.Grow(int(min(max(r.ContentLength, 0), 1<<20)) + bytes.MinRead)
		if _, err := body.ReadFrom(r.Body); err != nil {
			return // The client left.
		}
		x := &exchange{Request: Request{Wire: wire, Header: r.Header, Body: body.Bytes(), Context: r.Context()}, server: s, http: r}
		if f := s.admit(x, d); f != nil {
			s.noteRefusal(string(wire) + ": " + f.message)
			f.write(w, wire)
			return
		}
		if !s.opts.Forget {
			s.mu.Lock()
			s.requests = append(s.requests, x.Request)
			s.mu.Unlock()
		}
		s.answer(w, x, d, s.opts.Script(x.Request))
	}
}

func keyOf(r *http.Request, wire Wire) string {
	own := map[Wire]string{Anthropic: "X-Api-Key", Gemini: "X-Goog-Api-Key"}[wire]
	return cmp.Or(r.Header.Get(own), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
}

// listModels names the one model test. OpenRouter's list needs no key.
func listModels(wire Wire) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch given := keyOf(r, wire); {
		case given != Key && wire != OpenRouter:
			badKey(wire, given).write(w, wire)
		case wire == Gemini:
			_, _ = io.WriteString(w, `{"models":[{"name":"models/test"}]}`)
		default:
			_, _ = io.WriteString(w, `{"data":[{"id":"test"}]}`)
		}
	}
}

func (s *Server) admit(x *exchange, d dialect) *fault {
	if given := keyOf(x.http, x.Wire); given != Key {
		return badKey(x.Wire, given)
	}
	if err := d.parse(x); err != nil {
		return invalid(err.Error())
	}
	if s.opts.Window > 0 && x.Tokens > s.opts.Window {
		return overflow(x.Wire, x.Tokens, s.opts.Window)
	}
	return nil
}

func (s *Server) answer(w http.ResponseWriter, x *exchange, d dialect, reply Reply) {
	switch {
	case reply.Raw != "":
		w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
		_, _ = io.WriteString(w, reply.Raw)
	case reply.Status != 0 && reply.Status != http.StatusOK:
		f := scripted(x.Wire, reply.Status)
		f.retryAfter = reply.RetryAfter
		f.write(w, x.Wire)
	default:
		reply.Calls = slices.Clone(reply.Calls)
		for i := range reply.Calls {
			reply.Calls[i].ID = cmp.Or(reply.Calls[i].ID, s.newID("call"))
		}
		if reply.Chunks == nil {
			reply.Chunks = pieces(reply.Text)
		}
		reply.Text = strings.Join(reply.Chunks, "")
		x.usage = s.cache.use(x)
		x.usage.output = outputTokens(reply)
		w.Header().Set("Content-Type", "text/event-stream")
		d.stream(x, &stream{w: w, ctx: x.Context, eager: !s.opts.Forget || reply.Pace > 0, pace: reply.Pace, crlf: x.Wire == Gemini}, reply)
	}
}

func (s *Server) newID(kind string) string { return fmt.Sprintf("%s_%08d", kind, s.nextID.Add(1)) }

func outputTokens(reply Reply) int {
	size := len(reply.Text) + len(reply.Thinking)
	for _, c := range reply.Calls {
		size += len(c.Name) + len(c.Args)
	}
	return size/4 + 1
}
