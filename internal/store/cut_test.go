package store

import (
	"context"
	"errors"
	"net"
	"testing"
)

func TestAConnectionThatWasCutSaysWhy(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	life, end := context.WithCancelCause(t.Context())
	defer end(nil)
	settings, err := settingsOf(life, "postgres://"+listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	conn, err := settings.DialFunc(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	cause := errors.New("the server has no room")
	end(cause)
	_, readErr := conn.Read(make([]byte, 1))
	if _, writeErr := conn.Write([]byte("x")); !errors.Is(readErr, cause) || !errors.Is(writeErr, cause) {
		t.Errorf("a read fails with %q, and a write with %q", readErr, writeErr)
	}
}
