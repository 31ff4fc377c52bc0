package configs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/crewgate/crewgate/configs/internal/doc"
)

const (
	keyVariablePrefix = variablePrefix + "SECURITY_API_KEY_"
	shortestGoodKey   = 16
	identityRule      = "an id is 1 to 64 of a-z, 0-9, ., _, @ and -, and starts with a letter or digit"
)

var identityID = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,63}$`)

// addNumberedKeys appends the keys of the numbered variables to the document's own.
func (l *loader) addNumberedKeys() {
	unused := l.env.Names(keyVariablePrefix)
	number := 1
	for ; l.env.Get(keyVariablePrefix+strconv.Itoa(number)) != ""; number++ {
		variable := keyVariablePrefix + strconv.Itoa(number)
		entry := &doc.Node{Kind: doc.Map, Via: variable}
		for _, part := range [][2]string{{"key", ""}, {"user", "_USER"}, {"role", "_ROLE"}, {"bot", "_BOT"}} {
			name := variable + part[1]
			if value := l.env.Get(name); value != "" {
				entry.Items = append(entry.Items, &doc.Node{Kind: doc.Scalar, Key: part[0], Text: value, Via: name})
				i, _ := slices.BinarySearch(unused, name)
				unused = slices.Delete(unused, i, i+1)
			}
		}
		if list := l.ensure(doc.List, "security", "apiKeys"); list != nil {
			list.Items = append(list.Items, entry)
		}
	}
	for _, name := range unused {
		digits, suffix, _ := strings.Cut(strings.TrimPrefix(name, keyVariablePrefix), "_")
		switch n, err := strconv.Atoi(digits); {
		case err != nil:
		case n >= 1 && n < number && suffix != "":
			// A mistyped _BOT or _USER would widen what the key can see.
			l.report.Errorf("security.apiKeys", nil, "%s is unknown; a key's variables end in _USER, _ROLE or _BOT", name)
		case suffix == "":
			l.report.Warnf("security.apiKeys", nil, "%s is ignored, as keys are numbered from 1 without a gap and %s%d is not set", name, keyVariablePrefix, number)
		}
	}
}

func (l *loader) finishSecurity() {
	s := &l.config.Security
	s.APIKeyHeader = cmp.Or(s.APIKeyHeader, "X-API-Key")
	if !headerName.MatchString(s.APIKeyHeader) {
		l.errorf("security.apiKeyHeader", "expected the name of a header, such as X-API-Key")
	}
	l.finishKeys()
	l.config.indexKeys()
	l.warnOfSharedShell()
	for id := range s.Budgets.Users {
		if !identityID.MatchString(id) {
			l.errorf(doc.Join("security.budgets.users", id), identityRule)
		}
	}
	for id := range s.Budgets.Agents {
		if _, ok := l.config.Agents.Entries[id]; !ok {
			l.warnf(doc.Join("security.budgets.agents", id), "there is no such agent, so this caps nothing")
		}
	}
}

func (l *loader) finishKeys() {
	var keys []APIKey
	seen := make(map[string]APIKey)
	for i, key := range l.config.Security.APIKeys {
		path := doc.JoinIndex("security.apiKeys", i)
		// Without its user, role or bot a key would be someone else's, so any gap drops it whole.
		if n := l.node(path); n == nil || n.Kind != doc.Map || l.decoder.Unset(path) != "" {
			continue
		}
		unnamed := "api_user"
		if key.Role == RoleOwner {
			unnamed = "owner"
		}
		key.User, key.Role, key.Bot = cmp.Or(strings.ToLower(key.User), unnamed), cmp.Or(key.Role, RoleUser), strings.ToLower(key.Bot)
		l.checkKey(key, path)
		if other, twice := seen[key.Key]; !twice {
			keys, seen[key.Key] = append(keys, key), key
		} else if other != key {
			l.errorf(path, "this key is also listed for another user, role or bot; give each its own")
		}
	}
	l.config.Security.APIKeys = slices.Clip(keys)
}

func (l *loader) checkKey(key APIKey, path string) {
	switch auth := l.config.Gateway.Auth; {
	case key.Key == "":
		l.errorf(path, "this entry has no key")
	case strings.ContainsFunc(key.Key, unicode.IsControl):
		l.errorf(path+".key", "a key cannot hold a line break or control character")
	case (key.Key == auth.Token || key.Key == auth.Password) && (key.Role != RoleOwner || key.Bot != ""):
		l.errorf(path, "this key is also the owner's credential in gateway.auth; give each its own")
	default:
		l.checkKeyLength(path+".key", key.Key)
	}
	if !identityID.MatchString(key.User) {
		l.errorf(path+".user", identityRule)
	}
	if key.Bot != "" && !identityID.MatchString(key.Bot) {
		l.errorf(path+".bot", identityRule)
	}
}

func (l *loader) checkKeyLength(path, key string) {
	if len(key) < shortestGoodKey {
		l.warnf(path, "a key shorter than %d characters can be guessed; `openssl rand -hex 24` makes a good one", shortestGoodKey)
	}
}

func (l *loader) warnOfSharedShell() {
	const message = "commands run on the host and a key that is not an owner's exists, so that user's commands can read all that the gateway can, other keys included"
	c := l.config
	if !slices.ContainsFunc(c.Security.APIKeys, func(key APIKey) bool { return key.Role == RoleUser }) {
		return
	}
	switch c.Tools.Exec.Security {
	case "full":
		l.warnf("tools.exec.security", message)
	case "":
		for _, id := range slices.Sorted(maps.Keys(c.Agents.Entries)) {
			if c.Agents.Entries[id].Tools.Exec.Security == "full" {
				l.warnf(agentPath(id)+".tools.exec.security", message)
			}
		}
	}
}
