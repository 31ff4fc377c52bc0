package ws

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/crewgate/crewgate/internal/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// connected returns both ends of a connection.
func connected(t *testing.T) (*socket, *websocket.Conn) {
	t.Helper()
	sockets := make(chan *socket, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, _ := upgrade(w, r, newSpareBuffers())
		sockets <- s
	}))
	defer server.Close()
	peer, response, err := new(websocket.Dialer).Dial("ws"+strings.TrimPrefix(server.URL, "http"), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	s := <-sockets
	t.Cleanup(func() {
		_ = peer.Close()
		s.close(websocket.CloseNormalClosure, "")
		s.wait()
	})
	return s, peer
}

func TestAClientThatFallsTooFarBehindIsDropped(t *testing.T) {
	s, peer := connected(t)
	const mib = 1 << 20
	payload := encode(strings.Repeat("x", mib))
	// One queue's worth may be in the writer's hands, and another behind it.
	const sent = 3 * protocol.MaxBufferedBytes / mib
	for range sent {
		s.event(protocol.EventChat, payload)
	}
	<-s.done
	got := 0
	var err error
	for ; err == nil; got++ {
		_, _, err = peer.NextReader()
	}
	if _, closed := errors.AsType[*websocket.CloseError](err); !closed || got >= sent {
		t.Errorf("the client read %d of %d events, and then %v", got, sent, err)
	}
}

func TestAResponseThatFitsNoFrameBecomesAnError(t *testing.T) {
	s, peer := connected(t)
	// Each of these takes six bytes in JSON.
	(&client{socket: s}).respond("1", strings.Repeat("\x01", protocol.MaxFrameBytes/6), nil)
	var frame protocol.Frame
	if err := peer.ReadJSON(&frame); err != nil || frame.ID != "1" || *frame.OK || !strings.Contains(frame.Error.Message, "ask for less") {
		t.Errorf("got %v and %v", frame.Error, err)
	}
}
