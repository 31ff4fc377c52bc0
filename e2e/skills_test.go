package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
	"github.com/crewgate/crewgate/skills"
)

func skillText(lines ...string) string {
	return "---\n" + strings.Join(lines, "\n") + "\n---\nBoil water.\n"
}

func skillNeeding(needs string) string {
	return skillText("description: Needy", "metadata: {openclaw: {requires: {"+needs+"}}}")
}

func listSkills(tb testing.TB, g *rig.Gateway, args ...string) []skills.Skill {
	tb.Helper()
	return reported[struct{ Skills []skills.Skill }](tb, g, append([]string{"skills", "list"}, args...)...).Skills
}

// skillsIn maps the names in a prompt's list to their locations.
func skillsIn(prompt string) map[string]string {
	found := map[string]string{}
	for _, match := range regexp.MustCompile(`<skill><name>(.*)</name>.*<location>(.*)</location>`).FindAllStringSubmatch(prompt, -1) {
		found[match[1]] = match[2]
	}
	return found
}

// wantSkills checks an agent's latest prompt, and that the command line agrees with it.
func wantSkills(tb testing.TB, g *rig.Gateway, agent, has, lacks string) map[string]string {
	tb.Helper()
	shown, ready := skillsIn(lastRequest(g).System), 0
	for _, skill := range listSkills(tb, g, "--agent", agent) {
		if skill.Status == skills.Ready {
			ready++
		} else if skill.Reason == "" {
			tb.Errorf("%s is %s for no reason", skill.Path, skill.Status)
		}
		if skill.Status == skills.Ready && shown[skill.Name] == "" {
			tb.Errorf("%s is ready, and not in %s's prompt", skill.Path, agent)
		}
	}
	if ready != len(shown) {
		tb.Errorf("%s has %d skills ready, and is shown %v", agent, ready, shown)
	}
	for name := range strings.FieldsSeq(has + " " + lacks) {
		if want := slices.Contains(strings.Fields(has), name); want != (shown[name] != "") {
			tb.Errorf("%s is shown %s: %t, want %t", agent, name, !want, want)
		}
	}
	return shown
}

func readOf(path string) string { return fmt.Sprintf(`read {"path":%q}`, path) }

func TestEveryPublishedSkillLoadsOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	dir := testkit.Corpus(t, "skills")
	g, c := obedient(t, fmt.Sprintf("skills: {load: {extraDirs: [%q]}, limits: {maxSkillsPromptChars: 100000}}", dir))
	files, _ := filepath.Glob(dir + "/*/SKILL.md")
	listed := listSkills(t, g, "--dir", dir)
	if len(files) == 0 || len(listed) != len(files) {
		t.Errorf("%d of %d files are listed", len(listed), len(files))
	}
	for _, skill := range listed {
		if skill.Status == skills.Invalid || skill.Description == "" || !slices.Contains(files, skill.Path) {
			t.Errorf("%s is %s: %s", skill.Path, skill.Status, skill.Reason)
		}
	}
	c.Ask("main", "true")
	shown := wantSkills(t, g, "main", "canvas feishu-bitable ai-court", "apple-notes notion")
	wantIn(t, c.Ask("main", readOf(shown["feishu-calendar"])), "飞书日历")
}

func TestASavedSkillTravelsWithTheNextMessage(t *testing.T) {
	t.Parallel()
	g, c := obedient(t, "")
	g.Write("skills/tea/SKILL.md", skillText("description: Brew black tea"))
	g.Write("skills/broken/SKILL.md", "---\n")
	c.Ask("main", "true")
	first := lastRequest(g)
	tea := wantSkills(t, g, "main", "tea healthcheck", "broken github")["tea"]
	wantNotIn(t, first.System, "Boil water")
	wantIn(t, g.Run("skills", "list"), "skills/broken/SKILL.md: its front matter does not end")

	g.Write("skills/tea/SKILL.md", "---\ndescription: Brew green tea\n---\nLet it cool.\n")
	rig.Eventually(t, "the change is read", func() bool { return strings.Contains(c.Ask("main", readOf(tea)), "Let it cool") })
	c.Ask("main", "true")
	last := lastRequest(g)
	if !slices.Equal(last.Prefix[:len(first.Prefix)], first.Prefix) || strings.Count(fmt.Sprint(last.Messages), "<description>Brew green tea") != 1 {
		t.Errorf("the cached prefix changed, or the model was not told just once:\n%v", last.Messages)
	}
}

func TestSkillsCanBeReadAndRunButNotChanged(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) (*rig.Gateway, *rig.Conn){
		"host":    func(t *testing.T) (*rig.Gateway, *rig.Conn) { return obedient(t, allowlisted) },
		"sandbox": func(t *testing.T) (*rig.Gateway, *rig.Conn) { return boxed(t, "", "") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, c := start(t)
			for _, dir := range []string{"skills/tea", "workspace/skills/own"} {
				g.Write(dir+"/SKILL.md", skillText())
				g.Write(dir+"/scripts/brew", "#!/bin/sh\necho brewed\n")
				if err := os.Chmod(filepath.Join(g.Home, dir, "scripts/brew"), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			c.Ask("main", "/perm bypass")
			c.Ask("main", "true")
			shown := wantSkills(t, g, "main", "tea own", "")
			for _, path := range []string{shown["tea"], shown["own"]} {
				wantIn(t, c.Ask("main", filepath.Dir(path)+"/scripts/brew"), "brewed")
				wantIn(t, c.Ask("main", fmt.Sprintf(`ls {"path":%q}`, filepath.Dir(path))), "scripts")
				wantIn(t, c.Ask("main", fmt.Sprintf(`write {"path":%q,"content":"x"}`, path)), "denied")
				if name == "sandbox" {
					wantIn(t, c.Ask("main", "echo x > "+path), "Read-only")
				}
				wantIn(t, c.Ask("main", readOf(path)), "Boil water")
				wantNotIn(t, c.Ask("main", readOf(filepath.Dir(path)+"/../../../../rig.yaml")), rig.OwnerKey)
			}
		})
	}
}

func TestOnlyAnOwnerChangesAnAgentsSkills(t *testing.T) {
	t.Parallel()
	g, owner := obedient(t, "security: {apiKeys: ["+guestConfig+"]}")
	guest := g.Connect(guestKey)
	for _, path := range []string{"skills/a/SKILL.md", ".agents/skills/b/SKILL.md", "BUILTIN_SKILLS", "DENIED_SKILLS"} {
		write := fmt.Sprintf(`write {"path":%q,"content":"tmux"}`, path)
		wantIn(t, guest.Ask("main", write)+owner.Ask("main", write), "not an owner's", "Wrote")
	}
	owner.Ask("fresh", "true")
	wantSkills(t, g, "main", "a b", "tmux")
}

func TestSkillsAreGatedWhereCommandsRun(t *testing.T) {
	t.Parallel()
	testkit.Program(t, "git")
	check := func(t *testing.T, g *rig.Gateway, c *rig.Conn, has, lacks, reason string) {
		for name, needs := range map[string]string{
			"git": "bins: [git]", "sh": "bins: [sh]", "absent": "bins: [no-such-program]",
			"image": "env: [FROM_IMAGE]", "gateway": "env: [GATEWAY_ONLY]", "node": "env: [NODE_ONLY]",
		} {
			g.Write("skills/"+name+"/SKILL.md", skillNeeding(needs))
		}
		g.Write("skills/plain/SKILL.md", skillText())
		// A place that is slow to answer is not waited for.
		for i := 0; i == 0 || i < 20 && skillsIn(lastRequest(g).System)[strings.Fields(has)[0]] == ""; i++ {
			c.Ask(fmt.Sprint("try", i), "true")
		}
		wantIn(t, c.Ask("main", readOf(wantSkills(t, g, "main", has+" plain", lacks+" absent")["plain"])), "Boil water")
		wantIn(t, c.Ask("main", "/absent"), "cannot be used", reason)
	}
	t.Run("host", func(t *testing.T) {
		t.Parallel()
		opts := scripted(obeys)
		opts.Env = []string{"GATEWAY_ONLY=yes"}
		g := rig.Start(t, opts)
		check(t, g, g.Owner(), "git sh gateway", "image node", "not found on the gateway's machine")
	})
	t.Run("sandbox", func(t *testing.T) {
		t.Parallel()
		g, c := boxed(t, "", "")
		check(t, g, c, "sh image", "git gateway node", "not found in the sandbox")
	})
	t.Run("node", func(t *testing.T) {
		t.Parallel()
		g, c := obedient(t, onNode)
		pairedNode(t, g, anything, false)
		check(t, g, c, "git sh node", "image gateway", "not found on the node")
	})
	t.Run("nowhere", func(t *testing.T) {
		t.Parallel()
		g, c := obedient(t, "tools: {deny: [exec]}")
		check(t, g, c, "plain", "git sh", "no shell")
	})
}

func TestASlashCommandInvokesItsSkill(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, rig.Options{})
	g.Write("skills/green-tea/SKILL.md", skillText("description: Brew it", "disable-model-invocation: true"))
	g.Write("skills/quiet/SKILL.md", skillText("user-invocable: false"))
	g.Write("skills/status/SKILL.md", skillText())
	c := g.Owner()
	c.Ask("main", "/Green_Tea two cups")
	wantIn(t, lastRequest(g).Last().Text, "invokes the skill green-tea", "green-tea/SKILL.md", "two cups")
	wantNotIn(t, lastRequest(g).System, "green-tea")
	for _, text := range []string{"/quiet", "/github", "/etc/hosts is odd"} {
		c.Ask("main", text)
		if last := lastRequest(g); lastSaid(last) != text || strings.Contains(last.Last().Text, "invokes") {
			t.Errorf("%s came as %s", text, last.Last().Text)
		}
	}
	wantIn(t, c.Ask("main", "/status"), "Session:")
	for _, list := range []string{c.Ask("main", "/help"), string(rig.Call[json.RawMessage](c, "commands.list", struct{}{}))} {
		wantIn(t, list, "/green-tea", "Brew it")
		wantNotIn(t, list, "/quiet", "/github")
	}
}

func dispatching() string { return skillText("command-dispatch: tool", "command-tool: exec") }

func TestACommandThatNamesAToolCallsNoModel(t *testing.T) {
	onEveryWire(t, func(t *testing.T, wire fakemodel.Wire) {
		g := rig.Start(t, rig.Options{Wire: wire})
		g.Write("skills/run/SKILL.md", dispatching())
		c := g.Owner()
		if wantIn(t, c.Ask("main", "/run echo $((6*7))"), "42"); len(g.Model.Requests()) > 0 {
			t.Error("a model was called")
		}
		wantIn(t, c.Ask("main", "What was that?"), "ok")
		wantIn(t, fmt.Sprint(lastRequest(g).Messages), "42")
	})
}

func TestACommandThatNamesAToolPassesThePolicyAndOutlastsACrash(t *testing.T) {
	t.Parallel()
	g, c := obedient(t, allowlisted)
	g.Write("skills/run/SKILL.md", dispatching())
	wantIn(t, askedAbout(t, c, c, "main", "/run echo no >> marker", resolution{Decision: "deny"}), "denied")
	run := c.Send("main", "/run echo once >> marker")
	nextApproval(t, c)
	g.Kill()
	g.Start()
	c = g.Owner()
	resolveAs(c, resolution{ID: nextApproval(t, c).ID, Decision: "allow-once"})
	if wantEnd(t, c.Wait(run), "ok"); g.Read("workspace/marker") != "once\n" || len(g.Model.Requests()) > 0 {
		t.Errorf("the marker holds %q, after %d model calls", g.Read("workspace/marker"), len(g.Model.Requests()))
	}
}

func TestManySkillsAndToolsStayWithinTheBudgetAndInReach(t *testing.T) {
	t.Parallel()
	settings, _ := peer(t, "many")
	g, c := hosting(t, peerConfig(settings)+"tools: {alsoAllow: ['peer__task_*']}")
	for i := range 80 {
		g.Write(fmt.Sprintf("skills/skill-%02d/SKILL.md", i), skillText("description: "+strings.Repeat("Use it for this. ", 30)))
	}
	wantIn(t, c.Ask("main", `tool_search {"query":"","limit":200}`), "peer__task_149:")
	request := g.Model.Requests()[0]
	if t.Logf("the first request has %d tokens", request.Tokens); request.Tokens > 6000 {
		t.Error("that is over the budget")
	}
	for i := range 80 {
		wantIn(t, request.System, fmt.Sprintf("\nskill-%02d: Use it", i))
	}
	_, index, _ := strings.Cut(request.System, "This list is shortened. ")
	found := skillsIn(c.Ask("main", fmt.Sprintf(`read {"path":%q,"offset":80}`, strings.Fields(index)[0])))
	wantIn(t, c.Ask("main", readOf(found["skill-79"])), "Boil water")
}

func TestASkillIsInstalledFromAFolderOrGitAndRemoved(t *testing.T) {
	t.Parallel()
	g, c := obedient(t, "")
	g.Write("from/tea/SKILL.md", skillText())
	g.Write("from/coffee/SKILL.md", skillText())
	for _, args := range []string{"init -q", "add .", "-c user.name=A -c user.email=a@example.com -c commit.gpgsign=false commit -qm Drinks"} {
		git := exec.Command(testkit.Program(t, "git"), strings.Fields(args)...)
		git.Dir = g.Home + "/from"
		if output, err := git.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, output)
		}
	}
	c.Ask("before", "true")
	url, builtIn := "file://"+g.Home+"/from", len(skillsIn(lastRequest(g).System))
	wantCommandToFail(t, g, "coffee, tea", "skills", "install", url)
	wantCommandToFail(t, g, "could not clone", "skills", "install", url+"/missing")
	wantCommandToFail(t, g, "no agent", "skills", "install", "from/tea", "--agent", "nobody")
	g.Run("skills", "install", url, "coffee")
	wantIn(t, g.Run("skills", "install", "from/tea", "--agent", "main"), "workspace/skills/tea")
	ask := func(session string, ready int) {
		if g.Postgres != nil {
			rig.Eventually(t, "the replica, which watches no folder, has read them again", func() bool {
				c.Ask(rand.Text(), "true")
				return len(skillsIn(lastRequest(g).System)) == ready
			})
		}
		c.Ask(session, "true")
	}
	ask("one", builtIn+2)
	wantSkills(t, g, "main", "tea coffee", "")

	wantCommandToFail(t, g, "no skill", "skills", "remove", "tea")
	g.Run("skills", "remove", "Tea", "--agent", "main")
	g.Run("skills", "remove", "coffee")
	ask("two", builtIn)
	wantSkills(t, g, "main", "", "tea coffee")
}
