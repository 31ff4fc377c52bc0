package skills

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/skills/internal/manifest"
	"github.com/crewgate/crewgate/skills/internal/tree"
)

const (
	guidance = "When a task fits a skill's description, read its file first. {baseDir} and relative paths in it mean the file's folder, a read-only copy.\n"
	opening  = guidance + "<available_skills>\n"
	closing  = "</available_skills>"
	// A shortened list gives each description at least this many characters.
	leastDescription = 40
)

var xmlText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Prompt returns the list for the model, within skills.limits.maxSkillsPromptChars,
// for tools that know the shelves by these paths. A list that does not fit is
// shortened, and points to the whole one, which is put on the agent's own shelf.
func (s *Set) Prompt(at configs.Shelves) (string, error) {
	var listed []Skill
	for _, skill := range s.All {
		if skill.Status == Ready && skill.found.ForModel {
			listed = append(listed, skill)
		}
	}
	if len(listed) == 0 {
		return "", nil
	}
	// Names are plain by now, and so is the gateway's own path.
	escape, room := xmlText.Replace, s.settings.Skills.Limits.MaxSkillsPromptChars
	var whole strings.Builder
	for _, skill := range listed {
		whole.WriteString("<skill><name>" + skill.Name + "</name><description>" + escape(skill.Description) +
			"</description><location>" + skill.Location(at) + "</location></skill>\n")
	}
	if text := opening + whole.String() + closing; utf8.RuneCountInString(text) <= room {
		return text, nil
	}
	index, err := s.shelveIndex(whole.String())
	ending := fmt.Sprintf("%s\nThis list is shortened. %s has all %d skills in full, one to a line; look there if none here fits.",
		closing, path.Join(at.Own, index), len(listed))
	return opening + shortList(listed, at, room-utf8.RuneCountInString(opening+ending), escape) + ending, err
}

// shortList names each shelf once, and gives the descriptions equal shares of what the names leave.
func shortList(listed []Skill, at configs.Shelves, room int, escape func(string) string) string {
	heading := func(skill Skill) string {
		skill.Name = "NAME"
		return "At " + skill.Location(at) + ":\n"
	}
	spare := room - utf8.RuneCountInString(heading(listed[0])+heading(listed[len(listed)-1]))
	for _, skill := range listed {
		spare -= utf8.RuneCountInString(skill.Name) + len(": \n")
	}
	share := max(spare/len(listed), leastDescription)
	var text strings.Builder
	for i, skill := range listed {
		line := skill.Name + ": " + manifest.Cut(escape(skill.Description), share) + "\n"
		if i == 0 || heading(skill) != heading(listed[i-1]) {
			line = heading(skill) + line
		}
		if room -= utf8.RuneCountInString(line); room < 0 {
			break
		}
		text.WriteString(line)
	}
	return text.String()
}

// shelveIndex names the file by its content, as each of an agent's callers may have other skills.
func (s *Set) shelveIndex(text string) (string, error) {
	sum := sha256.Sum256([]byte(text))
	name, shelf := fmt.Sprintf("_index-%x.txt", sum[:4]), s.library.shelf(s.shelves.Own)
	shelf.mu.Lock()
	defer shelf.mu.Unlock()
	root, err := os.OpenRoot(s.shelves.Own)
	if err != nil {
		return name, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil && info.Size() == int64(len(text)) {
		return name, nil
	}
	return name, tree.Write(root, name, []byte(text), false)
}
