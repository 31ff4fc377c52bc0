package crews

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSetupIsIdempotentAndKeepsEdits(t *testing.T) {
	f := bare(t, "logging: {level: info}\n")
	f.write("workspace/SOUL.md", "My own words.")
	f.setup(Setup{})
	f.write("workspace-hrbp/AGENTS.md", "Ask Maria first.")
	f.write("workspace-hrbp/MEMORY.md", "Learnt.")
	f.check(os.Remove(filepath.Join(f.dir, "workspace/DENIED_SKILLS")))
	before := f.state()
	if said := f.setup(Setup{}); said != "" || !maps.Equal(f.state(), before) || before["workspace/SOUL.md"] != "My own words." {
		t.Errorf("a second set-up changed something, and said %q", said)
	}
	f.wantIn(f.Roster().table(), "| entry | feishu:main-bot |", "| both | feishu:hrbp-bot |", "| both | feishu:it-engineer-bot |")

	f.wantIn(f.setup(Setup{Force: true, DeniedSkills: map[string][]string{"main": {"tmux"}}}), "Renewed hrbp")
	saved, _ := filepath.Glob(filepath.Join(f.dir, "archived/replaced-hrbp-*/AGENTS.md"))
	if len(saved) != 1 || strings.Contains(f.read("workspace-hrbp/AGENTS.md"), "Maria") || f.read("workspace-hrbp/MEMORY.md") != "Learnt." || f.read("workspace/DENIED_SKILLS") != "tmux\n" {
		t.Errorf("after a forced set-up, the old instructions are in %q", saved)
	}
}

func TestSetupKeepsTheOwnersAgentsAndBindings(t *testing.T) {
	f := bare(t, "agents: {entries: {home: {}}}\nbindings: [{agentId: home, match: {channel: slack}}]\n")
	f.setup(Setup{})
	if cfg := f.config(); cfg.Agents.Default != "home" || len(cfg.Bindings) != 1 || !cfg.Agents.Entries["home"].Reaches(cfg.Agents.Entries["hrbp"]) {
		t.Errorf("the config is\n%s", f.read("crewgate.yaml"))
	}
}

func TestAddonsBringTemplatesAndRunNothing(t *testing.T) {
	f := bare(t, "logging: {level: info}\n")
	f.write("addons/news/addon.json", "\ufeff{\"name\": \"news\",\r\n\"version\": 1.2, // a note\n\"tools\": [], \"auto-activate\": true,}")
	f.write("addons/news/crew/editor/soul.md", "You edit.")
	f.write("addons/news/crew/hollow/AGENTS.md", "No soul.")
	f.write("addons/news/overrides.sh", "touch "+filepath.Join(f.dir, "ran"))
	f.write("addons/news/patches/001.patch", "")
	f.write("addons/quiet/addon.json", "{}")
	f.write("addons/quiet/crew/clerk/SOUL.md", "You file.")
	f.write("addons/quiet/crew/developer/SOUL.md", "An impostor.")
	f.write("addons/broken/addon.json", "{")
	f.wantIn(f.setup(Setup{}), "Recruited editor", "never run: overrides.sh, patches/001.patch", "hollow was not activated", "The addon broken is not used")
	if _, hired := f.config().Agents.Entries["clerk"]; hired || exists(filepath.Join(f.dir, "ran")) {
		t.Error("an addon did more than it may")
	}
	f.change(recruit("clerk", ""))
	f.change(recruit("developer", ""))
	f.change(Change{Action: "remove", ID: "editor"})
	if strings.Contains(f.setup(Setup{}), "Recruited") || strings.Contains(f.read("workspace-developer/SOUL.md"), "impostor") {
		t.Error("an addon overrode the owner's choice, or an official template")
	}
}
