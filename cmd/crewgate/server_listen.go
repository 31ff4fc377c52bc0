package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

func (s *server) listen(ctx context.Context) (err error) {
	flags := s.config.Flags
	editable := s.address == "" && (flags == nil || !flags.Changed("port") && !flags.Changed("bind"))
	if s.address == "" {
		s.address = listenAddress(s.live.Current().Gateway)
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.address); editable {
		err = s.keepLastAddress(ctx, err)
	}
	if err != nil {
		return fmt.Errorf("%w; stop what is using the port, or choose another with --port or gateway.port", err)
	}
	s.onClose(func() error {
		// Serving closes it too.
		_ = s.listener.Close()
		return nil
	})
	return nil
}

// keepLastAddress notes an address that works, and returns to its port if an edit
// has named one that does not. It takes loopback, as the edit may have closed the old address.
func (s *server) keepLastAddress(ctx context.Context, failure error) error {
	file := filepath.Join(s.live.Current().OwnFolder(), "gateway.address")
	last, _ := os.ReadFile(file) // There is none before the first start.
	if string(last) == s.address {
		return failure
	}
	if failure == nil {
		_ = os.WriteFile(file, []byte(s.address), 0o600) // It only loses the way back.
		return nil
	}
	_, port, err := net.SplitHostPort(string(last))
	if err != nil {
		return failure
	}
	s.address = net.JoinHostPort("127.0.0.1", port)
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.address); err != nil {
		return failure
	}
	s.detour = fmt.Sprintf("The config's address cannot be used (%v), so the gateway listens on %s. Mend gateway.port or gateway.bind, and restart it.", failure, s.listener.Addr())
	return nil
}
