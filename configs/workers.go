package configs

import (
	"cmp"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/crewgate/crewgate/configs/internal/doc"
)

// Worker is a coding agent that speaks the Agent Client Protocol. No other program is started as one.
type Worker struct {
	// Command is a program's name, or its full path.
	Command string            `json:"command" config:"needed"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env" config:"secret"`
	// Description tells a model what the worker is good for.
	Description string `json:"description"`
	// Mode is the worker's own name for the mode in which it asks.
	Mode           string `json:"mode" config:"needed"`
	TimeoutSeconds int    `json:"timeoutSeconds" min:"1" max:"86400"` // default 1800
}

// finishWorkers leaves out a worker that lacks a variable.
func (l *loader) finishWorkers() {
	for name, w := range l.config.Workers {
		key := doc.Join("workers", name)
		if l.decoder.Unset(key) != "" {
			delete(l.config.Workers, name)
			continue
		}
		if name == "" || name != MCPServerName(name) {
			l.errorf(key, "a worker's name is up to %d lower-case letters and digits, with - or a single _ between them", maxServerName)
		}
		w.Command = l.fromHome(key+".command", w.Command)
		program := w.Command
		if filepath.IsAbs(program) {
			program = filepath.Base(program)
		}
		if program == "" || strings.ContainsFunc(program, unicode.IsSpace) || strings.ContainsAny(program, "/\\;|&`$(){}[]<>!#~*?\x00") {
			l.errorf(key+".command", "expected one program's name or full path; no shell reads it, so put its arguments in args")
		}
		l.checkVariables(key+".env", w.Env)
		w.TimeoutSeconds = cmp.Or(w.TimeoutSeconds, 1800)
		l.config.Workers[name] = w
	}
}
