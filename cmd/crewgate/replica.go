package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

const (
	maxReplicas = 64
	// rejoinPause is between attempts to reach a database that was lost.
	rejoinPause = 500 * time.Millisecond
)

var errLost = errors.New("the connection to PostgreSQL was lost")

// storageURL is empty for SQLite, and if no config loads, which whoever needs one reports.
func storageURL(opts configs.Options) string {
	cfg, _ := configs.Load(opts)
	if cfg == nil {
		live, err := configs.Open(opts)
		if err != nil {
			return ""
		}
		cfg = live.Current()
	}
	return cfg.Storage.URL
}

func replicaFolder(home, name string) string {
	return (&configs.Config{Home: home, Replica: name}).OwnFolder()
}

// takeReplicaName takes the first that is free, so a replica that returns finds a folder with warm caches.
func takeReplicaName(home string) (name string, lock *flock.Flock, err error) {
	for n := 1; n <= maxReplicas; n++ {
		name = strconv.Itoa(n)
		if err := os.MkdirAll(replicaFolder(home, name), 0o700); err != nil {
			return "", nil, err
		}
		lock = stateLock(replicaFolder(home, name))
		if locked, err := lock.TryLock(); locked || err != nil {
			return name, lock, err
		}
	}
	return "", nil, fmt.Errorf("%d replicas are using %s, which is the most", maxReplicas, home)
}

// replicaFolders returns those that have been used.
func replicaFolders(home string) (folders []string) {
	entries, _ := os.ReadDir(filepath.Dir(replicaFolder(home, "1"))) // Most state folders have none.
	for _, entry := range entries {
		folders = append(folders, replicaFolder(home, entry.Name()))
	}
	return folders
}

// awaitDatabase refuses the clients at an address until the database answers, or ctx ends.
func awaitDatabase(ctx context.Context, address, url string) {
	web := &http.Server{ReadHeaderTimeout: 15 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path == "/healthz" || r.URL.Path == "/health" {
			fmt.Fprintln(w, `{"ok":true,"status":"live"}`)
			return
		}
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintln(w, `{"ready":false,"failing":["database"],"error":{"message":"the database is down; try again shortly","type":"api_error"}}`)
	})}
	// Without the address, clients are refused all the same.
	if listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address); err == nil {
		var serving sync.WaitGroup
		serving.Go(func() { _ = web.Serve(listener) })
		defer serving.Wait()
		defer web.Close()
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rejoinPause):
		}
		if _, err := store.InUse(ctx, url); err == nil {
			return
		}
	}
}

// rejoin returns a new server in place of one that has lost its database, and which it closes.
// All that the old one was doing is then taken up from the journal, as after a crash.
func (s *server) rejoin(ctx context.Context, opts serverOptions) (*server, error) {
	s.log.Error("this replica has let go of its work, and refuses clients until the database is back", "error", s.db.Confirm(ctx))
	host, _, _ := net.SplitHostPort(s.address)
	opts.address = net.JoinHostPort(host, strconv.Itoa(s.listener.Addr().(*net.TCPAddr).Port))
	opts.url = s.url
	now, cancel := context.WithCancel(ctx)
	cancel()
	if err := s.close(now); err != nil {
		s.log.Warn("the replica did not let go cleanly", "error", err)
	}
	for {
		if awaitDatabase(ctx, opts.address, s.url); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		next, err := startServer(ctx, opts)
		if err == nil {
			next.log.Info("the database is back")
		}
		if err == nil || errors.Is(err, store.ErrNewerFormat) {
			return next, err
		}
		s.log.Error("the replica cannot start again yet", "error", err)
	}
}
