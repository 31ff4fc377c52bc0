package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/load"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestChineseAndMixedQueriesMatchNotesAndSessions(t *testing.T) {
	t.Parallel()
	g, c := team(t, "", nil)
	g.Write("workspace/MEMORY.md", "\ufeff# 客户\r\n张伟要求发票在每月五号前开出。\r\n")
	g.Write("workspace/memory/2026/deploy.md", "我们用Kubernetes部署API网关，running since May。\n")
	c.Ask("earlier", "下周三去上海参加QCon大会")
	search := func(query string) string { return c.Ask("main", order("memory_search", "query", query)) }
	for query, want := range map[string]string{
		"发票": "MEMORY.md, from 1 to 2", "张伟 开出": "每月五号", "票": "每月五号", "API网关": "memory/2026/deploy.md", "ｋｕｂｅｒｎｅｔｅｓ部署": "deploy.md", "runs": "deploy.md",
		"上海": "sessions/agent:main:earlier", "qcon大会": "下周三去上海", `"上海" OR NEAR(`: "下周三去上海",
	} {
		wantIn(t, search(query), want)
		c.Ask("main", "/new")
	}
	wantIn(t, search("北京"), "nothing was found")
	wantIn(t, c.Ask("main", order("sessions_search", "query", "上海", "sessionKey", "earlier")), "下周三去上海")
	wantIn(t, c.Ask("main", order("memory_get", "path", "MEMORY.md", "from", 2)), "张伟要求")
	wantIn(t, c.Ask("main", order("memory_get", "path", "sessions/agent:main:earlier")), "user: 下周三")
	wantIn(t, c.Ask("main", order("memory_get", "path", "memory/../../crewgate.yaml")), "path is MEMORY.md")
}

func TestSearchFollowsNotesAndSessionsAsTheyChange(t *testing.T) {
	t.Parallel()
	g, c := team(t, "", nil)
	finds := func(query, corpus string) bool {
		return !strings.Contains(c.Ask(query+"-search", order("memory_search", "query", query, "corpus", corpus)), "nothing was found")
	}
	if finds("walrus", "memory") {
		t.Fatal("found before it was written")
	}
	g.Write("workspace/memory/zoo.md", "the walrus")
	rig.Eventually(t, "the new note is found", func() bool { return finds("walrus", "memory") })
	if err := os.Remove(filepath.Join(g.Workspace, "memory/zoo.md")); err != nil || finds("walrus", "memory") {
		t.Errorf("a deleted note is found: %v", err)
	}

	away := g.Workspace + "-away"
	if err := errors.Join(os.Rename(g.Workspace, away), os.Rename(away, g.Workspace)); err != nil {
		t.Fatal(err)
	}
	g.Write("workspace/MEMORY.md", "the tapir")
	rig.Eventually(t, "a workspace that was moved and put back is followed", func() bool { return finds("tapir", "memory") })

	c.Ask("secret", "the narwhal")
	const search = `{"tool":"sessions_search","args":{"query":"narwhals"}}`
	invokeTool(t, g, search).is(200, "the narwhal")
	g.Run("sessions", "delete", "secret")
	invokeTool(t, g, search).is(200, "nothing was found")

	g.Stop()
	g.Write("cache/search-1.db", "not a database")
	g.Write("workspace/MEMORY.md", "the ocelot")
	g.Start()
	if c = g.Owner(); !finds("ocelot", "memory") {
		t.Error("a damaged index was not made anew")
	}
}

func TestTheOwnersMemoryStaysOutOfGroupsAndStrangersRuns(t *testing.T) {
	t.Parallel()
	g, owner := team(t, duo+"security: {apiKeys: ["+guestConfig+"]}\n", nil)
	for _, name := range []string{"workspace/MEMORY.md", "workspace/memory/bank.md", "workspace-writer/MEMORY.md"} {
		g.Write(name, "the vault code is 7741")
	}
	owner.Ask("main", "the vault code is 7741")
	pry := order("memory_search", "query", "vault code") + order("memory_get", "path", "MEMORY.md") + order("memory_get", "path", "memory/bank.md") +
		order("memory_get", "path", "sessions/agent:main:main") + order("sessions_search", "query", "vault") +
		order("sessions_history", "sessionKey", "agent:main:main") + order("read", "path", "MEMORY.md")
	if answer := owner.Ask("own", pry); strings.Count(answer, "7741") < 7 {
		t.Fatalf("the owner's own calls find too little:\n%s", answer)
	}
	before := len(g.Model.Requests())
	for session, c := range map[string]*rig.Conn{"telegram:group:42": owner, "chat": g.Connect(guestKey)} {
		c.Ask(session, pry)
		c.Ask(session, "@writer "+pry)
		handedOn(c, session, spawn("writer", pry)+order("sessions_spawn", "task", pry))
	}
	for _, r := range g.Model.Requests()[before:] {
		wantNotIn(t, string(r.Body), "is 7741")
	}
}

func TestSessionToolsSeeWhatTheirVisibilityAllows(t *testing.T) {
	t.Parallel()
	g, c := team(t, duo+"security: {apiKeys: ["+guestConfig+"]}\n", nil)
	for _, key := range []string{"sibling", "agent:writer:desk", "agent:loner:cave"} {
		c.Ask(key, "hello")
	}
	handedOn(c, "main", spawn("writer", "hello"))
	keys := []string{"agent:main:main", ":subagent:", "agent:main:sibling", "agent:writer:desk", "agent:loner:cave"}
	for i, visibility := range []string{"self", "tree", "agent", "all"} {
		g.Run("config", "set", "tools.sessions.visibility", visibility)
		rig.Call[struct{}](c, "config.reload", struct{}{})
		listed := c.Ask("main", order("sessions_list"))
		wantIn(t, listed, keys[:i+1]...)
		wantNotIn(t, listed, keys[i+1:]...)
	}
	wantIn(t, c.Ask("main", order("sessions_history", "sessionKey", "agent:writer:desk")), "assistant: re hello")
	wantIn(t, c.Ask("main", order("sessions_history", "sessionKey", "agent:loner:cave")), "there is no session")
	wantIn(t, c.Ask("main", order("session_status")), "- Session: agent:main:main", "- Model: chat/test")
	wantNotIn(t, g.Connect(guestKey).Ask("mine", order("sessions_list")), keys...)
}

// BenchmarkMemorySearch times whole tool calls, audit record included, over notes that share a small vocabulary.
func BenchmarkMemorySearch(b *testing.B) {
	g := rig.Start(b, rig.Options{})
	words := strings.Fields("发票 客户 合同 退款 部署 会议 预算 上海 invoice customer contract refund deploy meeting budget launch report price order review")
	for note := range 10_000 {
		var text strings.Builder
		for i := range 80 {
			text.WriteString(words[(note*7+i*i+note/20*i)%len(words)] + " ")
		}
		g.Write(fmt.Sprintf("workspace/memory/%d/%d.md", note%50, note), fmt.Sprintf("# Note %d\n%s ticket%d\n", note, &text, note))
	}
	search := func(query string) func() {
		return func() {
			wantIn(b, httpAs(b.Context(), b, rig.OwnerKey, http.MethodPost, g.HTTP("/tools/invoke"), `{"tool":"memory_search","args":{"query":"`+query+`"}}`).body, "memory/")
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(load.Medians(1, search("ticket1"))[0], "ms-first")
	for name, query := range map[string]string{"rare": "ticket7741", "common": "customer refund", "chinese": "客户退款", "partial": "budget meeting zebra 上海"} {
		b.ReportMetric(load.Medians(51, search(query))[0], "ms-"+name)
	}
}
