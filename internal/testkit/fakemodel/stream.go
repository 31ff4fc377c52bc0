package fakemodel

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
	"unicode/utf8"
)

// stream writes server-sent events.
type stream struct {
	w   http.ResponseWriter
	ctx context.Context
	// eager sends each event at once.
	eager bool
	crlf  bool
	pace  time.Duration
}

// send writes an event whose data is format filled with values, each as JSON.
func (s *stream) send(name, format string, values ...any) {
	end := "\n\n"
	if s.crlf {
		end = "\r\n\r\n"
	}
	if name != "" {
		name = "event: " + name + "\n"
	}
	fmt.Fprint(s.w, name, "data: ", string(fill(format, values...)), end)
	if s.eager {
		s.flush()
		time.Sleep(s.pace)
	}
}

// fill puts values, as JSON, in the place of each %s.
func fill(format string, values ...any) json.RawMessage {
	encoded := make([]any, len(values))
	for i, v := range values {
		if raw, ok := v.(json.RawMessage); ok {
			encoded[i] = []byte(raw)
		} else {
			encoded[i], _ = json.Marshal(v) // Only strings, numbers and lists are given.
		}
	}
	return fmt.Appendf(nil, format, encoded...)
}

func (s *stream) flush() { _ = http.NewResponseController(s.w).Flush() }

// interrupt hangs or drops the connection, and does not return, if the script said so.
func (s *stream) interrupt(reply Reply) {
	if !reply.Hang && !reply.Cut {
		return
	}
	if s.flush(); reply.Hang {
		<-s.ctx.Done()
	}
	panic(http.ErrAbortHandler)
}

// pieces splits text into a few characters at a time, or 64 pieces at most.
func pieces(text string) []string {
	var out []string
	for size := max(8, len(text)/64+1); text != ""; {
		n := min(size, len(text))
		for n < len(text) && !utf8.RuneStart(text[n]) {
			n++
		}
		out, text = append(out, text[:n]), text[n:]
	}
	return out
}
