package agents

import (
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// ImportedSession returns a new session as it is stored for a person, under a Route's name.
// A name that would be read as lying in someone else's space is refused.
func ImportedSession(agentID string, who security.Principal, name string) (store.Session, error) {
	if who.Space() == "" && spacePrefix.MatchString(name) {
		return store.Session{}, refuse(ErrConflict, "the key would name a user's own session")
	}
	at := addressIn(agentID, who.Space(), name)
	return at.newSession(), checkKey("the session key", at.key)
}

// ImportedJob checks an owner's job and returns the write that adds it, for use while no
// Service runs. sessionKey is the stored key of the conversation that current means.
func ImportedJob(cfg *configs.Config, id string, spec JobSpec, owner security.Principal, sessionKey string) (store.Write, error) {
	if isHeartbeat(id) {
		return nil, errHeartbeat
	}
	j, err := newJob(settingsOf(cfg), id, spec, author{Sender: owner, SessionKey: sessionKey})
	if err != nil {
		return nil, err
	}
	return j.save(), nil
}
