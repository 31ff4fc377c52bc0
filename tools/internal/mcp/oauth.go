package mcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/crewgate/crewgate/configs"
)

const (
	oauthTimeout = 30 * time.Second
	lockSuffix   = ".lock"
)

// credentials are the outcome of a login, as they are stored.
type credentials struct {
	// URL is the server's. They are never sent to another.
	URL string `json:"url"`
	// Resource is what the server calls itself in its metadata, which is at MetadataURL.
	Resource     string           `json:"resource"`
	MetadataURL  string           `json:"metadataUrl,omitempty"`
	Issuer       string           `json:"issuer"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	AuthMethod   string           `json:"authMethod,omitempty"`
	Token        *transport.Token `json:"token"`
	// Scopes are those asked for, and those that the server has missed since.
	Scopes []string `json:"scopes,omitempty"`
}

func (c credentials) handler(redirect string, store transport.TokenStore) *transport.OAuthHandler {
	h := transport.NewOAuthHandler(transport.OAuthConfig{
		ClientID: c.ClientID, ClientSecret: c.ClientSecret, CredentialsIssuer: c.Issuer, TokenEndpointAuthMethod: c.AuthMethod,
		ProtectedResourceMetadataURL: c.MetadataURL, RedirectURI: redirect, Scopes: c.Scopes, PKCEEnabled: true, TokenStore: store, HTTPClient: oauthClient(),
	})
	h.SetBaseURL(c.Resource)
	return h
}

// oauthClient keeps codes and tokens off the open network, and from following a redirect.
func oauthClient() *http.Client {
	return &http.Client{Timeout: oauthTimeout, Transport: protected{}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) >= 10 || via[0].Method != http.MethodGet && !sameOrigin(via[0].URL, next.URL) {
			return http.ErrUseLastResponse
		}
		return nil
	}}
}

type protected struct{}

func (protected) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := checkProtected(request.URL); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Close = true
	return http.DefaultTransport.RoundTrip(request)
}

func checkProtected(u *url.URL) error {
	address, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "https" || u.Scheme == "http" && (address.IsLoopback() || u.Hostname() == "localhost") {
		return nil
	}
	return fmt.Errorf("OAuth needs https, and %s://%s is not", u.Scheme, u.Host)
}

// login holds a server's credentials, and renews them. It is the handler's TokenStore.
type login struct {
	path string
	used *tokens
	// renewing lets one request at a time spend the refresh token, and guards handler.
	renewing sync.Mutex
	handler  *transport.OAuthHandler

	mu sync.Mutex
	credentials
	// stored is the access token that the file was last known to have.
	stored string
}

// openLogin returns nil if nobody has logged in to the server.
func openLogin(path string, s configs.MCPServer, used *tokens) (*login, error) {
	var c credentials
	if err := load(path, &c); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its login cannot be read, so log in again: %w", err)
	}
	if c.URL != s.URL || c.Token == nil {
		return nil, nil
	}
	l := &login{path: path, used: used}
	l.adopt(c)
	return l, nil
}

func (l *login) adopt(c credentials) {
	l.used.add(c.ClientSecret, c.Token.AccessToken, c.Token.RefreshToken)
	l.credentials, l.stored, l.handler = c, c.Token.AccessToken, c.handler("", l)
}

// takeTurn locks the file, which replicas share, and takes up what another has stored in it. The caller holds renewing.
func (l *login) takeTurn(ctx context.Context) (*flock.Flock, error) {
	lock := flock.New(l.path + lockSuffix)
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("wait for another replica's renewal: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := (credentials{}); load(l.path, &c) == nil && c.URL == l.URL && c.Token != nil && c.Token.AccessToken != l.stored {
		l.adopt(c)
	}
	return lock, nil
}

// store needs mu.
func (l *login) store() error {
	err := save(l.path, l.credentials)
	if err == nil {
		l.stored = l.Token.AccessToken
	}
	return err
}

func (l *login) GetToken(context.Context) (*transport.Token, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.Token, nil
}

func (l *login) SaveToken(_ context.Context, token *transport.Token) error {
	l.used.add(token.AccessToken, token.RefreshToken)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Token = token
	return l.store()
}

// token returns an access token that has neither expired nor been refused.
func (l *login) token(ctx context.Context, refused string) (string, error) {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	usable := func() bool { return !l.Token.IsExpired() && l.Token.AccessToken != refused }
	if usable() {
		return l.Token.AccessToken, nil
	}
	lock, err := l.takeTurn(ctx)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if usable() {
		return l.Token.AccessToken, nil
	}
	if l.Token.RefreshToken == "" {
		return "", errors.New("it has expired")
	}
	// A refresh token is spent once, so its answer is worth waiting for.
	token, err := l.handler.RefreshToken(context.WithoutCancel(ctx), l.Token.RefreshToken)
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

// want notes scopes for the next login to ask for.
func (l *login) want(ctx context.Context, scope string) error {
	l.renewing.Lock()
	defer l.renewing.Unlock()
	lock, err := l.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Scopes = union(l.Scopes, strings.Fields(scope))
	return l.store()
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// tokens are the latest credentials in use, for masking.
type tokens struct {
	mu     sync.Mutex
	values []string
}

func (t *tokens) add(values ...string) {
	const kept = 256
	t.mu.Lock()
	defer t.mu.Unlock()
	// Readers keep the old slice.
	others := slices.DeleteFunc(slices.Clone(t.values), func(value string) bool { return slices.Contains(values, value) })
	t.values = slices.Concat(others[max(len(others)-kept, 0):], values)
}

func (t *tokens) list() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.values
}
