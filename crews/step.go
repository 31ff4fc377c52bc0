package crews

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/crewgate/crewgate/configs"
)

// step is a change, worked out. It is on disk before any part of it is made, and
// each part can be made again, so that after a crash it is simply finished.
type step struct {
	Key      string    `json:"key"`
	At       time.Time `json:"at"`
	Action   string    `json:"action"`
	ID       string    `json:"id"`
	Template string    `json:"template,omitempty"`
	Note     string    `json:"note,omitempty"`
	Summary  string    `json:"summary"`
	Preview  string    `json:"preview"`

	// Files go into Folder, which is made whole if it is Fresh.
	Folder string `json:"folder,omitempty"`
	Fresh  bool   `json:"fresh,omitempty"`
	Files  files  `json:"files,omitempty"`
	// Archive is where Folder goes if the agent is to Leave, and otherwise where it comes from.
	Archive string  `json:"archive,omitempty"`
	Leave   bool    `json:"leave,omitempty"`
	Leaver  *leaver `json:"leaver,omitempty"`

	// Entry is added to the config, unless that has the agent.
	Entry json.RawMessage  `json:"entry,omitempty"`
	Set   []configs.Change `json:"set,omitempty"`
	// Spawn says whether the default agent may reach this one, and Callers may too.
	Spawn   *bool    `json:"spawn,omitempty"`
	Callers []string `json:"callers,omitempty"`
	// ByDefault puts it back in the allowAgents of the defaults.
	ByDefault bool `json:"byDefault,omitempty"`
	// The agent's bindings on the channels or accounts in Unbind give way to those in Bind.
	Unbind []string          `json:"unbind,omitempty"`
	Bind   []json.RawMessage `json:"bind,omitempty"`
}

const pendingFile = "pending.json"

func doneFile(key string) string { return fmt.Sprintf("done/%.16x.json", sha256.Sum256([]byte(key))) }

func readStep(home, name string) (s step, err error) {
	data, err := os.ReadFile(filepath.Join(ledgerDir(home), name))
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(data, &s)
}

func doneStep(home, key string) (step, bool) {
	s, err := readStep(home, doneFile(key))
	return s, err == nil
}

func writeJSON(folder, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return writeFiles(folder, files{name: {Data: data}})
}

func (c *Crew) begin(ctx context.Context, s step) error {
	cfg := c.opts.Config.Current()
	if s.At = time.Now(); s.Leave {
		if err := c.recordLeaver(cfg, &s); err != nil {
			return err
		}
	}
	if err := writeJSON(ledgerDir(cfg.Home), pendingFile, s); err != nil {
		return err
	}
	return c.finish(ctx, s)
}

func (c *Crew) rollForward(ctx context.Context) error {
	s, err := readStep(c.home(), pendingFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		c.opts.Log.Info("finishing a change to the team", "action", s.Action, "agent", s.ID)
		err = c.finish(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("an earlier change to the team, in %s: %w", filepath.Join(ledgerDir(c.home()), pendingFile), err)
	}
	return nil
}

// finish makes a step. The edit of the config is its point of no return: what
// comes before is unseen and can be undone, and what comes after is tried until it is done.
func (c *Crew) finish(ctx context.Context, s step) error {
	ctx = context.WithoutCancel(ctx)
	cfg, err := c.fresh()
	if err != nil {
		return err
	}
	pending := filepath.Join(ledgerDir(cfg.Home), pendingFile)
	err = s.prepare()
	if edits := s.edits(cfg); err == nil && len(edits) > 0 {
		_, err = configs.Edit(ctx, c.opts.Edit, edits...)
	}
	if c.opts.Config.Reload(); err != nil {
		if _, joined := c.opts.Config.Current().Agents.Entries[s.ID]; s.Entry == nil || !joined {
			err = errors.Join(err, s.undo())
		}
		return errors.Join(err, os.Remove(pending))
	}
	if c.opts.DB != nil {
		c.opts.DB.ReloadPeers(ctx)
	}
	if err := c.complete(c.opts.Config.Current(), s); err != nil {
		return fmt.Errorf("the config is changed, but not yet all of the files, which is tried again at the next change or start: %w", err)
	}
	s.Files, s.Leaver, s.Entry = nil, nil, nil
	if err := writeJSON(ledgerDir(cfg.Home), doneFile(s.Key), s); err != nil {
		return err
	}
	return os.Remove(pending)
}

func (s *step) restores() bool { return s.Archive != "" && !s.Leave }

func (s *step) prepare() error {
	switch {
	case s.Fresh:
		return createFolder(s.Folder, s.Files)
	case s.restores() && s.Folder != "":
		return move(s.Archive, s.Folder)
	}
	return nil
}

func (s *step) undo() error {
	switch {
	case s.Fresh:
		return os.RemoveAll(s.Folder)
	case s.restores() && s.Folder != "":
		return move(s.Folder, s.Archive)
	}
	return nil
}

func (c *Crew) complete(cfg *configs.Config, s step) (err error) {
	switch {
	case s.Leave:
		if err = writeJSON(filepath.Dir(s.Archive), filepath.Base(s.Archive)+".json", s.Leaver); err == nil && s.Folder != "" && !exists(s.Archive) {
			err = move(s.Folder, s.Archive)
		}
	case s.restores():
		err = os.RemoveAll(s.Archive + ".json")
	case !s.Fresh:
		err = writeFiles(s.Folder, s.Files)
	}
	if err != nil {
		return err
	}
	// These are the agents' own files, which may be in any state.
	if err := remember(cfg, s); err != nil {
		c.opts.Log.Warn("a change to the team is missing from an agent's MEMORY.md", "error", err)
	}
	return writeDirectory(cfg)
}
