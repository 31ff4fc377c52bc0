// Package profile is one person's browser: their cookies, their tabs, and what a model does in them.
package profile

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/google/renameio/v2"
	"github.com/mxschmitt/playwright-go"

	"github.com/crewgate/crewgate/browser/internal/socks"
	"github.com/crewgate/crewgate/security/network"
)

const (
	maxTabs     = 20
	maxRefusals = 10
)

// Profile serves one call at a time. Only Close may be called beside another method.
type Profile struct {
	context playwright.BrowserContext
	proxy   *socks.Proxy
	file    string
	saved   []byte
	// current is the tab that each session last used.
	current   map[string]*Tab
	passwords passwords

	// mu guards what the browser's events change, here and in the tabs. It is
	// never held over a call to the browser, whose answers arrive behind the events.
	mu        sync.Mutex
	state     state
	tabs      []*Tab
	news      []string
	refusals  []*network.Refusal
	dialFault error
	answer    *dialogAnswer
	downloads []playwright.Download
}

// state outlasts the browser. The counters do so that no ref or tab id is ever used again.
type state struct {
	LastRef int                 `json:"lastRef"`
	LastTab int                 `json:"lastTab"`
	Cookies []playwright.Cookie `json:"cookies"`
}

// Open makes a browser context with the cookies in file, whose every connection dial makes.
func Open(browser playwright.Browser, dial func(ctx context.Context, network, address string) (net.Conn, error), file string) (*Profile, error) {
	p := &Profile{file: file, current: map[string]*Tab{}}
	var err error
	if p.saved, err = os.ReadFile(file); err == nil {
		err = json.Unmarshal(p.saved, &p.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the saved cookies cannot be read: %w; deleting %s starts afresh", err, file)
	}
	p.proxy, err = socks.Listen(func(ctx context.Context, address string) (net.Conn, error) {
		conn, err := dial(ctx, "tcp", address)
		p.dialed(err)
		return conn, err
	})
	if err != nil {
		return nil, err
	}
	p.context, err = browser.NewContext(playwright.BrowserNewContextOptions{
		// Without this rule, Chromium reaches loopback and link-local addresses directly.
		Proxy:           &playwright.Proxy{Server: p.proxy.URL(), Bypass: new("<-loopback>")},
		AcceptDownloads: new(true), Viewport: &playwright.Size{Width: 1280, Height: 800},
	})
	if err != nil {
		p.proxy.Close()
		return nil, err
	}
	if err := p.context.AddInitScript(playwright.Script{Content: new(markControls)}); err != nil {
		p.Close()
		return nil, err
	}
	p.context.OnPage(p.adopt)
	p.context.OnDialog(p.onDialog)
	p.restoreCookies()
	return p, nil
}

func (p *Profile) restoreCookies() {
	var cookies []playwright.OptionalCookie
	for _, cookie := range p.state.Cookies {
		cookies = append(cookies, cookie.ToOptionalCookie())
	}
	if len(cookies) == 0 || p.context.AddCookies(cookies) == nil {
		return
	}
	// One that the browser no longer takes must not cost the others.
	for i := range cookies {
		_ = p.context.AddCookies(cookies[i : i+1])
	}
}

func (p *Profile) dialed(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	refusal, refused := errors.AsType[*network.Refusal](err)
	if err != nil {
		p.dialFault = err
	}
	if refused && len(p.refusals) < maxRefusals && !slices.ContainsFunc(p.refusals, func(r *network.Refusal) bool { return *r == *refusal }) {
		p.refusals = append(p.refusals, refusal)
	}
}

// Save stores the cookies and counters, if they have changed.
func (p *Profile) Save() error {
	cookies, err := p.context.Cookies()
	p.mu.Lock()
	if err == nil {
		p.state.Cookies = cookies
	}
	data, err := json.Marshal(p.state)
	p.mu.Unlock()
	if err != nil || bytes.Equal(data, p.saved) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(p.file), 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(p.file, data, 0o600, renameio.WithTempDir(filepath.Dir(p.file))); err != nil {
		return err
	}
	p.saved = data
	return nil
}

// Close cuts the profile's connections and closes its tabs, which fails a call in progress.
func (p *Profile) Close() {
	p.proxy.Close()
	_ = p.context.Close() // The browser may be gone.
}

// Drain returns what has happened unasked since the last call. Pages wrote parts of the news.
func (p *Profile) Drain() (news []string, refusals []*network.Refusal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	news, refusals, p.news, p.refusals = p.news, p.refusals, nil, nil
	return news, refusals
}

// Mask hides the passwords that the profile has seen.
func (p *Profile) Mask(text string) string { return p.passwords.mask(text) }
