package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/backup"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

func (s *server) lockState(ctx context.Context) error {
	home, _, err := configs.Locate(s.config)
	if err != nil {
		return err
	}
	patience := lockPatience
	if s.database != "" || s.updater != nil && s.updater.UnderWay() {
		patience = updatePatience
	}
	if s.database == "" && s.url == "" {
		s.url = storageURL(s.config)
	}
	lock, err := takeState(ctx, home, patience, s.url != "")
	if err != nil {
		return err
	}
	s.onClose(lock.Close)
	if s.url != "" {
		// Whoever runs several replicas replaces them.
		s.updater = nil
		if s.config.Replica, lock, err = takeReplicaName(home); err != nil {
			return err
		}
		s.onClose(lock.Close)
	}
	_ = os.Remove(urlFile(replicaFolder(home, s.config.Replica))) // There is one only after a crash.
	return backup.CheckWhole(home)
}

func (s *server) openConfig(context.Context) (err error) {
	if s.live, err = configs.Open(s.config); err != nil {
		return err
	}
	s.tail = new(logTail)
	both := slog.NewMultiHandler(s.log.Handler(), slog.NewTextHandler(s.tail, nil))
	s.log = slog.New(security.MaskLog(both, func() []string { return s.live.Current().Secrets() }))
	s.madeKey, err = ensureOwnerKey(s.config, s.live)
	return err
}

// ensureOwnerKey generates the owner's key on first use. It goes into .env, where
// it is read, masked and rotated like any other.
func ensureOwnerKey(opts configs.Options, live *configs.Live) (made bool, err error) {
	cfg := live.Current()
	if cfg.Gateway.Auth.Mode == "none" || security.OwnerKey(cfg) != "" {
		return false, nil
	}
	variable := "CREWGATE_GATEWAY_TOKEN"
	if cfg.Gateway.Auth.Mode == "password" {
		variable = "CREWGATE_GATEWAY_PASSWORD"
	}
	if err := configs.SetEnv(opts, variable, security.NewKey()); err != nil {
		return false, fmt.Errorf("store the owner's key: %w", err)
	}
	if live.Reload(); security.OwnerKey(live.Current()) == "" {
		return false, fmt.Errorf("the owner has no key, and the one written to %s has no effect; unset %s, or set gateway.auth.token", filepath.Join(cfg.Home, ".env"), variable)
	}
	return true, nil
}
