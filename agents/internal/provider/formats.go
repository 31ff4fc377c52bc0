package provider

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/agents/internal/provider/anthropic"
	"github.com/crewgate/crewgate/agents/internal/provider/chat"
	"github.com/crewgate/crewgate/agents/internal/provider/gemini"
	"github.com/crewgate/crewgate/agents/internal/provider/responses"
	"github.com/crewgate/crewgate/agents/internal/provider/schema"
	"github.com/crewgate/crewgate/agents/internal/provider/wire"
	"github.com/crewgate/crewgate/configs"
)

// format is one wire format.
type format struct {
	encode func(*wire.Request) ([]byte, error)
	decode func(*wire.Reply) wire.Decoder
	// version is added to a base URL that has none, and path after it.
	version, path, query string
	// keyHeader carries the API key. Empty means a Bearer token.
	keyHeader string
	dialect   schema.Dialect
	// maxTools is zero where no limit is known.
	maxTools      int
	thinkingLeads bool
}

// formats is read-only.
var formats = map[string]format{
	configs.APIAnthropic: {
		encode: anthropic.Encode, decode: anthropic.NewDecoder, version: "/v1", path: "/messages",
		keyHeader: "X-Api-Key", dialect: schema.Anthropic, thinkingLeads: true,
	},
	configs.APIChat: {
		encode: chat.Encode, decode: chat.NewDecoder, path: "/chat/completions", maxTools: 128,
	},
	configs.APIResponses: {
		encode: responses.Encode, decode: responses.NewDecoder, path: "/responses", thinkingLeads: true,
	},
	configs.APIGemini: {
		encode: gemini.Encode, decode: gemini.NewDecoder, version: "/v1beta", path: "/models/{model}:streamGenerateContent",
		query: "alt=sse", keyHeader: "X-Goog-Api-Key", dialect: schema.Gemini, maxTools: 512,
	},
}

// endpoint is where a model is called, and with what credentials.
type endpoint struct {
	url, listURL, host string
	header             http.Header
	// secrets are masked in errors.
	secrets []string
}

var versionSuffix = regexp.MustCompile(`/v\d+(alpha|beta)?\d*$`)

func newEndpoint(f format, base *url.URL, p configs.Provider, origin model.Origin) *endpoint {
	u := *base
	// People paste the whole endpoint as often as its base.
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), f.path)
	if !versionSuffix.MatchString(u.Path) {
		u.Path += f.version
	}
	list := u
	list.Path += "/models"
	u.Path += strings.Replace(f.path, "{model}", strings.TrimPrefix(origin.Model, "models/"), 1)
	u.RawQuery = strings.Trim(u.RawQuery+"&"+f.query, "&")

	e := &endpoint{url: u.String(), listURL: list.String(), host: u.Host, header: http.Header{
		"Content-Type": {"application/json"},
		"Accept":       {"text/event-stream"},
		"User-Agent":   {"crewgate"},
	}}
	if origin.API == configs.APIAnthropic {
		e.header.Set("Anthropic-Version", anthropic.Version)
	}
	switch key := strings.TrimSpace(p.APIKey); {
	case key == "":
	case p.AuthHeader || f.keyHeader == "":
		e.header.Set("Authorization", "Bearer "+key)
	default:
		e.header.Set(f.keyHeader, key)
	}
	// A local server's placeholder key is often its own name, which is no secret.
	if key := strings.TrimSpace(p.APIKey); len(key) >= 4 && key != origin.Provider {
		e.secrets = append(e.secrets, key)
	}
	for name, value := range p.Headers {
		e.header.Set(name, value)
		if token := strings.TrimSpace(strings.TrimPrefix(value, "Bearer ")); len(token) >= 12 {
			e.secrets = append(e.secrets, token)
		}
	}
	return e
}
