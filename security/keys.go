package security

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"strings"

	"github.com/crewgate/crewgate/configs"
)

// ownerUser is the user behind gateway.auth.token and gateway.auth.password.
const ownerUser = "owner"

// NewKey returns a random key with 256 bits of entropy.
func NewKey() string { return "cg_" + strings.ToLower(rand.Text()+rand.Text()) }

func ownersKey(cfg *configs.Config) configs.APIKey {
	owner := configs.APIKey{Key: cfg.Gateway.Auth.Token, User: ownerUser, Role: configs.RoleOwner}
	if cfg.Gateway.Auth.Mode == "password" {
		owner.Key = cfg.Gateway.Auth.Password
	}
	return owner
}

func keysOf(cfg *configs.Config) []configs.APIKey {
	return append([]configs.APIKey{ownersKey(cfg)}, cfg.Security.APIKeys...)
}

// Identify returns the person whom a key stands for.
func Identify(cfg *configs.Config, key string) (who Principal, ok bool) {
	// Digests have one length, so comparing them gives away nothing of a key's.
	known := ownersKey(cfg)
	presented, owners := sha256.Sum256([]byte(key)), sha256.Sum256([]byte(known.Key))
	if ok = subtle.ConstantTimeCompare(owners[:], presented[:]) == 1; !ok {
		known, ok = cfg.KeyByDigest(presented)
	}
	if !ok || key == "" || known.Role == configs.RoleMetrics {
		return Principal{}, false
	}
	return Principal{User: known.User, Bot: known.Bot, Owner: known.Role == configs.RoleOwner}, true
}

// FindKey returns the first key of the config that matches, or "".
func FindKey(cfg *configs.Config, matches func(key string) bool) string {
	for _, known := range keysOf(cfg) {
		if known.Key != "" && matches(known.Key) {
			return known.Key
		}
	}
	return ""
}

// OwnerKey returns a key with all of an owner's rights, or "" if the config has none.
func OwnerKey(cfg *configs.Config) string {
	for _, known := range keysOf(cfg) {
		if known.Key != "" && known.Role == configs.RoleOwner && known.Bot == "" {
			return known.Key
		}
	}
	return ""
}
