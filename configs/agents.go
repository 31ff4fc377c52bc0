package configs

// Agents is the roster.
type Agents struct {
	Defaults AgentDefaults `json:"defaults"`
	// Entries has at least one agent, each with the defaults already applied.
	Entries map[string]Agent `json:"entries"`
	// Default is the id of the agent that gets messages which name none.
	Default string `json:"-"`
}

// AgentDefaults holds what all agents share.
type AgentDefaults struct {
	Workspace string      `json:"workspace" config:"path"`
	Model     ModelChoice `json:"model"`
	// Models maps a provider/model reference to its options.
	Models map[string]ModelOptions `json:"models"`
	// ThinkingDefault is off, minimal, low, medium, high or xhigh. Empty leaves it to the provider.
	ThinkingDefault string `json:"thinkingDefault" enum:"off minimal low medium high xhigh"`
	// TimeoutSeconds is a run's deadline. The default is 3600.
	TimeoutSeconds int `json:"timeoutSeconds" config:"needed"`
	// MaxSteps is how many model calls a run may make. The default is 200.
	MaxSteps int `json:"maxSteps" min:"1" config:"needed"`
	// MaxConcurrent is how many sessions may run at once. The default is 64.
	MaxConcurrent int `json:"maxConcurrent" min:"1"`
	// ContextTokens caps every model's context window. Zero sets no cap.
	ContextTokens int `json:"contextTokens"`
	// UserTimezone is an IANA name, for the time told to the model and the day
	// that budgets count. The default is the machine's, whose name is Local.
	UserTimezone           string     `json:"userTimezone"`
	SkipBootstrap          bool       `json:"skipBootstrap"`
	BootstrapMaxChars      int        `json:"bootstrapMaxChars" min:"1"`      // default 20000
	BootstrapTotalMaxChars int        `json:"bootstrapTotalMaxChars" min:"1"` // default 60000
	Compaction             Compaction `json:"compaction"`
	Subagents              Subagents  `json:"subagents"`
	Heartbeat              *Heartbeat `json:"heartbeat"`
	Sandbox                Sandbox    `json:"sandbox" config:"strict,needed"`
	// Skills, unless it is nil, takes the place of the baseline and the global skills.
	Skills []string `json:"skills" config:"needed"`
}

// Agent is one member of the roster.
type Agent struct {
	ID   string `json:"-"`
	Name string `json:"name"`
	// Description tells those who may hand it work what the agent is for.
	Description string `json:"description"`
	// Template is the one that the agent was recruited from, if it was.
	Template string `json:"template"`
	// External makes the agent face customers: only a binding reaches it, it has no
	// shell, and each customer has a folder of their own.
	External  bool       `json:"external" config:"needed"`
	Subagents Delegation `json:"subagents"`
	// Heartbeat is nil for an agent that has none.
	Heartbeat       *Heartbeat  `json:"heartbeat"`
	Workspace       string      `json:"workspace" config:"path"`
	Model           ModelChoice `json:"model"`
	ThinkingDefault string      `json:"thinkingDefault" enum:"off minimal low medium high xhigh"`
	Identity        Identity    `json:"identity"`
	Sandbox         Sandbox     `json:"sandbox" config:"strict,needed"`
	// Tools is the agent's own layer. It is not merged with the global one.
	Tools Tools `json:"tools" config:"strict,needed"`
	// Skills, unless it is nil, lists the only skills that it has besides its workspace's.
	Skills []string `json:"skills" config:"needed"`
}

// Identity is how an agent presents itself.
type Identity struct {
	Name  string `json:"name"`
	Emoji string `json:"emoji"`
	Theme string `json:"theme"`
}

// ModelChoice names models as provider/model. In a file it may be a bare string.
type ModelChoice struct {
	// Primary is empty when no model is set and no provider key was found.
	Primary   string   `json:"primary"`
	Fallbacks []string `json:"fallbacks"`
}

// ModelOptions are the settings for one model reference.
type ModelOptions struct {
	Alias  string      `json:"alias"`
	Params ModelParams `json:"params"`
}

// ModelParams are sent with each request to the model.
type ModelParams struct {
	Temperature *float64 `json:"temperature" max:"2"`
	MaxTokens   int      `json:"maxTokens"`
	// CacheRetention is none, short (default) or long.
	CacheRetention string `json:"cacheRetention" enum:"none short long"`
}

// Compaction governs how a full context is shortened. Zero values are derived
// from the model's window.
type Compaction struct {
	// Model writes the summary. The default is the session's model.
	Model            string `json:"model"`
	ReserveTokens    int    `json:"reserveTokens"`
	KeepRecentTokens int    `json:"keepRecentTokens"`
	// TimeoutSeconds bounds the summary's model call. The default is 180.
	TimeoutSeconds int `json:"timeoutSeconds" min:"1"`
}
