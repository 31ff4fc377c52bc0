package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/crewgate/crewgate/configs"
)

func listenAddress(g configs.Gateway) string {
	host := "127.0.0.1"
	switch g.Bind {
	case "lan":
		host = "0.0.0.0"
	case "custom":
		host = g.CustomBindHost
	}
	return net.JoinHostPort(host, strconv.Itoa(g.Port))
}

// localURL returns the URL at which this machine reaches a listening address.
func localURL(address string) string {
	if at, err := netip.ParseAddrPort(address); err == nil && at.Addr().IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", strconv.Itoa(int(at.Port())))
	}
	return "ws://" + address
}

// urlFile is where a running gateway leaves its URL, which --port may have
// made different from the config's.
func urlFile(home string) string { return filepath.Join(home, "gateway.url") }

func stateLock(home string) *flock.Flock { return flock.New(filepath.Join(home, "gateway.lock")) }

// takeState takes a lock that the kernel releases when the process ends, however it ends. Replicas share it.
func takeState(ctx context.Context, home string, patience time.Duration, replica bool) (*flock.Flock, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, fmt.Errorf("create the state folder (CREWGATE_HOME names another): %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := stateLock(home)
	try := lock.TryLockContext
	if replica {
		try = lock.TryRLockContext
	}
	if locked, err := try(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%w, %s; stop it, or set CREWGATE_HOME to another folder", errStateInUse, home)
	} else if !locked {
		return nil, fmt.Errorf("lock the state folder: %w", err)
	}
	return lock, nil
}

// servedURL returns that of the gateway, or of a replica, which serves a state folder.
func servedURL(home string) (url string, served bool) {
	for _, folder := range append([]string{home}, replicaFolders(home)...) {
		// After a crash the file remains, and its port may be another program's.
		if saved, err := os.ReadFile(urlFile(folder)); err == nil && len(saved) > 0 && isLocked(folder) {
			return strings.TrimSpace(string(saved)), true
		}
	}
	return "", false
}

func stateInUse(home string) bool {
	return isLocked(home) || slices.ContainsFunc(replicaFolders(home), isLocked)
}

func isLocked(folder string) bool {
	lock := stateLock(folder)
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

func gatewayURL(cfg *configs.Config) string {
	if url, served := servedURL(cfg.Home); served {
		return url
	}
	return localURL(listenAddress(cfg.Gateway))
}
