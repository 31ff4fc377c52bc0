package configs

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/decode"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/dotenv"
	"github.com/crewgate/crewgate/configs/internal/environ"
	"github.com/crewgate/crewgate/configs/internal/history"
	"github.com/crewgate/crewgate/configs/internal/openclaw"
	"github.com/crewgate/crewgate/configs/internal/source"
)

// Load reads and validates the config, and writes nothing. The Config is nil if
// any issue is an error.
func Load(opts Options) (*Config, []Issue) {
	at, err := locate(opts)
	if err != nil {
		return nil, []Issue{{Level: LevelError, Message: err.Error()}}
	}
	result := at.load(at.request(nil))
	return result.config, result.issues
}

// loaded is the outcome of reading a config.
type loaded struct {
	config *Config
	issues []Issue
	files  source.Files
	// partial says that some file could not be read or parsed.
	partial bool
	// inputs lists every file that the outcome depends on, present or not.
	inputs []string
	// overrides maps a key to the flag or variable that set it.
	overrides map[string]string
	// draft is what was decoded, errors or not.
	draft *Config
}

// request reads the files on disk, except those in overlay.
func (at location) request(overlay source.Files) source.Request {
	return source.Request{
		Path:        at.path,
		Overlay:     overlay,
		MayBeAbsent: at.opts.Path == "",
		Truncated:   func(file string) bool { return !isBlank(at.history().Latest()[file]) },
	}
}

func (at location) history() history.History { return history.Of(at.home, at.path) }

func isBlank(data []byte) bool {
	text, err := doc.Decode(data)
	return err == nil && strings.TrimSpace(text) == ""
}

// loader holds the state of one load.
type loader struct {
	location
	report  doc.Report
	env     *environ.Resolver
	decoder *decode.Decoder
	root    *doc.Node
	config  *Config
}

func (at location) load(req source.Request) loaded {
	l := &loader{location: at, config: defaults(at)}
	l.env = &environ.Resolver{Environment: environ.New(at.opts.Environ), Folder: filepath.Dir(at.path)}
	l.decoder = decode.New(&l.report, l.env, readElsewhere)
	envFiles := slices.Compact([]string{at.envFile(), filepath.Join(filepath.Dir(at.path), ".env")})
	for _, file := range envFiles {
		l.env.AddFile(file, &l.report)
	}

	document := source.Assemble(req, &l.report)
	l.root = document.Root
	openclaw.Respell(l.root, &l.report)
	l.readEnvSection()
	l.decoder.Into(&l.env.Stores, l.root.Get("secrets"), decode.Place{Path: "secrets", Shape: "secrets"})
	overrides := l.layerOverrides()
	l.addNumberedKeys()
	l.decoder.Into(l.config, l.root, decode.Place{})

	l.finishGateway()
	l.finishProviders()
	l.finishAgents()
	l.finishTeam()
	l.finishSandboxes()
	l.finishSkills()
	l.finishTools()
	approvals := l.readExecApprovals(req)
	l.finishPolicy()
	l.finishSecurity()
	l.finishAutomation()
	l.finishMCP()
	manifests := l.finishPlugins()
	l.finishWorkers()
	l.finishWeb()
	l.finishBrowser()
	l.finishEgress()
	l.finishScan(req, document.Files)
	l.finishRisk()
	l.finishUpdate()
	l.finishStorage()
	l.finishDiagnostics()
	l.config.sources, l.config.secrets, l.config.environ = l.sources(), l.secrets(), l.env.List()

	maps.Copy(document.Files, approvals.Files)
	l.config.files = slices.Compact(slices.Sorted(slices.Values(slices.Concat(document.Wanted, approvals.Wanted, envFiles, l.env.Files, manifests))))

	result := loaded{
		issues:    issuesOf(l.report.Problems, l.config.secrets),
		files:     document.Files,
		partial:   document.Partial,
		inputs:    l.config.files,
		overrides: overrides,
		draft:     l.config,
	}
	if !l.report.Failed() && !req.Recorded && at.opts.Check != nil {
		result.issues = append(result.issues, at.opts.Check(l.config)...)
	}
	if len(errorsIn(result.issues)) == 0 {
		result.config = l.config
	}
	return result
}

// defaults holds the values that a file's own are decoded over. Those that depend
// on other values are filled in by the finish methods.
func defaults(at location) *Config {
	return &Config{
		Home:    at.home,
		Path:    at.path,
		Replica: at.opts.Replica,
		Gateway: Gateway{
			Port:      18789,
			Bind:      "loopback",
			Auth:      Auth{RateLimit: RateLimit{MaxAttempts: 10, WindowMs: 60_000, LockoutMs: 300_000}},
			ControlUI: ControlUI{Enabled: true},
			HTTP:      HTTP{Endpoints{ChatCompletions: Switch{Enabled: true}}},
		},
		Models:  Models{Mode: "merge"},
		Session: Session{DMScope: "per-channel-peer"},
		Agents: Agents{Defaults: AgentDefaults{
			MaxSteps:               200,
			MaxConcurrent:          64,
			BootstrapMaxChars:      20_000,
			BootstrapTotalMaxChars: 60_000,
			Compaction:             Compaction{TimeoutSeconds: 180},
			Subagents:              Subagents{MaxSpawnDepth: 5, MaxConcurrent: 8, MaxChildrenPerAgent: 5},
		}},
		Tools: Tools{
			Exec:          Exec{TimeoutSeconds: 1800, BackgroundMs: 10_000, GrantExpiryDays: 30},
			Sessions:      SessionReach{Visibility: "all"},
			AgentToAgent:  AgentToAgent{Enabled: true},
			LoopDetection: LoopDetection{Enabled: true, CriticalThreshold: 20},
		},
		Security: Security{
			PermissionMode: "workspace", ToolAccess: "all",
			OwnerOnlyTools:  strings.Fields("cron gateway plugins sessions screen terminal portal conversations_* nodes computer mobile_ui openclaw crew_* diagnose worker"),
			DirectOnlyTools: []string{"cron", "gateway", "diagnose"},
			Approvals:       Approvals{TimeoutSeconds: 300},
			Audit:           Audit{RetentionDays: 90},
			Risk:            Risk{Judge: RiskJudge{TimeoutSeconds: 10}, ConfirmSeconds: 600, Listener: RiskListener{Port: 8099}},
		},
		Browser:     Browser{Enabled: true, EvaluateEnabled: true, Headless: true, IdleSeconds: 900},
		Cron:        Cron{Enabled: true, SessionRetention: "24h"},
		Hooks:       Hooks{MaxBodyBytes: 256 << 10, PerMinute: 60},
		Messages:    Messages{Queue{Mode: "steer", Cap: 20}},
		Logging:     Logging{Level: "info"},
		Storage:     Storage{RetentionDays: 365},
		Diagnostics: Diagnostics{Enabled: true, OTel: OTel{ServiceName: "crewgate", Traces: true, SampleRate: 1, FlushIntervalMs: 5000}},
		Skills:      Skills{Limits: SkillLimits{MaxSkillsPromptChars: 8000}},
	}
}

// readElsewhere picks out the keys that have no field in Config: those that the
// loader reads itself, bookkeeping, and those that ask for what Crewgate does anyway.
func readElsewhere(shape string, n *doc.Node) bool {
	switch shape {
	case "env", "secrets", "meta", "wizard", "bindings.*.comment", "agents.entries.*.default",
		"tools.exec.applyPatch", "agents.entries.*.tools.exec.applyPatch":
		return true
	case "execApprovals.socket", "execApprovals.version", "mcpServers", "mcp.servers.*.description":
		return true
	case "execApprovals.defaults.autoAllowSkills", "execApprovals.agents.*.autoAllowSkills":
		on, valid := decode.Bool(n.Text)
		return valid && !on
	case "tools.exec.strictInlineEval", "agents.entries.*.tools.exec.strictInlineEval":
		on, _ := decode.Bool(n.Text)
		return on
	case "gateway.mode":
		return strings.EqualFold(n.Text, "local")
	case "tools.exec.applyPatch.workspaceOnly", "agents.entries.*.tools.exec.applyPatch.workspaceOnly":
		on, _ := decode.Bool(n.Text)
		return on
	}
	if asksForOurSandbox(shape, n) {
		return true
	}
	_, ofEntry, _ := strings.Cut(shape, ".allowlist.*.")
	return slices.Contains(notesOfAllowEntry(), ofEntry)
}

// notesOfAllowEntry returns the keys in which OpenClaw keeps an entry's history.
func notesOfAllowEntry() []string {
	return []string{"id", "source", "commandText", "lastUsedAt", "lastUsedCommand", "lastResolvedPath"}
}

// readEnvSection takes variables from env.vars, and from env itself.
func (l *loader) readEnvSection() {
	section := l.root.Get("env")
	if section == nil || section.Kind != doc.Map {
		l.decoder.Into(&map[string]string{}, section, decode.Place{Path: "env"})
		return
	}
	var nested struct {
		Vars map[string]string `json:"vars" config:"secret"`
	}
	var direct map[string]string
	structured, flat := section.As("env"), section.As("env")
	structured.Items, flat.Items = nil, nil
	for _, member := range section.Items {
		if member.Key == "vars" || slices.Contains(openclaw.Lacking("env"), member.Key) {
			structured.Items = append(structured.Items, member)
		} else {
			flat.Items = append(flat.Items, member)
		}
	}
	l.decoder.Into(&nested, structured, decode.Place{Path: "env", Shape: "env"})
	l.decoder.Into(&direct, flat, decode.Place{Path: "env", Shape: "env"})
	l.addVariables("env.vars", nested.Vars)
	l.addVariables("env", direct)
}

func (l *loader) addVariables(path string, variables map[string]string) {
	for name, value := range variables {
		if dotenv.ValidName(name) && !strings.ContainsRune(value, 0) {
			l.env.Add(name, value)
		} else {
			l.report.Warnf(path, l.node(doc.Join(path, name)), "this variable is ignored; a name holds letters, digits and _, and a value no NUL")
		}
	}
}

// fromHome replaces a leading ~/ in what may also be a bare name, as no shell has done so.
func (l *loader) fromHome(key, path string) string {
	if !strings.HasPrefix(path, "~/") {
		return path
	}
	expanded, err := l.env.ExpandHome(path)
	if err != nil {
		l.errorf(key, "%v", err)
		return path
	}
	return expanded
}

// node returns the node that set a key, or nil.
func (l *loader) node(path string) *doc.Node { return l.decoder.Nodes()[path] }

// nearest returns the node that set a key or, failing that, the closest key above it.
func (l *loader) nearest(path string) *doc.Node {
	for l.node(path) == nil && strings.ContainsAny(path, ".[") {
		path = path[:strings.LastIndexAny(path, ".[")]
	}
	return l.node(path)
}

func (l *loader) errorf(path, format string, args ...any) {
	l.report.Errorf(path, l.nearest(path), format, args...)
}

func (l *loader) warnf(path, format string, args ...any) {
	l.report.Warnf(path, l.nearest(path), format, args...)
}
