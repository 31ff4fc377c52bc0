package ws

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/firstmodel"
	"github.com/crewgate/crewgate/security"
)

type providerRow struct {
	ID           string `json:"id"`
	Name         string `json:"name"`
	DefaultModel string `json:"defaultModel"`
}

func listProviders(context.Context, *call, struct{}) (any, error) {
	var rows []providerRow
	for _, known := range configs.KnownProviders() {
		rows = append(rows, providerRow{known.ID, known.Name, strings.TrimPrefix(known.DefaultModel, known.ID+"/")})
	}
	return struct {
		Providers []providerRow `json:"providers"`
	}{rows}, nil
}

// modelParams name a known provider, or else a server by its BaseURL.
type modelParams struct {
	Provider string `json:"provider"`
	BaseURL  string `json:"baseUrl"`
	Model    string `json:"model"`
	Key      string `json:"key"`
}

func (p modelParams) setup() (_ firstmodel.Setup, keyVariable string, _ error) {
	known := configs.KnownProviders()
	switch i := slices.IndexFunc(known, func(k configs.KnownProvider) bool { return k.ID == p.Provider }); {
	case p.Model == "":
		return firstmodel.Setup{}, "", errors.New("name the model")
	case strings.ContainsFunc(p.Key, func(r rune) bool { return r <= ' ' || r > '~' }):
		return firstmodel.Setup{}, "", errors.New("the key has a space or a character that no key has; copy it again")
	case p.Provider == "" && p.BaseURL != "":
		return firstmodel.OnServer(p.BaseURL, p.Model, p.Key != ""), firstmodel.ServerKeyVariable, nil
	case i < 0 || p.Key == "" || p.BaseURL != "":
		return firstmodel.Setup{}, "", errors.New("give a provider from models.providers with its key, or else a baseUrl")
	default:
		return firstmodel.Setup{Ref: p.Provider + "/" + p.Model}, known[i].KeyVariable, nil
	}
}

// connectModel saves nothing until the model has answered.
func connectModel(ctx context.Context, c *call, p modelParams) (any, error) {
	if c.modelDefaults().Model != "" {
		return nil, errors.New("there is a model already; change it in the config")
	}
	setup, variable, err := p.setup()
	if err != nil {
		return nil, err
	}
	trial := c.Edit
	trial.Environ = slices.Concat(trial.Environ, []string{variable + "=" + p.Key})
	proposed, err := configs.Edited(trial, setup.Changes()...)
	if err != nil {
		return nil, err
	}
	if err := agents.TryModel(ctx, proposed, setup.Ref); err != nil {
		return nil, fmt.Errorf("the test failed, so nothing was saved: %s", security.Mask(err.Error(), proposed.Secrets()))
	}
	if p.Key != "" {
		if err := configs.SetEnv(c.Edit, variable, p.Key); err != nil {
			return nil, err
		}
	}
	_, err = configs.Edit(ctx, c.Edit, setup.Changes()...)
	c.Config.Reload()
	c.DB.ReloadPeers(ctx)
	return struct {
		Model string `json:"model"`
	}{setup.Ref}, err
}
