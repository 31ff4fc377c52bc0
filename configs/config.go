// Package configs is Crewgate's typed configuration: loading, validation, live
// reload and edits. Key names follow OpenClaw's, so that its files load.
package configs

import "crypto/sha256"

// Config is one validated, complete configuration: defaults are filled in, old
// spellings are renamed and paths are absolute. It never changes once loaded.
type Config struct {
	Gateway       Gateway            `json:"gateway"`
	Models        Models             `json:"models"`
	Agents        Agents             `json:"agents"`
	Bindings      []Binding          `json:"bindings" config:"needed"`
	Session       Session            `json:"session"`
	Tools         Tools              `json:"tools" config:"strict,needed"`
	Skills        Skills             `json:"skills"`
	Browser       Browser            `json:"browser"`
	Messages      Messages           `json:"messages"`
	Security      Security           `json:"security" config:"strict"`
	Logging       Logging            `json:"logging"`
	Channels      map[string]Channel `json:"channels"`
	MCP           MCP                `json:"mcp"`
	Cron          Cron               `json:"cron"`
	Hooks         Hooks              `json:"hooks"`
	Plugins       Plugins            `json:"plugins"`
	Workers       map[string]Worker  `json:"workers" config:"strict"`
	Update        Update             `json:"update"`
	Storage       Storage            `json:"storage"`
	Diagnostics   Diagnostics        `json:"diagnostics"`
	Commands      Commands           `json:"commands"`
	ExecApprovals ExecApprovals      `json:"execApprovals" config:"derived"`

	// Home is the state folder.
	Home string `json:"-"`
	// Path is the config file, which need not exist.
	Path string `json:"-"`
	// Replica is that of the Options.
	Replica string `json:"-"`

	sources  map[string]string
	secrets  []string
	environ  []string
	files    []string
	patterns []Pattern
	accounts []ChannelAccount
	keys     map[[sha256.Size]byte]APIKey
}

// Gateway says where the gateway listens and who may connect.
type Gateway struct {
	// Port defaults to 18789. Zero picks a free one.
	Port int `json:"port" max:"65535"`
	// Bind is loopback (default), lan or custom.
	Bind           string `json:"bind" enum:"loopback lan custom"`
	CustomBindHost string `json:"customBindHost"`
	// AllowedHosts are Host header names served besides localhost and IP addresses.
	AllowedHosts []string `json:"allowedHosts"`
	// TrustedProxies are the addresses or CIDR ranges whose X-Forwarded-For is believed.
	TrustedProxies []string  `json:"trustedProxies"`
	Auth           Auth      `json:"auth" config:"strict,needed"`
	ControlUI      ControlUI `json:"controlUi"`
	HTTP           HTTP      `json:"http"`
	Tools          HTTPTools `json:"tools" config:"strict,needed"`
}

// Auth holds the owner's credentials.
type Auth struct {
	// Mode is token, password or none. The default is token, or password when that
	// is the only credential. None needs a loopback bind.
	Mode      string    `json:"mode" enum:"token password none"`
	Token     string    `json:"token" config:"secret"`
	Password  string    `json:"password" config:"secret"`
	RateLimit RateLimit `json:"rateLimit"`
}

// RateLimit slows down an address that keeps failing to sign in.
type RateLimit struct {
	MaxAttempts    int  `json:"maxAttempts" min:"1"` // default 10
	WindowMs       int  `json:"windowMs" min:"1"`    // default 60000
	LockoutMs      int  `json:"lockoutMs" min:"1"`   // default 300000
	ExemptLoopback bool `json:"exemptLoopback"`      // default false
}

// ControlUI holds the settings for browsers.
type ControlUI struct {
	// Enabled serves the web console. The default is on.
	Enabled bool `json:"enabled"`
	// AllowedOrigins are the origins admitted besides the gateway's own.
	AllowedOrigins []string `json:"allowedOrigins"`
}

// HTTP holds the settings of the plain HTTP routes.
type HTTP struct {
	Endpoints Endpoints `json:"endpoints"`
}

// Endpoints switches single routes.
type Endpoints struct {
	ChatCompletions Switch `json:"chatCompletions"` // default on
}

// Switch turns a feature on or off.
type Switch struct {
	Enabled bool `json:"enabled"`
}

// Messages says what happens to incoming messages.
type Messages struct {
	Queue Queue `json:"queue"`
}

// Queue governs messages that arrive during a run.
type Queue struct {
	// Mode is steer (default), followup, collect or interrupt.
	Mode string `json:"mode" enum:"steer followup collect interrupt"`
	// Cap is how many may wait in one session. The default is 20.
	Cap int `json:"cap" min:"1"`
}

// Logging governs the gateway's log.
type Logging struct {
	// Level is debug, info (default), warn or error.
	Level string `json:"level" enum:"debug info warn error"`
}
