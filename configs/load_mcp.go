package configs

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/crewgate/crewgate/configs/internal/decode"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/environ"
)

// maxServerName leaves a tool half of the 64 characters that providers allow.
const maxServerName = 30

var (
	unfitInName = regexp.MustCompile(`[^a-z0-9_-]|_{2,}`)
	// plainSetting matches values, such as production, that would blank ordinary text if masked.
	plainSetting = regexp.MustCompile(`^([a-z]{1,12}|[A-Z]{1,12}|[a-z]+/[a-z-]+)$`)
)

// MCPServerName returns a server's name as it begins the names of its tools. It
// never holds or ends in the __ that follows it.
func MCPServerName(written string) string {
	name := strings.Trim(unfitInName.ReplaceAllString(strings.ToLower(strings.TrimSpace(written)), "-"), "_-")
	return strings.TrimRight(name[:min(len(name), maxServerName)], "_-")
}

func (l *loader) finishMCP() {
	section := &l.config.MCP
	section.ToolBudgetBytes = cmp.Or(section.ToolBudgetBytes, 12_000)
	var pasted map[string]MCPServer
	l.decoder.Into(&pasted, l.root.Get("mcpServers"), decode.Place{Path: "mcpServers", Shape: "mcp.servers"})
	own := section.Servers
	section.Servers = map[string]MCPServer{}
	l.addMCPServers("mcp.servers", own)
	l.addMCPServers("mcpServers", pasted)
}

func (l *loader) addMCPServers(path string, servers map[string]MCPServer) {
	for _, written := range slices.Sorted(maps.Keys(servers)) {
		s, name := servers[written], MCPServerName(written)
		s.Key = doc.Join(path, written)
		switch other, taken := l.config.MCP.Servers[name]; {
		case name == "":
			l.errorf(s.Key, "a server's name begins the names of its tools, so it needs ASCII letters or digits")
		case taken:
			l.errorf(s.Key, "its tools would be named like those of %s; rename one of the two", other.Key)
		default:
			s.Command = l.fromHome(s.Key+".command", s.Command)
			l.finishMCPServer(&s)
			l.config.MCP.Servers[name] = s
		}
	}
}

func (l *loader) finishMCPServer(s *MCPServer) {
	s.RequestTimeoutMs, s.ConnectionTimeoutMs = cmp.Or(s.RequestTimeoutMs, 60_000), cmp.Or(s.ConnectionTimeoutMs, 30_000)
	s.Enabled = (s.Enabled || l.node(s.Key+".enabled") == nil) && !s.Disabled
	switch strings.ToLower(s.Status) {
	case "", "enabled", "active":
	case "disabled", "inactive":
		s.Enabled = false
	default:
		s.Enabled = false
		l.warnf(s.Key+".status", "expected enabled or disabled; until then the server is off")
	}
	if s.Unusable = l.decoder.Unset(s.Key); !s.Enabled {
		s.Unusable = "it is turned off"
	}
	if s.Unusable != "" {
		return
	}
	l.finishMCPTransport(s)
	l.checkVariables(s.Key+".env", s.Env)
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			l.errorf(s.Key+".headers", "a header's name holds no space or colon, and its value no line break")
		}
	}
}

func (l *loader) checkVariables(key string, env map[string]string) {
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			l.errorf(key, "a variable's name holds no =, and its value no NUL")
		}
	}
}

func (l *loader) finishMCPTransport(s *MCPServer) {
	switch kind := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(cmp.Or(s.Transport, s.Type))); {
	case (s.Command == "") == (s.URL == ""):
		l.errorf(s.Key, "a server needs either a command or a url")
	case s.Command != "" && (kind == "" || kind == "stdio"):
		if s.Transport = MCPStdio; len(s.Headers) > 0 || s.Auth != "" {
			l.warnf(s.Key, "headers and auth have no effect on a server with a command; give it what it needs in env")
		}
	case s.Command != "":
		l.errorf(s.Key, "a server with a command has the transport stdio")
	case !isWebURL(s.URL):
		l.errorf(s.Key+".url", "expected a URL that starts with https:// or http://")
	case len(s.Env)+len(s.Args) > 0 || s.Cwd != "":
		l.errorf(s.Key, "args, env and cwd are for a server with a command; give this one what it needs in headers")
	case kind == "http" || kind == "streamablehttp":
		s.Transport = MCPHTTP
	case kind == "sse":
		s.Transport = MCPSSE
	case kind != "":
		l.errorf(s.Key, "a server with a url has the transport streamable-http or sse")
	}
}

// mcpSecrets returns all that servers and workers are given, but for paths and plain words under harmless names.
func (l *loader) mcpSecrets() (found []string) {
	add := func(name, value string) {
		if environ.IsCredential(name) || !filepath.IsAbs(value) && !plainSetting.MatchString(value) {
			found = append(append(found, value), environ.URLSecrets(value)...)
		}
	}
	for _, w := range l.config.Workers {
		for name, value := range w.Env {
			add(name, value)
		}
	}
	for _, s := range l.config.MCP.Servers {
		found = append(append(found, s.OAuth.ClientSecret), environ.URLSecrets(s.URL)...)
		for name, value := range s.Env {
			add(name, value)
		}
		for name, value := range s.Headers {
			add(name, value)
			// The credential also turns up without its scheme, such as Bearer.
			_, credential, _ := strings.Cut(value, " ")
			add(name, credential)
		}
	}
	return found
}
