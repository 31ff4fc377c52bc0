package riskapi

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/intake"
	"github.com/crewgate/crewgate/security"
)

// versionOf changes with any rule in force.
func versionOf(risk configs.Risk) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode([]any{risk.Policy.DestructiveVerbs, risk.Rules}) // Plain data always encodes.
	return fmt.Sprintf("%.6x", sum.Sum(nil))
}

func explained(err error) error {
	if err == nil {
		return nil
	}
	return invalid("the request cannot be read: %v", intake.Explain(err))
}

func (a *API) policy(*http.Request, security.Principal) (any, error) {
	return a.Config.Current().Security.Risk.Policy, nil
}

func (a *API) setPolicy(r *http.Request, who security.Principal) (any, error) {
	var policy configs.RiskPolicy
	text, err := decode(r, &policy)
	if err != nil {
		return nil, err
	}
	// The config would take some unknown keys, such as $include, for directions.
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if err := explained(strict.Decode(&policy)); err != nil {
		return nil, err
	}
	if policy.ToolRules == nil {
		return nil, invalid("send the whole policy, as GET /v1/policy gives it; tool_rules is missing")
	}
	// A ${NAME} in a rule is text, and no variable of the gateway's.
	value := security.MaskJSON(string(text), func(text string) string { return strings.ReplaceAll(text, "${", "$${") })
	if _, err := configs.Edit(r.Context(), a.Edit, configs.Change{Path: "security.risk.policy", Value: value}); err != nil {
		return nil, &problem{http.StatusBadRequest, "invalid_policy", err.Error()}
	}
	if a.Config.Reload().Stale {
		return nil, &problem{http.StatusConflict, "config_invalid", "the policy is saved, and not in force while the config has other errors; `crewgate config check` lists them"}
	}
	a.DB.ReloadPeers(r.Context())
	a.Log.Info("the risk policy was replaced", "by", who.User)
	return done{OK: true, Policy: &a.Config.Current().Security.Risk.Policy}, nil
}
