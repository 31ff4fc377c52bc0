// Package signin lets a browser stand for a key without holding it.
package signin

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

const (
	// LinkLife is how long a link can be opened.
	LinkLife = 15 * time.Minute
	passLife = 30 * 24 * time.Hour
	// cookiePath keeps the cookie from every route but the console's.
	cookiePath = "/console"
	// RefusalCode tells the page that a pass or a link is no longer good.
	RefusalCode = "AUTH_SIGNED_OUT"
)

// The ways in which a sign-in is over.
var (
	ErrSignedOut = errors.New("this browser is signed out, or its key was withdrawn; sign in again")
	ErrLinkUsed  = errors.New("this link has been used, or has expired; `crewgate console` prints a new one")
)

// Pass is what a browser holds, in two halves that are useless apart. No script can read the
// cookie, but browsers send it to every port of a host. The token stays with the console's origin.
type Pass struct{ Cookie, Token string }

func (p Pass) secret() string { return "pass " + p.Cookie + " " + p.Token }

// Digest is the name that the database has for a pass.
func (p Pass) Digest() string { return digest(p.secret()) }

func linkSecret(link string) string { return "link " + link }

// Book keeps the sign-ins. Each lasts only as long as its key is in the config.
type Book struct {
	DB     *store.DB
	Config func() *configs.Config
}

// NewLink returns the path of a link that signs one browser in. Its secret is in the fragment, which no request carries.
func (b Book) NewLink(ctx context.Context, key string) (path string, err error) {
	link := rand.Text()
	return "/#link=" + link, b.add(ctx, linkSecret(link), key, LinkLife)
}

// Redeem uses a link up, and returns its key.
func (b Book) Redeem(ctx context.Context, link string) (key string, err error) {
	if key, err = b.keyOf(ctx, linkSecret(link)); err == nil {
		err = b.DB.Commit(ctx, store.EndSignIn(digest(linkSecret(link))))
	}
	if errors.Is(err, store.ErrNotFound) {
		return "", ErrLinkUsed
	}
	return key, err
}

// NewPass signs a browser in with a key that has been admitted.
func (b Book) NewPass(ctx context.Context, key string) (Pass, error) {
	pass := Pass{Cookie: rand.Text(), Token: rand.Text()}
	return pass, b.add(ctx, pass.secret(), key, passLife)
}

// Key returns the key that a pass stands for.
func (b Book) Key(ctx context.Context, pass Pass) (string, error) {
	key, err := b.keyOf(ctx, pass.secret())
	if errors.Is(err, store.ErrNotFound) {
		return "", ErrSignedOut
	}
	return key, err
}

// End signs a browser out, if it is signed in.
func (b Book) End(ctx context.Context, pass Pass) error {
	if err := b.DB.Commit(ctx, store.EndSignIn(pass.Digest())); !errors.Is(err, store.ErrNotFound) {
		return err
	}
	return nil
}

func (b Book) add(ctx context.Context, secret, key string, life time.Duration) error {
	now := time.Now()
	return b.DB.Commit(ctx, store.AddSignIn(store.SignIn{Digest: digest(secret), KeyProof: proof(secret, key), ExpiresAt: now.Add(life).UnixMilli()}, now.UnixMilli()))
}

func (b Book) keyOf(ctx context.Context, secret string) (string, error) {
	row, err := b.DB.SignIn(ctx, digest(secret), time.Now().UnixMilli())
	if err != nil {
		return "", err
	}
	key := security.FindKey(b.Config(), func(key string) bool { return hmac.Equal([]byte(proof(secret, key)), []byte(row.KeyProof)) })
	if key == "" {
		return "", store.ErrNotFound
	}
	return key, nil
}

func digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// proof names a key to the holder of the secret, and gives a reader of the database nothing to guess it by.
func proof(secret, key string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(key))
	return hex.EncodeToString(mac.Sum(nil))
}

// cookieName has the port in it, so that two gateways on one host do not sign each other out.
func cookieName(r *http.Request) string { return "crewgate" + (&url.URL{Host: r.Host}).Port() }

// CookieOf returns a request's half of a pass, if it has one.
func CookieOf(r *http.Request) string {
	if cookie, err := r.Cookie(cookieName(r)); err == nil {
		return cookie.Value
	}
	return ""
}

// SetCookie gives a browser its half of a pass, or with the zero Pass takes it away.
func SetCookie(w http.ResponseWriter, r *http.Request, pass Pass) {
	// Behind a proxy that ends TLS, only the page's origin tells of it.
	origin, err := url.Parse(r.Header.Get("Origin"))
	cookie := &http.Cookie{
		Name: cookieName(r), Value: pass.Cookie, Path: cookiePath, MaxAge: int(passLife.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: err == nil && origin.Scheme == "https",
	}
	if pass.Cookie == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}
