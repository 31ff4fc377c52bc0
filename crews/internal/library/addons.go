package library

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/crewgate/crewgate/configs"
)

// Addon is a folder of templates and skills.
type Addon struct {
	Name         string `json:"name"`
	Version      string `json:"version"`
	Description  string `json:"description"`
	AutoActivate bool   `json:"auto-activate"`

	Templates []string `json:"templates"`
	Skills    []string `json:"skills"`
	// Ignored are its scripts and patches, which are written for OpenClaw's source and never run.
	Ignored []string `json:"ignored"`
	// Problem says why nothing of it is used, if so.
	Problem string `json:"problem,omitempty"`

	folder string
}

// Addons returns those of a state folder, by name.
func Addons(home string) []Addon {
	addons := []Addon{}
	entries, _ := os.ReadDir(filepath.Join(home, "addons"))
	for _, entry := range entries {
		folder := filepath.Join(home, "addons", entry.Name())
		if info, err := os.Stat(folder); err == nil && info.IsDir() && entry.Name()[0] != '.' {
			addons = append(addons, readAddon(folder))
		}
	}
	return addons
}

func readAddon(folder string) Addon {
	var a Addon
	text, err := Read(folder, "addon.json")
	if err == nil {
		a, err = configs.DecodeManifest[Addon]("addon.json", text)
	}
	a = Addon{Name: cmp.Or(a.Name, filepath.Base(folder)), Version: a.Version, Description: a.Description, AutoActivate: a.AutoActivate, folder: folder}
	if err != nil {
		a.Problem = "its manifest cannot be read: " + err.Error()
		return a
	}
	glob := func(pattern string) []string {
		names, _ := fs.Glob(os.DirFS(folder), pattern) // The patterns are valid.
		return names
	}
	for _, t := range a.templates() {
		a.Templates = append(a.Templates, t.ID)
	}
	for _, name := range glob("skills/*/SKILL.md") {
		a.Skills = append(a.Skills, filepath.Base(filepath.Dir(name)))
	}
	a.Ignored = append(glob("*.sh"), glob("patches/*")...)
	return a
}

// Origin is that of the addon's templates.
func (a Addon) Origin() string { return "addon " + a.Name }

func (a Addon) templates() []Template {
	if a.Problem != "" {
		return nil
	}
	folder := filepath.Join(a.folder, "crew")
	found := templatesIn(os.DirFS(folder), folder, a.Origin())
	for i := range found {
		found[i].Version = a.Version
	}
	return found
}
