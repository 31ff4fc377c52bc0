package doctor

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
)

// modelUse is a model that the config names. A spare is only ever a fallback.
type modelUse struct {
	ref   string
	spare bool
}

func modelsOf(cfg *configs.Config) (uses []modelUse) {
	var needed, spares []string
	for _, id := range slices.Sorted(maps.Keys(cfg.Agents.Entries)) {
		agent := cfg.Agents.Entries[id]
		needed, spares = append(needed, agent.Model.Primary, agent.Subagents.Model), append(spares, agent.Model.Fallbacks...)
		if agent.Heartbeat != nil {
			needed = append(needed, agent.Heartbeat.Model)
		}
	}
	needed = append(needed, cfg.Agents.Defaults.Compaction.Model, cfg.Security.Risk.Judge.Model)
	for i, ref := range slices.Concat(needed, spares) {
		if ref != "" && !slices.ContainsFunc(uses, func(u modelUse) bool { return u.ref == ref }) {
			uses = append(uses, modelUse{ref, i >= len(needed)})
		}
	}
	return uses
}

func (e *examination) models(ctx context.Context) []Check {
	checks := atOnce(modelsOf(e.Config), func(use modelUse) []Check {
		check := e.model(ctx, use.ref)
		if use.spare && check.Status == Error {
			check.Status, check.Finding = Warning, "the fallback "+check.Finding
		}
		return []Check{check}
	})
	if !slices.ContainsFunc(slices.Collect(maps.Values(e.Config.Agents.Entries)), func(a configs.Agent) bool { return a.Model.Primary == "" }) {
		return checks
	}
	if e.gatewayHasModels() {
		return append(checks, fine("this shell has no provider's key, so none was checked; the running gateway has one"))
	}
	return append(checks, failure("no model is set up", "run `crewgate init`, or put a provider's key, such as ANTHROPIC_API_KEY, in "+filepath.Join(e.Home, ".env")))
}

// gatewayHasModels settles a key that is missing here, as a service has variables of its own.
func (e *examination) gatewayHasModels() bool {
	if e.Gateway == nil {
		return false
	}
	status, err := e.status()
	return err == nil && !slices.ContainsFunc(status.Problems, lacksModel)
}

func (e *examination) model(ctx context.Context, ref string) Check {
	id, name, _ := strings.Cut(ref, "/")
	key := "models.providers." + id
	found := agents.ProbeModel(ctx, e.Config, ref)
	switch {
	case found.Unusable != nil && e.gatewayHasModels():
		return fine(ref + " was not checked, as this shell lacks a variable that the running gateway has")
	case found.Unusable != nil:
		return failure(found.Unusable.Error(), "set what this names, or choose another model with `crewgate config set agents.defaults.model PROVIDER/MODEL`")
	case found.Unreachable != nil:
		return failure(found.Unreachable.Error(), "start the server, or check "+key+".baseUrl, the network and HTTPS_PROXY")
	case found.KeyRefused != nil:
		return failure(found.KeyRefused.Error(), "get a new key from the provider, and put it where the old one is")
	case found.Missing:
		return failure(ref+" is not among the server's models", "correct the name, or load the model; for Ollama, run "+command("ollama", "pull", name))
	case !found.Priced && capsDollars(e.Config.Security.Budgets):
		return warning(ref+" has no known price, so a budget in dollars refuses it", "give it a cost under "+key+".models, or set the budgets in tokens")
	case e.TryModels:
		if err := agents.TryModel(ctx, e.Config, ref); err != nil {
			return failure(err.Error(), "check the model's name, and the account's credit and limits")
		}
		return fine(ref + " answered a call")
	case !found.Listed:
		return fine(ref + ": its server is reached, and gives no list of models to check the key by; --try-models makes a call")
	}
	return fine(ref + ": its server answers, and does not refuse the key")
}

func capsDollars(budgets configs.Budgets) bool {
	return slices.ContainsFunc(allBudgets(budgets), func(b configs.Budget) bool { return b.USD != nil })
}

func allBudgets(b configs.Budgets) []configs.Budget {
	return slices.Concat([]configs.Budget{b.Daily, b.PerAgent, b.PerUser}, slices.Collect(maps.Values(b.Agents)), slices.Collect(maps.Values(b.Users)))
}
