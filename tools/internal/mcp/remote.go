package mcp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"

	"github.com/crewgate/crewgate/configs"
)

// reach links c to a server at a URL.
func (c *conn) reach(h *Host, name string, s configs.MCPServer) (transport.Interface, error) {
	at, err := url.Parse(s.URL)
	if err != nil {
		return nil, err
	}
	signer := &signer{name: name, at: at, headers: s.Headers, next: http.DefaultTransport.(*http.Transport).Clone()}
	if signer.login, err = openLogin(stateFile(h.catalog.home, name, "oauth"), s, &h.tokens); err != nil {
		return nil, err
	}
	if signer.login == nil && s.Auth == "oauth" {
		return nil, &loginNeeded{name, "nobody has logged in to it"}
	}
	c.release = func() error {
		signer.next.CloseIdleConnections()
		return nil
	}
	web, quiet := &http.Client{Transport: signer}, slog.New(slog.DiscardHandler)
	if s.Transport != configs.MCPSSE {
		return transport.NewStreamableHTTP(s.URL, transport.WithHTTPBasicClient(web), transport.WithHTTPLogger(quiet),
			transport.WithContinuousListening(), transport.WithContinuousListeningBackoff(time.Second, maxBackoff)) //nolint:staticcheck // the old era needs it
	}
	// Each call has a deadline of its own.
	t, err := transport.NewSSE(s.URL, transport.WithHTTPClient(web), transport.WithSSELogger(quiet), transport.WithResponseTimeout(24*time.Hour))
	if err == nil {
		t.SetConnectionLostHandler(func(err error) { c.lose(fmt.Errorf("the connection was lost: %w", err)) })
	}
	return t, err
}

// loginNeeded is a server's refusal of our credentials.
type loginNeeded struct{ server, why string }

func (e *loginNeeded) Error() string {
	return fmt.Sprintf("%s; the owner can run `crewgate mcp login %s`, or mend its headers", e.why, e.server)
}

// plainly strips the library's wrapping, and the URL, whose path may be a secret.
func plainly(err error) error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		return request.Err
	}
	return err
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

// signer adds a server's credentials to requests, which go to its origin and nowhere else.
type signer struct {
	name    string
	at      *url.URL
	headers map[string]string
	// login is nil without OAuth.
	login *login
	next  *http.Transport
}

func (s *signer) RoundTrip(request *http.Request) (*http.Response, error) {
	if !sameOrigin(request.URL, s.at) {
		return nil, fmt.Errorf("it sends us on to %s://%s; if that is right, put it in the server's url", request.URL.Scheme, request.URL.Host)
	}
	response, token, err := s.send(request, "")
	if err == nil && response.StatusCode == http.StatusUnauthorized && s.login != nil {
		// A request that was not authorized was not acted on, so it can go again with a new token.
		response.Body.Close()
		again := request.Clone(request.Context())
		if request.GetBody != nil {
			if again.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		response, _, err = s.send(again, token)
	}
	if err != nil {
		return nil, err
	}
	if lostSession(request, response) {
		response.StatusCode = http.StatusNotFound
	}
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		err = &loginNeeded{s.name, "it wants other credentials (401)"}
	case response.StatusCode == http.StatusForbidden && s.login != nil && challenge(response.Header, "error") == "insufficient_scope":
		err = errors.Join(&loginNeeded{s.name, "the login lacks a scope (403)"}, s.login.want(request.Context(), challenge(response.Header, "scope")))
	case request.Method == http.MethodPost && response.StatusCode != http.StatusNotFound:
		exchangeOf(request.Context()).taken.Store(true)
	}
	if err != nil {
		response.Body.Close()
		return nil, err
	}
	return response, nil
}

var sessionComplaint = regexp.MustCompile(`(?i)session.?id|not initialized`)

// lostSession spots the 400 with which many servers, the reference one among them,
// answer a session from before their restart. The protocol asks for a 404.
func lostSession(request *http.Request, response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest || request.Method != http.MethodPost || request.Header.Get(transport.HeaderKeySessionID) == "" {
		return false
	}
	body := bufio.NewReader(response.Body)
	response.Body = struct {
		io.Reader
		io.Closer
	}{body, response.Body}
	start, _ := body.Peek(512) // It may be shorter.
	return sessionComplaint.Match(start)
}

// send returns the token that it used, which is not the one that was refused.
func (s *signer) send(request *http.Request, refused string) (_ *http.Response, token string, err error) {
	request = request.Clone(request.Context())
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	if s.login != nil {
		if token, err = s.login.token(request.Context(), refused); err != nil {
			return nil, "", &loginNeeded{s.name, fmt.Sprintf("its login could not be renewed (%v)", plainly(err))}
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := s.next.RoundTrip(request)
	return response, token, err
}

var challengeParameter = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))`)

// challenge returns a parameter of a response's WWW-Authenticate.
func challenge(header http.Header, name string) string {
	for _, match := range challengeParameter.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		if strings.EqualFold(match[1], name) {
			return match[2] + match[3]
		}
	}
	return ""
}
