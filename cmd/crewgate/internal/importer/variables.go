package importer

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs/convert"
)

// variables are those of OpenClaw's .env files and of ours.
type variables struct{ theirs, ours map[string]string }

func (m *move) readVariables() (*variables, error) {
	env := &variables{theirs: map[string]string{}}
	var err error
	if env.ours, _, err = convert.Variables(filepath.Join(m.home, ".env")); err != nil {
		return env, err
	}
	files := []string{m.Source.path(".env")}
	// One in the home folder is something else's.
	if dir := filepath.Dir(m.Source.Config); !holds(dir, m.home) {
		files = slices.Insert(files, 0, filepath.Join(dir, ".env"))
	}
	for _, file := range slices.Compact(files) {
		found, badLines, err := convert.Variables(file)
		if err != nil {
			m.fail("variable", file, err)
		}
		for _, line := range badLines {
			m.fail("variable", fmt.Sprintf("%s:%d", file, line), fmt.Errorf("line %d is not NAME=value, with any quote closed", line))
		}
		maps.Copy(env.theirs, found)
	}
	return env, nil
}

// list returns them as they rank once imported, the strongest last.
func (v *variables) list(process []string) (entries []string) {
	for _, set := range []map[string]string{v.theirs, v.ours} {
		for name, value := range set {
			if value != "" {
				entries = append(entries, name+"="+value)
			}
		}
	}
	return append(entries, slices.DeleteFunc(slices.Clone(process), func(entry string) bool { return strings.HasSuffix(entry, "=") && strings.Count(entry, "=") == 1 })...)
}

// selectVariables leaves in theirs only those that are to be written.
func (m *move) selectVariables(ctx context.Context, env *variables) {
	for _, name := range sortedKeys(env.theirs) {
		item, value := Item{Kind: "variable", Name: name, Status: Imported}, m.paths.Text(env.theirs[name])
		switch ours := env.ours[name]; {
		case value == "":
			item.Status = Ignored
		case ours == value:
			item.Status = Unchanged
		case ours != "":
			item.Status, item.Note = Kept, "your .env has another value"
		case m.imported(ctx, "variable:"+name) && exists(filepath.Join(m.home, ".env")):
			item.Status, item.Note = Kept, "you have removed it since the last import"
		}
		if env.theirs[name] = value; item.Status != Imported {
			delete(env.theirs, name)
		}
		m.add(item)
	}
}
