package socks

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
)

// recorded is a client that has said all that it will.
type recorded struct {
	net.Conn
	said io.Reader
}

func (c recorded) Read(p []byte) (int, error) { return c.said.Read(p) }
func (recorded) Write(p []byte) (int, error)  { return len(p), nil }

func FuzzAGreetingIsTakenOnlyWhole(f *testing.F) {
	f.Add([]byte("\x05\x01\x00\x05\x01\x00\x03\x0bexample.com\x01\xbbGET"))
	f.Add([]byte("\x05\x00\x05\x01\x00\x01\xc0\x00\x02\x01\x00\x50"))
	f.Fuzz(func(t *testing.T, data []byte) {
		said := bytes.NewReader(data)
		address, err := greet(recorded{said: said})
		if err != nil {
			return
		}
		greeting := data[:len(data)-said.Len()]
		if port := binary.BigEndian.Uint16(greeting[len(greeting)-2:]); !strings.HasSuffix(address, fmt.Sprint(":", port)) {
			t.Errorf("%q, which ends in the port %d, asks for %q", greeting, port, address)
		}
		if cut, err := greet(recorded{said: bytes.NewReader(greeting[:len(greeting)-1])}); err == nil {
			t.Errorf("without its last byte, %q asks for %q", greeting, cut)
		}
	})
}
