package importer

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
)

// Source is an OpenClaw installation.
type Source struct {
	// State is its state folder, or empty for a config file that stands alone.
	State string `json:"state,omitempty"`
	// Config is its config file, which need not exist.
	Config string `json:"config"`

	userHome string
}

// Find returns the installation that arg names, as a state folder or a config file, or else
// the one that OpenClaw itself would use. It refuses one that overlaps the destination.
func Find(arg string, to configs.Options) (Source, error) {
	home, configPath, err := configs.Locate(to)
	if err != nil {
		return Source{}, err
	}
	s := Source{userHome: variable(to.Environ, "HOME")}
	s.State = s.absolute(cmp.Or(variable(to.Environ, "OPENCLAW_STATE_DIR"), filepath.Join(cmp.Or(variable(to.Environ, "OPENCLAW_HOME"), "~"), ".openclaw")))
	s.Config = s.absolute(variable(to.Environ, "OPENCLAW_CONFIG_PATH"))
	if arg = s.absolute(arg); arg != "" {
		if err := s.take(arg, home, variable(to.Environ, "OPENCLAW_STATE_DIR") != ""); err != nil {
			return s, err
		}
	}
	if s.Config != "" && !exists(s.Config) {
		return s, fmt.Errorf("OPENCLAW_CONFIG_PATH names %s, which does not exist; correct it or unset it", s.Config)
	}
	s.Config = cmp.Or(s.Config, configIn(s.State))
	switch {
	case !exists(s.Config) && !exists(s.path("agents")):
		return s, fmt.Errorf("%s holds no openclaw.json; name OpenClaw's state folder or config file: crewgate import openclaw DIR", s.State)
	case s.State != "" && (holds(s.State, home) || holds(home, s.State)):
		return s, fmt.Errorf("%s and Crewgate's state folder, %s, overlap; set CREWGATE_HOME to a folder apart from it", s.State, home)
	case holds(s.State, configPath) || resolve(configPath) == resolve(s.Config):
		return s, fmt.Errorf("the import would write to %s, which is OpenClaw's; --config names the file to write, so leave it out", configPath)
	}
	return s, nil
}

// take lets the argument win over OpenClaw's variables, where the two name different installations.
func (s *Source) take(arg, home string, stateIsNamed bool) error {
	info, err := os.Stat(arg)
	switch {
	case err != nil:
		return fmt.Errorf("name OpenClaw's state folder or config file: %w", err)
	case info.IsDir():
		if resolve(arg) != resolve(s.State) && exists(configIn(arg)) {
			s.Config = ""
		}
		s.State = arg
	case stateIsNamed || resolve(arg) == resolve(s.Config):
		s.Config = arg
	case holds(filepath.Dir(arg), home) || arg != configIn(filepath.Dir(arg)):
		// Its folder is there for other things.
		s.State, s.Config = "", arg
	default:
		s.State, s.Config = filepath.Dir(arg), arg
	}
	return nil
}

// configIn also knows the names from before the program was called OpenClaw.
func configIn(state string) string {
	for _, name := range []string{"openclaw.json", "clawdbot.json", "moltbot.json"} {
		if path := filepath.Join(state, name); exists(path) {
			return path
		}
	}
	return filepath.Join(state, "openclaw.json")
}

func (s Source) absolute(path string) string {
	if path = strings.TrimSpace(path); path == "" {
		return ""
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = s.userHome + path[1:]
	}
	absolute, _ := filepath.Abs(path) // It fails only without a working folder, and then nothing is found.
	return absolute
}

// path returns a path in the state folder, or one that does not exist if there is none.
func (s Source) path(names ...string) string {
	if s.State == "" {
		return ""
	}
	return filepath.Join(append([]string{s.State}, names...)...)
}

// list returns the names in a folder of the state folder.
func (s Source) list(folder string) (names []string) {
	entries, _ := os.ReadDir(s.path(folder)) // Most of them are optional.
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func variable(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	if parent := filepath.Dir(path); path != "" && parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// below returns a path's name inside a folder, going by their text.
func below(folder, path string) (string, bool) {
	name, err := filepath.Rel(folder, path)
	return name, folder != "" && err == nil && filepath.IsLocal(name)
}

func holds(folder, path string) bool {
	_, ok := below(resolve(folder), resolve(path))
	return ok
}
