package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestThePolicyIsSimulatedAndEditedInTheConsole(t *testing.T) {
	t.Parallel()
	config := "# Mine.\n" + asksAboutCommands + "security: {policyTests: [{name: '" + planted + "', tool: read, expect: allow}]}\n"
	g := scriptedGateway(t, config, rig.Steps(rig.Calls(shell("echo hello")), says("done")))
	g.Owner().Ask("main", "go")
	p := openConsole(t, g)
	p.press("Policy")
	p.fill("Arguments", "git push '"+planted+"'")
	p.press("Simulate")
	p.sees(".verdict", "Asks first")
	p.sees(".trace", "Whole gateway", "Model", "Agent", "Group and sender", "Sandbox", "Sub-agent depth")
	p.sees(".trace li.ask", "Command gate", "To allow it")
	p.choose("Tool", "cron")
	p.fill("Arguments", "", "Sender", planted, "Group", planted)
	p.choose("Channel", "telegram")
	p.press("Simulate")
	p.sees(".trace li.deny", "Group and sender")

	p.press("Editor")
	p.fill("Commands that run without asking", "echo, ls", "Tools that nobody may use", "read")
	p.press("Check the change")
	p.sees("section", "This cannot be saved", planted)
	p.fill("Tools that nobody may use", "exec， browser")
	p.press("Simulator")
	p.sees("main", "Nothing is run")
	p.press("Editor")
	p.press("Check the change")
	p.sees("section", "Before you save", `+tools.deny: ["exec", "browser"]`)
	p.sees("section tr", "echo hello", "Allowed", "Denied")
	if strings.Contains(g.Read("crewgate.yaml"), "browser") {
		t.Error("a check saved the change")
	}
	p.press("Save")
	p.sees(".toast", "Saved")
	wantIn(t, g.Read("crewgate.yaml"), "# Mine.", "browser")

	p.press("Edit as JSON")
	if text := must(p.field("The whole configuration").InputValue()); strings.Contains(text, rig.OwnerKey) || !strings.Contains(text, `"browser"`) {
		t.Errorf("the editor shows:\n%s", text)
	}
	p.fill("The whole configuration", `{"tools": {"profile": 7`)
	p.press("Check the change")
	p.sees("section", "This cannot be saved")
	p.press("Simulator")
	p.sees("main", "Nothing is run")
	p.press("Editor")
	p.holds("The whole configuration", `{"tools": {"profile": 7`)

	p.press("Who can use what")
	p.check(p.await("tr:has(th:text-is('exec')) a").Click())
	p.sees(".trace li.deny", "Whole gateway", "crewgate.yaml:")
}

func TestAnAgentIsRecruitedAndShapedInTheConsole(t *testing.T) {
	t.Parallel()
	g := scriptedGateway(t, "", nil)
	p := openConsole(t, g)
	p.press("Team")
	p.press("Set up the team")
	p.sees(".cards", "hrbp", "it-engineer")
	p.press("Recruit")
	p.check(p.await("article:has(small:text-is('developer')) button").Click())
	p.fill("Name", planted, "ID", "not an id", "Brief", "We sell tea. "+planted)
	p.press("Recruit")
	p.sees("dialog [role=alert]", "not an id")
	p.fill("ID", "dev")
	p.press("Recruit")
	p.sees("h1", "dev")

	p.fill("Role", "not saved yet", "Bot", "slack:eng")
	p.press("Bind")
	p.sees("section code", "slack:eng")
	p.holds("Role", "not saved yet")
	p.choose("File", "SOUL.md")
	p.fill("Text", "Mine.")
	p.press("Back to the team")
	p.await(".cards")
	g.Write("workspace-dev/SOUL.md", "The agent's.\n")
	p.visit("team/agents/dev")
	p.holds("Text", "Mine.")
	p.press("Save the file")
	p.sees("[role=alert]", "SOUL.md")
	p.press("Start over")
	p.holds("Text", "The agent's.\n")
	p.fill("Text", "Always mention oolong. "+planted)
	p.press("Save the file")
	rig.Eventually(t, "the file is saved", func() bool { return strings.Contains(g.Read("workspace-dev/SOUL.md"), "oolong") })
	p.press("Open the chat")
	p.sees(".empty", "Talk to "+planted)
	p.say("hello")
	p.sees(".prose", "ok")
	wantIn(t, g.Model.Requests()[0].System, "We sell tea.", "Always mention oolong.")

	p.visit("team")
	p.sees(".cards", planted, "slack:eng")
	p.visit("team/agents/dev")
	p.press("Remove")
	p.sees("dialog", "archived")
	p.press("Remove")
	p.press("Restore")
	p.sees(".cards", planted)
}

func TestTheAuditPageFiltersVerifiesAndExports(t *testing.T) {
	t.Parallel()
	g := scriptedGateway(t, "tools: {deny: [write]}\n", rig.Steps(rig.Calls(shell("=1+1"), rig.Tool("write", "path", "a", "content", "b")), says("done")))
	g.Owner().Ask("main", "go")
	p := openConsole(t, g)
	p.press("Audit")
	p.sees("tr", "=1+1")
	p.press("Verify the chain")
	p.sees("[role=status]", "The chain verifies")
	exported := must(os.ReadFile(must(must(p.ExpectDownload(func() error { p.press("Export CSV"); return nil })).Path())))
	wantIn(t, string(exported), ",'=1+1,")

	p.check(p.await("summary").Click())
	p.choose("Outcome", "deny")
	p.fill("From", "2020-01-01")
	p.press("Filter")
	p.gone("tr:has-text('=1+1')")
	p.sees("tr", "write")
}

func TestTheSystemPageIsWorkedByKeyboard(t *testing.T) {
	t.Parallel()
	g := scriptedGateway(t, "", nil)
	g.Run("cron", "add", "--name", "Weekly", "--cron", "0 9 * * 1", "--message", "Sum up the week.")
	p := openConsole(t, g)
	p.press("System")
	p.check(p.await("button:text-is('Pause')").Press("Enter"))
	p.sees("button:focus", "Resume")
	p.check(p.Keyboard().Press("Enter"))
	p.sees("button:focus", "Pause")
	p.press("Remove")
	p.await("dialog")
	p.press("Remove")
	p.sees("main", "Nothing is scheduled")
	p.press("Settings")
	p.press("Sign out")
	p.sees("h1", "Sign in")
}

func TestAUserOfTheConsoleSeesOnlyTheirOwn(t *testing.T) {
	t.Parallel()
	const key = "key-of-ann-0123456789abcdef"
	g := scriptedGateway(t, "security: {apiKeys: [{key: "+key+", user: ann}]}\n", nil)
	g.Owner().Ask("secret-plans", "the owner's words")
	p := newTab(t, startChromium(t), g)
	p.tolerate("status of 401")
	p.visit("")
	p.fill("Your key", "wrong")
	p.press("Sign in")
	p.await("[role=alert]")
	p.fill("Your key", key)
	p.press("Sign in")
	p.say("from Ann")
	p.sees(".prose", "ok")
	p.sees(".sessions", "Main chat")
	p.visit("policy/editor")
	rig.Eventually(t, "a page that is closed leads back to the chat", func() bool { return strings.HasSuffix(p.URL(), ":main") })
	p.visit("chat/agent:main:secret-plans")
	p.sees(".empty", "Talk to")
	shown := must(p.Locator("body").InnerText())
	if strings.Contains(shown, "owner's words") || strings.Contains(shown, "Audit") {
		t.Errorf("Ann sees:\n%s", shown)
	}
	if held := must(p.Evaluate("JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])")).(string); strings.Contains(held, key) || strings.Contains(held, "crewgate") {
		t.Errorf("a script can read %s", held)
	}

	g.Write("crewgate.yaml", "$include: rig.yaml\n")
	p.sees("[role=alert]", "signed out")
}

func TestAPageThatIsBeingLeftDoesNotTakeTheAddressBack(t *testing.T) {
	t.Parallel()
	p := openConsole(t, scriptedGateway(t, asksAboutCommands, rig.Steps(says("done"))))
	// The address changes a moment before the page is told. pushState never tells it, so the moment lasts.
	const leave = `() => history.pushState(null, "", "#/audit")`
	addressHas := func(want string) {
		t.Helper()
		if got := must(p.Evaluate("location.hash")).(string); !strings.Contains(got, want) {
			t.Errorf("the address is %s, want %s in it", got, want)
		}
	}
	p.sees("h1", "Main chat")
	addressHas("#/chat/agent:main:main")

	p.press("Policy")
	p.fill("Arguments", "ls")
	p.press("Simulate")
	p.await(".verdict")
	addressHas("args=ls")
	must(p.Evaluate(leave))
	p.fill("Arguments", "git push")
	p.press("Simulate")
	p.sees(".verdict", "Asks first")
	addressHas("#/audit")

	must(p.Evaluate(`addEventListener("hashchange", ` + leave + `)`))
	p.press("Chat")
	p.sees("h1", "Main chat")
	addressHas("#/audit")
}
