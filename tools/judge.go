package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/plan"
	"github.com/crewgate/crewgate/sandbox"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools/internal/inventory"
	"github.com/crewgate/crewgate/tools/internal/mcp"
	"github.com/crewgate/crewgate/tools/internal/output"
)

// Judge decides on calls and runs none. The Door holds one, so a simulation goes
// through the very code that a live call does.
type Judge struct {
	tools  []tool
	host   sandbox.Runner
	places places
	kept   *output.Store
	// catalog knows the MCP tools, and finders stand in for too many of them.
	catalog *mcp.Catalog
	finders func() []tool
	// inventories holds what images and nodes offer.
	inventories *inventory.Cache
	scopes      atomic.Pointer[scopes]
	path        pathSearch
}

// NewJudge returns the judge of a state folder. It starts and changes nothing.
func NewJudge(home string, others ...Tool) *Judge {
	return newJudge(home, sandbox.NewOnlooker(home), others)
}

func newJudge(home string, host sandbox.Runner, others []Tool) *Judge {
	j := &Judge{
		tools: append([]tool{readTool(), lsTool(), writeTool(), editTool(), patchTool(), execTool(), processTool(), nodesTool(), workerTool()}, webTools()...),
		host:  host, kept: output.NewStore(filepath.Join(home, "outputs")),
	}
	j.catalog, j.finders = mcp.NewCatalog(home), sync.OnceValue(j.newFinders)
	j.inventories = inventory.New(filepath.Join(home, "cache", "inventories"))
	for _, other := range others {
		j.tools = append(j.tools, other.tool)
	}
	return j
}

// Names returns the names of all the tools, whatever a policy makes of them.
func (j *Judge) Names() []string {
	names := make([]string, len(j.tools))
	for i, t := range j.tools {
		names[i] = t.Name
	}
	return names
}

// Idle says why a pattern matches none of the tools, and whether it does name one
// that another gateway may have. It returns "" for a pattern that matches.
func (j *Judge) Idle(pattern string) (why string, elsewhere bool) {
	if slices.ContainsFunc(j.tools, func(t tool) bool { return security.Covers(pattern, t.Name, t.actions...) }) {
		return "", false
	}
	name, _, _ := strings.Cut(pattern, ".")
	if t, ok := j.find(name); ok {
		return fmt.Sprintf("%.64q matches no action; %s has %s", pattern, t.Name, cmp.Or(strings.Join(t.actions, ", "), "none")), false
	}
	if security.Known(strings.ToLower(pattern)) {
		return fmt.Sprintf("%.64q matches no tool that this gateway has", pattern), true
	}
	return fmt.Sprintf("%.64q matches no tool; the tools are %s", pattern, strings.Join(j.Names(), ", ")), false
}

// Specs describes the tools that are in the scope of any of the callers, always in the same order.
func (j *Judge) Specs(cfg *configs.Config, callers ...security.Context) []Spec {
	var shown [][]bool
	for _, c := range callers {
		shown = append(shown, j.shownTo(cfg, c))
	}
	specs := make([]Spec, 0, len(j.tools))
	for i, t := range j.tools {
		if slices.ContainsFunc(shown, func(tools []bool) bool { return tools[i] }) && t.unusable(cfg) == nil {
			if t.addendum != nil {
				t.Description += t.addendum(cfg)
			}
			specs = append(specs, t.Spec)
		}
	}
	return append(specs, j.mcpSpecs(cfg, callers)...)
}

// Repeatable reports whether the tool changes nothing, and so may run again
// after a crash, or beside other calls.
func (j *Judge) Repeatable(name string) bool {
	t, ok := j.find(name)
	return ok && (t.kind == Reads || t.kind == Fetches)
}

func (j *Judge) find(name string) (tool, bool) {
	name = security.ToolName(name)
	i := slices.IndexFunc(j.tools, func(t tool) bool { return t.Name == name })
	if i < 0 {
		return tool{}, false
	}
	return j.tools[i], true
}

// Case is a call to be judged, and not run. It is stored in the audit trail.
type Case struct {
	Caller Caller `json:"caller"`
	Tool   string `json:"tool"`
	// Args is the argument text. If it is empty, the tool is judged at large.
	Args     string             `json:"args"`
	Grants   []security.Permit  `json:"grants,omitempty"`
	Exposure *security.Exposure `json:"exposure,omitempty"`
	// Hooks holds what plugins said of the call.
	Hooks []security.HookAnswer `json:"hooks,omitempty"`
	// Plan is what a command came to in its sandbox or on its node, if the gate needed to know.
	Plan *plan.Plan `json:"plan,omitempty"`
	// Scanned is what the scanner made of it there, if it runs any file.
	Scanned *security.Scanned `json:"scanned,omitempty"`
	// Change is what the call came to with the config as it was then.
	Change *security.ConfigChange `json:"change,omitempty"`
	// Prompt, Foreign and Opinion are as in security.Request.
	Prompt  string            `json:"prompt,omitempty"`
	Foreign *security.Foreign `json:"foreign,omitempty"`
	Opinion *security.Opinion `json:"opinion,omitempty"`
}

// Verdict is the policy's decision on a call.
type Verdict struct {
	security.Decision
	// Flaw says why the call cannot run whatever the decision: the tool is not
	// there, or its arguments are wrong.
	Flaw string `json:"flaw,omitempty"`
	// Guessed says that a command was planned on this machine, in place of its own.
	Guessed bool `json:"guessed,omitempty"`
}

// Explain judges a case as the Door would.
func (j *Judge) Explain(ctx context.Context, cfg *configs.Config, c Case) Verdict {
	if c.Foreign != nil {
		return Verdict{Decision: security.Decide(cfg, c.foreignRequest(ctx, cfg))}
	}
	inv := j.invoke(cfg, Call{Caller: c.Caller, Name: c.Tool, Args: c.Args, Prompt: c.Prompt})
	inv.planned, inv.scanned = c.Plan, c.Scanned
	req, flaw := j.examine(ctx, inv)
	if _, known := j.lookup(cfg, c.Tool); known && c.Args == "" {
		req.AnyAction, flaw = true, inv.tool.unusable(cfg)
	}
	req.Grants, req.Exposure, req.Opinion, req.Hooks = c.Grants, c.Exposure, c.Opinion, c.Hooks
	req.Change = cmp.Or(c.Change, req.Change)
	v := Verdict{Decision: security.Decide(cfg, req), Guessed: inv.guessed}
	if flaw != nil {
		v.Flaw = flaw.Error()
	}
	return v
}

func (j *Judge) invoke(cfg *configs.Config, call Call) *invocation {
	return &invocation{
		Call: unwrap(cfg, call), cfg: cfg, host: j.host, places: j.places, keptDir: j.kept.Dir(call.Caller.SessionID),
		limit:   min(max(cmp.Or(call.MaxOutput, defaultOutput), minOutput), maxOutput),
		secrets: output.NewSecrets(cfg.Secrets()),
	}
}

// examine finds out what a call would do. A call that has a flaw still yields as
// much of a request as can be had.
func (j *Judge) examine(ctx context.Context, inv *invocation) (req security.Request, flaw error) {
	var known bool
	inv.locate(security.Wish{})
	if inv.tool, known = j.called(inv); !known {
		flaw = j.unknown(inv)
	} else if flaw = inv.tool.unusable(inv.cfg); flaw == nil {
		if inv.work, flaw = inv.tool.prepare(ctx, inv); flaw != nil {
			flaw = fmt.Errorf("invalid arguments for %s: %w", inv.tool.Name, flaw)
		}
	}
	if flaw != nil {
		inv.intent = roughIntent(inv)
	}
	name, action, _ := strings.Cut(inv.Name, ".")
	req = security.Request{Context: inv.Caller.Context, Args: inv.Args, Prompt: inv.Prompt, Tool: name, Action: cmp.Or(inv.intent.action, action), URL: inv.intent.url, Input: inv.intent.input}
	req.AnyAction, req.Wish = flaw != nil && req.Action == "", inv.site.wish
	req.MCP = j.mcpFacts(inv.cfg, name)
	if inv.intent.amend != nil {
		inv.intent.amend(&req)
	}
	for _, check := range inv.intent.paths {
		path := security.Path{Name: check.Path, Write: check.Write || check.Remove}
		if err := inv.check(ctx, check); err != nil {
			path.Refusal = err.Error()
		}
		req.Paths = append(req.Paths, path)
	}
	if c := inv.intent.command; c != nil {
		req.Command = &c.Command
		if err := c.makePlan(ctx, inv, req); err != nil && inv.site.Host == security.OnGateway {
			req.Paths = append(req.Paths, security.Path{Name: c.start.Dir, Refusal: err.Error()})
		} else if err != nil {
			flaw = err
		} else {
			c.scan(ctx, inv, req)
		}
	}
	if usesPlace := inv.intent.command != nil || len(req.Paths) > 0 && !inv.intent.kept; usesPlace && inv.place == nil && !errors.Is(inv.site.unreachable, errSimulated) {
		flaw = inv.site.unreachable
	}
	return req, flaw
}

func (j *Judge) unknown(inv *invocation) error {
	var names []string
	for _, spec := range j.Specs(inv.cfg, inv.Caller.Context) {
		names = append(names, spec.Name)
	}
	return fmt.Errorf("there is no tool named %q; the tools are: %s", output.Head(inv.Name, 64), cmp.Or(strings.Join(names, ", "), "none"))
}

// roughIntent reads what it can of arguments that no tool accepted.
func roughIntent(inv *invocation) intent {
	var args struct{ Action, Path string }
	if len(inv.Args) > defaultOutput || json.Unmarshal([]byte(inv.Args), &args) != nil {
		return intent{}
	}
	rough := intent{action: args.Action, subject: args.Path}
	if args.Path != "" && (inv.tool.Name == "write" || inv.tool.Name == "edit") {
		rough.paths = []sandbox.CheckRequest{{Scope: inv.scopeOf(args.Path), Path: args.Path, Write: true}}
	}
	return rough
}
