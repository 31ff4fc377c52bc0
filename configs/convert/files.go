package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/disk"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/dotenv"
)

func readText(path string) (string, error) {
	data, err := disk.Read(path, doc.MaxBytes)
	if err != nil {
		return "", err
	}
	text, err := doc.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// JSON returns a small JSON or JSON5 file, however it was saved, as plain JSON.
func JSON(path string) ([]byte, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	root, err := doc.Parse(path, text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	quoteOddNumbers(root)
	return []byte(root.JSON()), nil
}

// Variables reads a .env file, if there is one, and gives the numbers of the lines that it cannot.
func Variables(path string) (variables map[string]string, badLines []int, err error) {
	variables = map[string]string{}
	// A folder of this name is a Python environment.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return variables, nil, nil
	}
	text, err := readText(path)
	found, badLines := dotenv.Parse(text)
	for _, v := range found {
		variables[v.Name] = v.Value
	}
	return variables, badLines, err
}

// Approvals checks OpenClaw's exec approvals in the scratch folder of Settle, and returns them
// as exec-approvals.json, without the socket and its token.
func Approvals(document []byte, to Mover, scratch configs.Options) (text []byte, warnings []string, err error) {
	root, err := doc.ParseValue(string(document))
	if err != nil {
		return nil, nil, err
	}
	if root.Kind != doc.Map {
		return nil, nil, errors.New("expected keys and values, such as defaults and agents")
	}
	root.Remove(root.Get("socket"))
	walk(root, "", nil, func(n *doc.Node, _ string, above []*doc.Node) {
		if n.Key == "pattern" || len(above) > 0 && above[len(above)-1].Key == "allowlist" {
			n.Text = to.Text(n.Text)
		}
	})
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(root.JSON()+"\n"), "", "  "); err != nil {
		return nil, nil, err
	}
	file := filepath.Join(scratch.Home, "exec-approvals.json")
	if err := os.WriteFile(file, indented.Bytes(), 0o600); err != nil {
		return nil, nil, err
	}
	defer os.Remove(file)
	scratch.Path = filepath.Join(scratch.Home, trialFile)
	_, issues := configs.Load(scratch)
	for _, issue := range issues {
		if issue.File != file {
			continue
		}
		if said := issue.Path + ": " + issue.Message; issue.Level == configs.LevelError {
			err = errors.Join(err, errors.New(said))
		} else {
			warnings = append(warnings, said)
		}
	}
	return indented.Bytes(), warnings, err
}
