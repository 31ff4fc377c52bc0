package postgres

import (
	"io"
	"net"
	"path/filepath"
	"sync"
)

// Edit returns what to pass on of the bytes that were read. Nothing closes the connection.
type Edit func([]byte) []byte

// Relay returns a URL that leads to the server through the edits that each connection is given.
func (s *Server) Relay(editsOfOne func() (ask, answer Edit)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	var all sync.WaitGroup
	all.Go(func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := net.Dial("unix", filepath.Join(s.Folder, ".s.PGSQL.5432"))
			if err != nil {
				near.Close()
				continue
			}
			ask, answer := editsOfOne()
			all.Go(func() { pass(far, near, ask) })
			all.Go(func() { pass(near, far, answer) })
		}
	})
	s.tb.Cleanup(func() {
		listener.Close()
		all.Wait()
	})
	return "postgres://crewgate@" + listener.Addr().String() + "/crewgate?sslmode=disable"
}

func pass(to, from io.ReadWriteCloser, edit Edit) {
	defer to.Close()
	defer from.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, _ := from.Read(buffer) // An error comes with nothing.
		if n, err := to.Write(edit(buffer[:n])); n == 0 || err != nil {
			return
		}
	}
}
