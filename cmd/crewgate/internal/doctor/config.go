package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/crewgate/crewgate/configs"
)

func (e *examination) config(context.Context) (checks []Check) {
	for _, issue := range e.Issues {
		checks = append(checks, Check{Status: issue.Level, Finding: issue.String(), Fix: e.fixOf(issue)})
	}
	if e.Config == nil {
		return append(checks, failure("it does not load, so what depends on it was not checked", "mend the errors above, or run `crewgate config rollback`"))
	}
	if _, err := os.Stat(e.Config.Path); err != nil {
		return append(checks, fine("there is no "+e.Config.Path+", so the defaults apply"))
	}
	return append(checks, fine(e.Config.Path+" loads"))
}

// fixOf says where to make the change. The issue's own message says which.
func (e *examination) fixOf(issue configs.Issue) string {
	env := filepath.Join(e.Home, ".env")
	place := issue.File
	if issue.Line > 0 {
		place = fmt.Sprintf("line %d of %s", issue.Line, issue.File)
	}
	switch _, unset, _ := strings.Cut(issue.Message, "the variable "); {
	case strings.Contains(unset, " is not set"):
		return "add a line " + strings.Fields(unset)[0] + "=VALUE to " + env
	case place == "":
		return "change it in the config, the environment or " + env + ", wherever it is set"
	case strings.HasPrefix(issue.Message, "unknown key"):
		return "correct or remove the key on " + place
	case strings.HasPrefix(issue.Message, "unsupported"):
		return "remove the key on " + place
	}
	return "edit " + place
}
