package configs

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/crewgate/crewgate/configs/internal/environ"
)

// Options say where the config is and what is layered over it.
type Options struct {
	// Home is the state folder. Empty means $CREWGATE_HOME, else ~/.crewgate.
	Home string
	// Path is the config file, which must exist. Empty means crewgate.yaml in Home,
	// whose absence means the defaults.
	Path string
	// Replica names this process among those that share Home and a PostgreSQL database.
	Replica string
	// Environ is the process's environment, as NAME=value. The package reads no other.
	Environ []string
	// Flags may hold --port, --bind and --log-level, which override when set.
	Flags *pflag.FlagSet
	// Check finds what only other packages can, in a config that is otherwise valid.
	// An error from it counts like any other. A last good version is not checked again.
	Check func(*Config) []Issue
}

// Locate returns the state folder and the config file as absolute paths. Neither need exist.
func Locate(opts Options) (home, path string, err error) {
	env := environ.New(opts.Environ)
	absolute := func(path string) (string, error) {
		path, err := env.ExpandHome(path)
		if err != nil {
			return "", err
		}
		return filepath.Abs(path)
	}
	if home, err = absolute(cmp.Or(opts.Home, env.Get("CREWGATE_HOME"), "~/.crewgate")); err != nil {
		return "", "", fmt.Errorf("finding the state folder, which CREWGATE_HOME can name: %w", err)
	}
	if path, err = absolute(cmp.Or(opts.Path, filepath.Join(home, "crewgate.yaml"))); err != nil {
		return "", "", fmt.Errorf("finding the config file: %w", err)
	}
	return home, path, nil
}

// location is Options with its paths worked out.
type location struct {
	opts       Options
	home, path string
}

func locate(opts Options) (location, error) {
	home, path, err := Locate(opts)
	return location{opts, home, path}, err
}

func (at location) envFile() string { return filepath.Join(at.home, ".env") }
