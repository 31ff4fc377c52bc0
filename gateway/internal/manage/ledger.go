package manage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/crewgate/crewgate/configs"
)

// ledger is the latest change. It is on disk before the change is made.
type ledger struct {
	Call    string            `json:"call,omitempty"`
	OnTrial *configs.Proposal `json:"onTrial,omitempty"`
	// Ended and Faults are its outcome, for a call that is made again after a crash.
	Ended  *configs.Proposal `json:"ended,omitempty"`
	Faults []string          `json:"faults,omitempty"`
}

func ledgerFile(home string) string { return filepath.Join(home, "config-change.json") }

// ledgerLock is held during a trial, so that replicas take turns, and none takes back another's.
func ledgerLock(home string) *flock.Flock {
	return flock.New(filepath.Join(home, "config-change.lock"))
}

func readLedger(home string) (l ledger, err error) {
	data, err := os.ReadFile(ledgerFile(home))
	if errors.Is(err, fs.ErrNotExist) {
		return l, nil
	} else if err != nil {
		return l, err
	}
	return l, json.Unmarshal(data, &l)
}

func (l ledger) save(home string) error {
	data, err := json.Marshal(l)
	if err != nil {
		return err
	}
	return renameio.WriteFile(ledgerFile(home), data, 0o600, renameio.WithTempDir(home))
}

// UndoCutOff takes back a change whose trial a crash cut off, since it may be what
// caused the crash. A tool call that asked for it is resumed, and makes it again.
func UndoCutOff(ctx context.Context, opts configs.Options) (keys []string, err error) {
	home, _, err := configs.Locate(opts)
	if err != nil {
		return nil, err
	}
	lock := ledgerLock(home)
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	l, err := readLedger(home)
	if err == nil && l.OnTrial == nil {
		return nil, nil
	}
	if err == nil {
		err = editorOf(opts).Undo(ctx, *l.OnTrial)
	}
	if err = errors.Join(err, os.Remove(ledgerFile(home))); err != nil {
		return nil, fmt.Errorf("take back the change in %s: %w", ledgerFile(home), err)
	}
	return l.OnTrial.Changed, nil
}
