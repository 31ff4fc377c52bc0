package configs

// The roles that a key can have.
const (
	RoleOwner = "owner"
	RoleUser  = "user"
	// RoleMetrics reads /metrics, and stands for no person.
	RoleMetrics = "metrics"
)

// Security holds the settings that OpenClaw lacks.
type Security struct {
	// APIKeys are the keys of the file, then those of the numbered variables.
	APIKeys []APIKey `json:"apiKeys"`
	// APIKeyHeader names the header that carries a key. The default is X-API-Key.
	APIKeyHeader string `json:"apiKeyHeader"`
	// EnvBlocklist names more variables to keep from commands. A trailing _ makes a prefix.
	EnvBlocklist []string `json:"envBlocklist" config:"needed"`
	Budgets      Budgets  `json:"budgets" config:"needed"`
	// PermissionMode is read-only, workspace (default), auto-edit or bypass.
	PermissionMode string `json:"permissionMode" enum:"read-only workspace auto-edit bypass" config:"needed"`
	// ToolAccess is all (default) or safe_only.
	ToolAccess string `json:"toolAccess" enum:"all safe_only" config:"needed"`
	// OwnerOnlyTools are denied to everyone else, and DirectOnlyTools in group chats.
	OwnerOnlyTools  []string     `json:"ownerOnlyTools" config:"needed"`
	DirectOnlyTools []string     `json:"directOnlyTools" config:"needed"`
	Approvals       Approvals    `json:"approvals"`
	PolicyTests     []PolicyTest `json:"policyTests" config:"needed"`
	Network         Network      `json:"network"`
	Audit           Audit        `json:"audit"`
	Scan            Scan         `json:"scan" config:"needed"`
	Risk            Risk         `json:"risk"`
	// Secrets go by the name of the variable that stands for each in the sandbox.
	Secrets map[string]Secret `json:"secrets"`
}

// APIKey admits one user. In a file it may be a bare string.
type APIKey struct {
	Key string `json:"key" config:"secret"`
	// User defaults to api_user, or for an owner to owner. User and Bot are lower case and hold no colon.
	User string `json:"user"`
	// Role defaults to RoleUser.
	Role string `json:"role" enum:"owner user metrics"`
	Bot  string `json:"bot"`
}

// Budgets are hard caps on one calendar day's spending.
type Budgets struct {
	// Daily caps the whole gateway.
	Daily Budget `json:"daily"`
	// PerAgent caps each agent that Agents does not list.
	PerAgent Budget `json:"perAgent"`
	// PerUser caps each user that Users does not list.
	PerUser Budget            `json:"perUser"`
	Agents  map[string]Budget `json:"agents"`
	Users   map[string]Budget `json:"users"`
}

// Budget is a cap in dollars, tokens or both. Nil sets no cap; zero allows nothing.
type Budget struct {
	USD    *float64 `json:"usd"`
	Tokens *int64   `json:"tokens"`
}
