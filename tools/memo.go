package tools

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

// scopes remembers which built-in tools a caller is shown, which is asked before every
// model call and depends on nothing but the config and the caller. No call is judged by it.
type scopes struct {
	cfg   *configs.Config
	shown *lru.Cache[string, []bool]
}

const rememberedCallers = 4096

// shownTo has an entry for each of the Judge's tools.
func (j *Judge) shownTo(cfg *configs.Config, c security.Context) []bool {
	known := j.scopes.Load()
	if known == nil || known.cfg != cfg {
		known = &scopes{cfg: cfg}
		known.shown, _ = lru.New[string, []bool](rememberedCallers) // It fails only for a size below one.
		j.scopes.Store(known)
	}
	key, _ := json.Marshal(c) // It is stored in this form, and so says all that the policy reads.
	shown, ok := known.shown.Get(string(key))
	if !ok {
		for _, t := range j.tools {
			shown = append(shown, security.InScope(cfg, c, t.Name))
		}
		known.shown.Add(string(key), shown)
	}
	return shown
}

// pathSearch remembers the last search of the gateway's PATH, as a turn would look in each folder for each program.
type pathSearch struct{ last atomic.Pointer[pathFinding] }

type pathFinding struct {
	asked   string
	changes []time.Time
	expires time.Time
	found   map[string]bool
}

// pathLife covers what a folder's time does not show, such as a changed mode.
const pathLife = 2 * time.Second

func (s *pathSearch) find(search string, programs []string) map[string]bool {
	if len(programs) == 0 {
		return nil
	}
	now := pathFinding{asked: search + "\x00" + strings.Join(programs, "\x00"), expires: time.Now().Add(pathLife)}
	for _, folder := range filepath.SplitList(search) {
		if info, err := os.Stat(folder); err == nil {
			now.changes = append(now.changes, info.ModTime())
		}
	}
	last := s.last.Load()
	if last == nil || last.asked != now.asked || time.Now().After(last.expires) || !slices.EqualFunc(last.changes, now.changes, time.Time.Equal) {
		now.found, last = onPath(search, programs), &now
		s.last.Store(last)
	}
	return maps.Clone(last.found)
}
