package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/gateway/internal/signin"
	"github.com/crewgate/crewgate/security"
)

const maxBody = 16 << 10

func readBody(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(into)
	if err != nil {
		reply.Error(w, http.StatusBadRequest, "", "the body is not the JSON that this route takes: "+err.Error())
	}
	return err == nil
}

func passOf(r *http.Request) signin.Pass {
	return signin.Pass{Cookie: signin.CookieOf(r), Token: r.Header.Get("X-Console-Token")}
}

// signIn exchanges a key or a link for a pass.
func (c *Console) signIn(w http.ResponseWriter, r *http.Request) {
	var given struct{ Key, Link string }
	if !readBody(w, r, &given) {
		return
	}
	key, err := strings.TrimSpace(given.Key), error(nil)
	if given.Link != "" {
		key, err = c.SignIns.Redeem(r.Context(), given.Link)
	}
	if _, ok := c.admit(w, r, key, err); !ok {
		return
	}
	var pass signin.Pass
	// In keyless mode a dummy is admitted too, and needs no pass.
	if _, known := security.Identify(c.Config(), key); known {
		if pass, err = c.SignIns.NewPass(r.Context(), key); err != nil {
			c.storageFailed(w, err)
			return
		}
	}
	signin.SetCookie(w, r, pass)
	reply.JSON(w, http.StatusOK, struct {
		Token string `json:"token"`
	}{pass.Token})
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request) {
	pass := passOf(r)
	if _, ok := c.signedIn(w, r); !ok {
		return
	}
	if err := c.SignIns.End(r.Context(), pass); err != nil {
		c.storageFailed(w, err)
		return
	}
	signin.SetCookie(w, r, signin.Pass{})
	w.WriteHeader(http.StatusNoContent)
}

// signedIn says whose browser a request is from, or else answers it.
func (c *Console) signedIn(w http.ResponseWriter, r *http.Request) (security.Principal, bool) {
	var key string
	var err error
	if pass := passOf(r); pass.Token != "" {
		key, err = c.SignIns.Key(r.Context(), pass)
	}
	return c.admit(w, r, key, err)
}

// admit takes a key with the error of looking it up.
func (c *Console) admit(w http.ResponseWriter, r *http.Request, key string, err error) (security.Principal, bool) {
	claim := c.Guard.Claim(r)
	switch claim.Key = key; {
	case errors.Is(err, signin.ErrSignedOut), errors.Is(err, signin.ErrLinkUsed):
		c.Guard.Refused(claim, signin.RefusalCode, err.Error())
		reply.Error(w, http.StatusUnauthorized, signin.RefusalCode, err.Error())
		return security.Principal{}, false
	case err != nil:
		c.storageFailed(w, err)
		return security.Principal{}, false
	}
	who, denial := c.Guard.Admit(claim)
	if denial != nil {
		reply.Deny(w, denial)
	}
	return who, denial == nil
}
