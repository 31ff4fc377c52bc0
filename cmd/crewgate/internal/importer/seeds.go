package importer

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/crews"
)

// seeds are the files that Crewgate writes by itself, which give way to OpenClaw's.
type seeds struct {
	home string
	// workspace is as a first start leaves one, and team is a state folder as `crewgate init` leaves it.
	workspace, team string
	// plant makes both, when the first file is in the way.
	plant func()
}

func (m *move) newSeeds(ctx context.Context) seeds {
	s := seeds{home: m.home, workspace: filepath.Join(m.scratch, "seed"), team: filepath.Join(m.scratch, "team")}
	s.plant = sync.OnceFunc(func() {
		err := agents.PrepareWorkspace(&configs.Config{}, configs.Agent{Workspace: s.workspace})
		if err = errors.Join(err, setUpTeam(ctx, s.team)); err != nil {
			m.fail("files", m.scratch, err)
		}
	})
	return s
}

func setUpTeam(ctx context.Context, home string) error {
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	opts := configs.Options{Home: home}
	live, err := configs.Open(opts)
	if err != nil {
		return err
	}
	_, err = crews.New(crews.Options{Config: live, Edit: opts, Log: slog.New(slog.DiscardHandler)}).Setup(ctx, crews.Setup{})
	return err
}

// match reports whether a file in the state folder is one that nobody has touched.
func (s seeds) match(path string) bool {
	s.plant()
	name, _ := below(s.home, path)
	return slices.ContainsFunc([]string{filepath.Join(s.workspace, filepath.Base(path)), filepath.Join(s.team, name)}, func(file string) bool {
		seed, err := os.ReadFile(file)
		if info, _ := os.Lstat(path); err != nil || info == nil || info.Size() != int64(len(seed)) {
			return false
		}
		ours, _ := os.ReadFile(path)
		return bytes.Equal(ours, seed)
	})
}
