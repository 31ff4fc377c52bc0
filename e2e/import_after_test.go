package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
)

func TestImportAfterInitBringsMemoryAndBindingsAlong(t *testing.T) {
	t.Parallel()
	o := newOldHome(t, "DOCKER_HOST=unix://"+filepath.Join(t.TempDir(), "none"))
	o.configure(fakemodel.Chat, `agents: {list: [{id: "main"}, {id: "public"}]}, bindings: [
		{agentId: "public", match: {channel: "telegram"}}, {agentId: "public", match: {channel: "feishu", accountId: "main-bot"}}]`)
	for _, name := range []string{"MEMORY.md", "SOUL.md", "AGENTS.md", "TOOLS.md"} {
		o.write("workspace/"+name, "their "+name)
	}
	o.g.Run("init", "--no-prompt", "--skip-image")
	o.check(os.WriteFile(filepath.Join(o.g.Home, "workspace/TOOLS.md"), []byte("written here"), 0o600))

	for range 2 {
		r := o.run()
		r.want(t, "bindings[0].agentId", "mapped", "bindings[1].agentId", "ignored the same chats")
		wantOnly(t, r.text, "!hrbp")
		wantOnly(t, o.g.Run("config", "get", "bindings"), "telegram", "hrbp-bot")
	}
	for _, name := range []string{"MEMORY.md", "SOUL.md", "AGENTS.md"} {
		wantOnly(t, o.g.Read("workspace/"+name), "their "+name)
	}
	wantOnly(t, o.g.Read("workspace/TOOLS.md"), "written here")

	o.check(os.Remove(filepath.Join(o.g.Home, "workspace/TOOLS.md")))
	o.run()
	wantOnly(t, o.g.Read("workspace/TOOLS.md"), "their TOOLS.md")
}

func TestAnImportedWorkspaceFollowsItsStateFolder(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, `agents: {defaults: {workspace: "~/.openclaw/workspace"}}`)
	o.write("workspace/MEMORY.md", "pelicans")
	o.run()

	moved := filepath.Join(t.TempDir(), "crewgate.yaml")
	o.check(os.WriteFile(moved, []byte(o.g.Read("crewgate.yaml")), 0o600))
	wantOnly(t, o.g.Run("config", "get", "agents.defaults.workspace"), filepath.Join(o.g.Home, "workspace"))
	wantOnly(t, o.g.Run("config", "get", "agents.defaults.workspace", "--config", moved), filepath.Join(filepath.Dir(moved), "workspace"))
}

func TestAConversationThatRetentionWouldRemoveCanBeImportedLater(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, "")
	o.write("agents/main/sessions/old.jsonl", `{"type":"message","id":"a","message":{"role":"user","content":"pelicans"}}`)
	o.write("agents/main/sessions/sessions.json", fmt.Sprintf(`{"agent:main:old": {"sessionId": "old", "updatedAt": %d},
		"agent:main:pinned": {"sessionId": "old", "updatedAt": %[1]d, "pinnedAt": %[1]d}}`, time.Now().AddDate(-2, 0, 0).UnixMilli()))
	o.run().want(t, "agent:main:old", "ignored storage.retentionDays", "agent:main:pinned", "imported")

	o.g.Run("config", "set", "storage.retentionDays", "0")
	o.run().want(t, "agent:main:old", "imported")
	o.g.Start()
	wantOnly(t, o.g.Run("sessions", "show", "agent:main:old"), "pelicans")
}
