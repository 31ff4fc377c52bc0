// Package openai serves the agents as models of OpenAI's Chat Completions API.
package openai

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/security"
)

// API holds what the routes work with.
type API struct {
	Config func() *configs.Config
	Agents *agents.Service
	Guard  *access.Guard
}

func (a *API) guarded(serve func(http.ResponseWriter, *http.Request, security.Principal)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who, denial := a.Guard.AdmitRequest(r)
		switch {
		case denial != nil:
			reply.Deny(w, denial)
		case !a.Config().Gateway.HTTP.Endpoints.ChatCompletions.Enabled:
			reply.Error(w, http.StatusNotFound, "", "this route is off; the owner can set gateway.http.endpoints.chatCompletions.enabled")
		default:
			serve(w, r, who)
		}
	})
}

// agentOf returns the agent that a model name stands for: openclaw or crewgate,
// alone or followed by /default, /<agent> or :<agent>.
func agentOf(cfg *configs.Config, model string) (id string, ok bool) {
	product, id, _ := strings.Cut(strings.Replace(strings.ToLower(strings.TrimSpace(model)), ":", "/", 1), "/")
	if _, known := cfg.Agents.Entries[id]; !known && (id == "" || id == "default") {
		id = cfg.Agents.Default
	}
	_, known := cfg.Agents.Entries[id]
	return id, known && (product == "openclaw" || product == "crewgate")
}

type modelObject struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

func modelNamed(id string) modelObject {
	return modelObject{ID: id, Object: "model", OwnedBy: "crewgate"}
}

// Models serves the list of agents, and a single one at {id}.
func (a *API) Models() http.Handler {
	return a.guarded(func(w http.ResponseWriter, r *http.Request, _ security.Principal) {
		cfg := a.Config()
		if id := r.PathValue("id"); id != "" {
			if _, ok := agentOf(cfg, id); !ok {
				reply.Error(w, http.StatusNotFound, "model_not_found", unknownModel)
				return
			}
			reply.JSON(w, http.StatusOK, modelNamed(id))
			return
		}
		models := []modelObject{modelNamed("openclaw"), modelNamed("openclaw/default")}
		for _, id := range slices.Sorted(maps.Keys(cfg.Agents.Entries)) {
			if id != "default" {
				models = append(models, modelNamed("openclaw/"+id))
			}
		}
		reply.JSON(w, http.StatusOK, struct {
			Object string        `json:"object"`
			Data   []modelObject `json:"data"`
		}{"list", models})
	})
}

// NotFound answers the rest of OpenAI's routes, in a shape that its clients can show.
func NotFound(w http.ResponseWriter, _ *http.Request) {
	reply.Error(w, http.StatusNotFound, "unknown_url", "of OpenAI's API, only GET /v1/models and POST /v1/chat/completions are served")
}

const unknownModel = "the model must be openclaw, or openclaw/<agent> as /v1/models lists them; crewgate works in place of openclaw"
