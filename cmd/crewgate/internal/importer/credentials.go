package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/convert"
)

// profile is one of OpenClaw's auth profiles. Of a login, only the type is read.
type profile struct {
	Type     word   `json:"type"`
	Provider string `json:"provider"`
	Key      string `json:"key"`
	// APIKey is Key in the oldest files, which have a provider's name for an id.
	APIKey string `json:"apiKey"`
	KeyRef struct {
		Source string `json:"source"`
		ID     string `json:"id"`
	} `json:"keyRef"`

	id string
}

// readProfiles returns them in the order in which they count: the main agent's, the shared ones, the other agents'.
func (m *move) readProfiles(ctx context.Context) (profiles []profile) {
	take := func(from string, document []byte, err error) {
		if errors.Is(err, fs.ErrNotExist) || err == nil && document == nil {
			return
		}
		var wrapped struct {
			Profiles map[string]json.RawMessage `json:"profiles"`
		}
		if err = cmp.Or(err, json.Unmarshal(document, &wrapped)); err == nil && wrapped.Profiles == nil {
			err = json.Unmarshal(document, &wrapped.Profiles)
			delete(wrapped.Profiles, "version")
		}
		if err != nil {
			m.fail("credential", from, err)
		}
		profiles = append(profiles, m.profilesOf(wrapped.Profiles)...)
	}
	ofAgent := func(id string) {
		dir := m.Source.path("agents", id, "agent")
		db := m.snapshot(ctx, filepath.Join(dir, agentDatabase))
		defer db.close()
		document, err := db.text(ctx, "auth_profile_store", `SELECT store_json FROM auth_profile_store`)
		take(agentDatabase, document, err)
		for _, name := range []string{"auth-profiles.json", "auth.json"} {
			document, err := convert.JSON(filepath.Join(dir, name))
			take(filepath.Join(dir, name), document, err)
		}
	}
	agents := m.agentFolders()
	if slices.Contains(agents, "main") {
		ofAgent("main")
	}
	document, err := m.shared.text(ctx, "config_machine_state", `SELECT value_json FROM config_machine_state WHERE state_key = 'authProfiles.store'`)
	take("openclaw.sqlite", document, err)
	for _, id := range slices.DeleteFunc(agents, func(id string) bool { return id == "main" }) {
		ofAgent(id)
	}
	document, err = convert.JSON(m.Source.path("credentials", "oauth.json"))
	take("oauth.json", document, err)
	return profiles
}

func (m *move) profilesOf(byID map[string]json.RawMessage) (profiles []profile) {
	rank := func(id string) string { return strings.TrimSuffix(id, "default") }
	for _, id := range slices.SortedFunc(maps.Keys(byID), func(a, b string) int { return strings.Compare(rank(a), rank(b)) }) {
		p := profile{id: id}
		if err := json.Unmarshal(byID[id], &p); err != nil {
			m.fail("credential", id, err)
			continue
		}
		provider, _, _ := strings.Cut(id, ":")
		p.Provider, p.Key = strings.ToLower(strings.TrimSpace(cmp.Or(p.Provider, provider))), strings.TrimSpace(cmp.Or(p.Key, p.APIKey))
		if p.KeyRef.Source == "env" {
			p.Key = "${" + p.KeyRef.ID + "}"
		}
		if !strings.HasPrefix(p.Key, "${") && p.Key != "" {
			m.secrets = append(m.secrets, p.Key)
		}
		profiles = append(profiles, p)
	}
	return profiles
}

// importCredentials gives each provider one API key, as a variable.
func (m *move) importCredentials(ctx context.Context, theirs *convert.Config, env *variables) {
	profiles := m.readProfiles(ctx)
	served, seen := map[string]string{}, map[profile]bool{}
	for _, p := range profiles {
		if seen[p] {
			continue
		}
		seen[p] = true
		item, name := Item{Kind: "credential", Name: p.id, Status: Ignored}, keyVariable(p.Provider)
		// A provider's apiKey can hold the id of a profile.
		keys := []string{"models", "providers", p.Provider, "apiKey"}
		named := theirs.Text(keys...) == p.id
		switch {
		case p.Type != "api_key" && p.Type != "" || p.Key == "":
			item.Status = Unsupported
			item.Note = fmt.Sprintf("only an API key can move, not an OAuth login, a subscription's token or a key in a vault; put %s=… in %s", name, filepath.Join(m.home, ".env"))
		case served[p.Provider] != "":
			item.Note = "a provider has one key here, which is that of " + served[p.Provider]
		case theirs.Text(keys...) != "" && !named:
			item.Note = "the config gives this provider another key"
		case env.theirs[name] != "" && env.theirs[name] != p.Key && !named:
			item.Note = name + " in .env is used instead"
		default:
			served[p.Provider], item.Status = p.id, Imported
			if item.As, item.Note = useKey(p, theirs, env); env.ours[name] == p.Key {
				item.Status = Unchanged
			} else if env.ours[name] != "" || m.imported(ctx, "variable:"+name) {
				item.Status = Kept
			}
		}
		m.add(item)
	}
}

func useKey(p profile, theirs *convert.Config, env *variables) (name, note string) {
	name = keyVariable(p.Provider)
	builtIn := slices.ContainsFunc(configs.KnownProviders(), func(known configs.KnownProvider) bool { return known.ID == p.Provider })
	reference, refers := strings.CutPrefix(p.Key, "${")
	if refers {
		name = strings.TrimSuffix(reference, "}")
	} else {
		env.theirs[name] = p.Key
	}
	switch {
	case theirs.Has("models", "providers", p.Provider) || builtIn && refers:
		theirs.Set("${"+name+"}", "it takes the key of the auth profile "+p.id, "models", "providers", p.Provider, "apiKey")
	case !builtIn:
		note = fmt.Sprintf("%s is not built in; to use it, give its baseUrl, and apiKey: ${%s}, under models.providers.%[1]s", p.Provider, name)
	}
	return name, note
}

func keyVariable(provider string) string {
	for _, known := range configs.KnownProviders() {
		if known.ID == provider {
			return known.KeyVariable
		}
	}
	name := regexp.MustCompile(`[^A-Z0-9]+`).ReplaceAllString(strings.ToUpper(provider), "_") + "_API_KEY"
	if name[0] <= '9' {
		return "_" + name
	}
	return name
}
