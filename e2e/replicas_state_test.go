package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/crewgate/crewgate/internal/testkit/rig"
	"github.com/crewgate/crewgate/tools"
)

// Each of these is about something that a lone gateway could keep in its memory.
func TestReplicasAgree(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"sign-out": aSignOutReachesEveryReplica, "MCP login": replicasShareAnMCPLogin, "MCP restart": anMCPServerRestartsAtEveryReplica,
		"in force": aChangeIsInForceEverywhereOnceItIsAnswered, "reload": aReloadReachesAReplicaThatSawNoChange, "config": aChangeToTheConfigIsRecordedOnce,
		"confirmation": aConfirmationHoldsAtEveryReplica,
	})
}

func aSignOutReachesEveryReplica(t *testing.T) {
	a, b := twoReplicas(t, "", obeys)
	_, setCookie, text := consolePost(t, a, "sign-in", `{"key":"`+rig.OwnerKey+`"}`)
	var pass struct{ Token string }
	noError(t, json.Unmarshal([]byte(text), &pass))
	cookie, _, _ := strings.Cut(setCookie, ";")
	// Behind a proxy, the browser knows both by one address.
	conn, response, err := websocket.DefaultDialer.Dial(b.URL+"/console/ws", http.Header{"Cookie": {cookie}, "Host": {strings.TrimPrefix(a.URL, "ws://")}})
	noError(t, err)
	defer response.Body.Close()
	defer conn.Close()
	noError(t, conn.SetReadDeadline(time.Now().Add(rig.Patience)))
	noError(t, conn.WriteMessage(websocket.TextMessage, fmt.Appendf(nil, `{"type": "req", "id": "1", "method": "connect", "params": {"minProtocol": 4, "maxProtocol": 4,
		"client": {"id": "crewgate-console", "mode": "ui", "version": "test", "platform": "web"}, "auth": {"token": %q}}}`, pass.Token)))
	for frame := []byte{}; !bytes.Contains(frame, []byte("hello-ok")); {
		_, frame, err = conn.ReadMessage()
		noError(t, err)
	}
	consolePost(t, a, "sign-out", "{}", "Cookie", cookie, "X-Console-Token", pass.Token)
	for err == nil {
		_, _, err = conn.ReadMessage()
	}
	wantIn(t, err.Error(), "signed out")
}

func replicasShareAnMCPLogin(t *testing.T) {
	var issuer authority
	address := remotePeer(t, issuer.routes)
	a, b := twoReplicas(t, peerConfig("url: "+address+"/mcp")+allowPeer, obeys)
	logIn(t, a, address)
	clients := []*rig.Conn{a.Owner(), b.Owner()}
	for range 2 {
		for i, c := range clients {
			wantIn(t, c.Ask(fmt.Sprint(i), "peer__header {}"), "sent Bearer [secret]")
		}
		issuer.revoke()
	}
}

func anMCPServerRestartsAtEveryReplica(t *testing.T) {
	settings, log := peer(t, "plain")
	a, b := twoReplicas(t, peerConfig(settings), obeys)
	first := a.Owner()
	rig.Call[struct{}](first, "mcp.servers", tools.MCPQuery{Connect: true})
	rig.Call[struct{}](b.Owner(), "mcp.servers", tools.MCPQuery{Connect: true})
	rig.Call[struct{}](first, "mcp.servers", tools.MCPQuery{Restart: true})
	awaitEvents(t, log, "start", 4)
}

func aReloadReachesAReplicaThatSawNoChange(t *testing.T) {
	const key = "key-of-ann-0123456789abcdef"
	a, b := twoReplicas(t, "security: {apiKeys: [{key: "+key+", user: ann}]}\n", obeys)
	ann := b.Connect(key)
	// Each replica looks at the files once more, soon after its start.
	time.Sleep(time.Second)
	// No watcher hears of a write through a mapping, as none does of a write on another machine.
	file := must(os.OpenFile(filepath.Join(a.Home, "crewgate.yaml"), os.O_RDWR, 0))
	defer file.Close()
	text := must(syscall.Mmap(int(file.Fd()), 0, len(a.Read("crewgate.yaml")), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED))
	copy(text, bytes.Replace(text, []byte("key-of"), []byte("new-of"), 1))
	noError(t, syscall.Munmap(text))
	noError(t, syscall.Kill(a.PID(), syscall.SIGHUP))
	rig.Eventually(t, "the withdrawn key's connection is closed", func() bool { return ann.Try("whoami", struct{}{}, nil) != nil })
}

func aChangeIsInForceEverywhereOnceItIsAnswered(t *testing.T) {
	a, b := twoReplicas(t, "", delegates)
	first, second := a.Owner(), b.Owner()
	for _, id := range []string{"one", "two", "three"} {
		hash := rig.Call[struct{ Hash string }](first, "config.get", struct{}{}).Hash
		rig.Call[struct{}](first, "config.patch", map[string]string{"baseHash": hash, "raw": `{"agents": {"entries": {"main": {}, "` + id + `": {}}}}`})
		second.Ask("agent:"+id+":main", "hello")
	}
}

func aChangeToTheConfigIsRecordedOnce(t *testing.T) {
	a, b := twoReplicas(t, "", obeys)
	db := databaseOf(t, a)
	defer db.Close()
	warning := regexp.MustCompile(`"msg":"config: .*suppressions`)
	changes := []string{"heartbeat: {every: 5h}", "heartbeat: {every: 5h}, maxSteps: 7"}
	for i, change := range changes {
		// With the writers' lock held, both have looked before either writes.
		writing := must(db.Begin())
		must(writing.Exec(`SELECT pg_advisory_xact_lock(1668441441, 0)`))
		a.Write("crewgate.yaml", "$include: rig.yaml\nagents: {defaults: {"+change+"}}\nsecurity: {audit: {suppressions: []}}\n")
		rig.Eventually(t, "both wait to write", func() bool { return countRows(t, a, "pg_locks WHERE NOT granted") == 2 })
		noError(t, writing.Rollback())
		rig.Eventually(t, "it is recorded", func() bool { return countRows(t, a, "audit WHERE kind = 'config'") > i+1 })
		// A replica warns of the unsupported key once it is done. One that is a change behind would record what it has.
		rig.Eventually(t, "both are done", func() bool {
			return len(warning.FindAllString(a.Log(), -1)) > i && len(warning.FindAllString(b.Log(), -1)) > i
		})
	}
	a.Stop()
	b.Stop()
	if records := auditRecords(t, a, "--kind", "config"); len(records) != 1+len(changes) {
		t.Errorf("the first config and %d changes have %d records", len(changes), len(records))
	}
	wantNotIn(t, a.Log()+b.Log(), `"level":"ERROR"`)
}

func aConfirmationHoldsAtEveryReplica(t *testing.T) {
	const call = `{"tool_name":"pay","source":"mcp","params":{"amount":90}}`
	a, b := twoReplicas(t, "", obeys)
	riskOwner(t, b).confirm(riskOwner(t, a).evaluate(call, "confirm").ID, "deny").is(200, `"ok":true`)
	const other = `{"tool_name":"exec","source":"tool","params":{"command":"touch x"}}`
	riskOwner(t, a).confirm(riskOwner(t, a).evaluate(other, "confirm").ID, "allow-always").is(200)
	riskOwner(t, b).evaluate(other, "allow")
}
