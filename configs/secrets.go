package configs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/environ"
)

const (
	redacted = "[redacted]"
	// shortestMasked keeps a placeholder key such as "ollama" from blanking ordinary words.
	shortestMasked = 8
)

// secrets returns the config's secrets, longest first.
func (l *loader) secrets() []string {
	c := l.config
	found := slices.Concat([]string{c.Gateway.Auth.Token, c.Gateway.Auth.Password, c.Hooks.Token, c.Cron.WebhookToken}, l.env.Secrets(), l.webSecrets(), l.mcpSecrets(), l.channelSecrets(), l.diagnosticsSecrets(),
		[]string{c.Storage.URL}, environ.URLSecrets(c.Storage.URL))
	for _, key := range c.Security.APIKeys {
		found = append(found, key.Key)
	}
	for _, secret := range c.Security.Secrets {
		found = append(found, secret.Value)
	}
	for id, p := range c.Models.Providers {
		found = append(append(found, p.APIKey), environ.URLSecrets(p.BaseURL)...)
		for name, value := range p.Headers {
			if n := l.node(doc.Join(providerPath(id)+".headers", name)); environ.IsCredential(name) || n.Kind == doc.Map {
				// The credential also turns up without its scheme, such as Bearer.
				_, credential, _ := strings.Cut(value, " ")
				found = append(found, value, credential)
			}
		}
	}
	found = appendWrittenSecrets(found, l.root)
	for i, secret := range found {
		found[i] = strings.TrimSpace(secret)
	}
	found = slices.DeleteFunc(found, func(secret string) bool { return secret == "" })
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	return slices.Clip(slices.Compact(found))
}

// appendWrittenSecrets also finds those in unsupported sections, such as a plugin's token.
func appendWrittenSecrets(found []string, n *doc.Node) []string {
	for _, child := range n.Items {
		if child.Kind != doc.Scalar {
			found = appendWrittenSecrets(found, child)
			continue
		}
		// In a config, most names that end in Key are not secret: sessionKey, mainKey.
		name := strings.ToLower(child.Key)
		ordinary := strings.HasSuffix(child.Key, "Key") && name != "apikey" && name != "encryptkey"
		if child.Quoted && !ordinary && environ.IsCredential(name) && !strings.Contains(child.Text, "${") {
			found = append(found, child.Text)
		}
	}
	return found
}

// maskerOf takes secrets longest first, so that one which holds another is hidden whole.
func maskerOf(secrets []string) *strings.Replacer {
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= shortestMasked {
			pairs = append(pairs, secret, redacted)
		}
	}
	return strings.NewReplacer(pairs...)
}
