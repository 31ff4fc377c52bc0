package agents

import (
	"context"
	"errors"
	"time"

	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/agents/internal/provider"
	"github.com/crewgate/crewgate/configs"
)

const probeTime = 15 * time.Second

// ModelProbe is what can be learnt of a model for free. At most one of its errors is set.
type ModelProbe struct {
	// Unusable is a fault of the config, Unreachable of the address or the server.
	Unusable, Unreachable, KeyRefused error
	// Listed says that the server gave its list of models, and Missing that this one cannot be had there.
	Listed, Missing bool
	Priced          bool
}

// ProbeModel asks a model's server for its list of models, which costs nothing.
func ProbeModel(ctx context.Context, cfg *configs.Config, ref string) ModelProbe {
	m, err := provider.Resolve(cfg, ref)
	if err != nil {
		return ModelProbe{Unusable: err}
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	client := provider.NewClient()
	defer client.Close()
	listing, err := client.List(ctx, m)
	if refused, ok := errors.AsType[*model.Error](err); ok && refused.Kind == model.Unauthorized {
		return ModelProbe{KeyRefused: err}
	}
	return ModelProbe{Unreachable: err, Listed: listing.Given, Missing: listing.Missing, Priced: m.Priced}
}
