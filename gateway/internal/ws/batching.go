package ws

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// batchingConn lets the frames of one batch share a system call, which is most
// of the cost of telling many clients about many sessions.
type batchingConn struct {
	net.Conn
	// spare lends buffers for the length of a batch, so that an idle client has none.
	spare  *sync.Pool
	mu     sync.Mutex
	buffer *bufio.Writer
}

func newSpareBuffers() *sync.Pool {
	return &sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 16<<10) }}
}

func (c *batchingConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buffer != nil {
		return c.buffer.Write(p)
	}
	return c.Conn.Write(p)
}

func (c *batchingConn) hold() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.buffer = c.spare.Get().(*bufio.Writer)
	c.buffer.Reset(c.Conn)
}

func (c *batchingConn) release() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.buffer.Flush()
	c.buffer.Reset(nil)
	c.spare.Put(c.buffer)
	c.buffer = nil
	return err
}

type batchingHijacker struct {
	http.ResponseWriter
	conn *batchingConn
}

func (h *batchingHijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffered, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	h.conn.Conn = conn
	return h.conn, buffered, nil
}
