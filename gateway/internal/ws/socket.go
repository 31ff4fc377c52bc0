package ws

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/crewgate/crewgate/internal/protocol"
)

const (
	tickInterval = 30 * time.Second
	writeTimeout = 60 * time.Second
	// farewell is how long a closing connection may take over its last frames.
	farewell = time.Second
	// maxCloseReason is what a control frame has room for.
	maxCloseReason = 123
)

// socket sends frames without ever making the sender wait. A client that falls
// too far behind is disconnected; it finds everything in the history.
type socket struct {
	conn    *websocket.Conn
	batched *batchingConn
	wake    chan struct{}
	done    chan struct{}

	mu       sync.Mutex
	queue    []outgoing
	queued   int
	goodbye  []byte
	deadline *time.Timer
}

// outgoing is a whole frame, or an event's payload, which many sockets share.
type outgoing struct {
	event string
	data  []byte
}

// encode marshals one of our own protocol types, which cannot fail.
func encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return data
}

func upgrade(w http.ResponseWriter, r *http.Request, spare *sync.Pool) (*socket, error) {
	// The gateway has checked Origin before any route.
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	hijacker := &batchingHijacker{ResponseWriter: w, conn: &batchingConn{spare: spare}}
	conn, err := upgrader.Upgrade(hijacker, r, nil)
	if err != nil {
		return nil, err
	}
	s := &socket{conn: conn, batched: hijacker.conn, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go s.writeLoop()
	return s, nil
}

func (s *socket) frame(f protocol.Frame) { s.push(outgoing{data: encode(f)}) }

func (s *socket) event(name string, payload json.RawMessage) { s.push(outgoing{name, payload}) }

func (s *socket) push(o outgoing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.goodbye != nil {
		return
	}
	if s.queued += len(o.data); s.queued > protocol.MaxBufferedBytes {
		s.queue = nil
		s.closeLocked(websocket.ClosePolicyViolation, "slow consumer: reconnect and read chat.history")
		return
	}
	s.queue = append(s.queue, o)
	s.signal()
}

func (s *socket) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// close sends what is queued and then a close frame. The first reason counts.
func (s *socket) close(code int, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closeLocked(code, reason)
}

func (s *socket) closeLocked(code int, reason string) {
	if s.goodbye != nil {
		return
	}
	s.goodbye = websocket.FormatCloseMessage(code, strings.ToValidUTF8(reason[:min(len(reason), maxCloseReason)], ""))
	s.deadline = time.AfterFunc(farewell, func() { _ = s.conn.Close() })
	s.signal()
}

// wait ends a closed socket. It reads on until the client closes too, as closing
// with unread data would reset the connection and lose the reason.
func (s *socket) wait() {
	<-s.done
	_ = s.batched.SetReadDeadline(time.Time{})
	if half, ok := s.batched.Conn.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, s.batched)
	}
	s.deadline.Stop()
	_ = s.conn.Close()
}

func (s *socket) writeLoop() {
	defer close(s.done)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	var seq int64
	for {
		select {
		case now := <-ticker.C:
			s.event(protocol.EventTick, encode(protocol.Tick{TS: now.UnixMilli()}))
			continue
		case <-s.wake:
		}
		s.mu.Lock()
		batch, goodbye := s.queue, s.goodbye
		s.queue, s.queued = nil, 0
		s.mu.Unlock()

		if err := s.write(batch, &seq); err != nil {
			s.close(websocket.CloseGoingAway, "")
			_ = s.conn.Close()
			return
		}
		if goodbye != nil {
			_ = s.conn.WriteControl(websocket.CloseMessage, goodbye, time.Now().Add(farewell))
			return
		}
	}
}

func (s *socket) write(batch []outgoing, seq *int64) error {
	if err := s.conn.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
		return err
	}
	s.batched.hold()
	var envelope []byte
	for _, o := range batch {
		data := o.data
		if o.event != "" {
			*seq++
			envelope = append(envelope[:0], `{"type":"event","event":"`+o.event+`","payload":`...)
			envelope = append(append(envelope, o.data...), `,"seq":`...)
			envelope = append(strconv.AppendInt(envelope, *seq, 10), '}')
			data = envelope
		}
		if err := s.conn.WriteMessage(websocket.TextMessage, data); err != nil {
			return err
		}
	}
	return s.batched.release()
}
