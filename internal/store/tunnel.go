package store

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"slices"
	"sync"
)

// Endpoint is one end of a Tunnel, as the other replica must know it.
type Endpoint struct {
	Replica int32  `json:"replica"`
	Topic   string `json:"topic"`
}

// Tunnel is a stream of bytes between two replicas. It has no flow control: its user must bound what is under way.
type Tunnel struct {
	replica   *replica
	near, far Endpoint
	stops     []func()

	mu      sync.Mutex
	arrived *sync.Cond
	unread  bytes.Buffer
	ended   bool
}

// NewTunnel returns an end that receives at once, and sends once it is joined. The caller must Close it.
func (db *DB) NewTunnel() *Tunnel {
	r := db.replica
	t := &Tunnel{replica: r, near: Endpoint{r.id, fmt.Sprint("tunnel ", r.calls.Add(1))}}
	t.arrived = sync.NewCond(&t.mu)
	forget := context.AfterFunc(r.life, func() { t.receive("") })
	t.stops = []func(){db.Listen(t.near.Topic, t.receive), db.Listen(PulseTopic, t.checkPeer), func() { forget() }}
	return t
}

// Endpoint is what the other end is to Join.
func (t *Tunnel) Endpoint() Endpoint { return t.near }

// Join names the other end.
func (t *Tunnel) Join(far Endpoint) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.far = far
}

// receive takes an empty payload for the end.
func (t *Tunnel) receive(payload string) {
	data, err := base64.StdEncoding.DecodeString(payload)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended = t.ended || err != nil || payload == ""; !t.ended {
		t.unread.Write(data)
	}
	t.arrived.Broadcast()
}

func (t *Tunnel) checkPeer(string) {
	t.mu.Lock()
	peer := t.far.Replica
	t.mu.Unlock()
	if peer != everyone && !slices.Contains(*t.replica.serving.Load(), peer) {
		t.receive("")
	}
}

func (t *Tunnel) Read(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.unread.Len() == 0 && !t.ended {
		t.arrived.Wait()
	}
	return t.unread.Read(p)
}

func (t *Tunnel) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended || t.far.Replica == everyone {
		return 0, io.ErrClosedPipe
	}
	if len(p) > 0 {
		t.replica.send(t.far.Replica, t.far.Topic, base64.StdEncoding.EncodeToString(p))
	}
	return len(p), nil
}

// Close ends both ends.
func (t *Tunnel) Close() error {
	for _, stop := range t.stops {
		stop()
	}
	t.mu.Lock()
	if !t.ended && t.far.Replica != everyone {
		t.replica.send(t.far.Replica, t.far.Topic, "")
	}
	t.mu.Unlock()
	t.receive("")
	return nil
}
