// Package engine finds, starts and stops Chromium and Playwright's driver.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mxschmitt/playwright-go"

	"github.com/crewgate/crewgate/browser/internal/socks"
	"github.com/crewgate/crewgate/configs"
)

const startPatienceMs = 60_000

// Engine is a running browser. The driver ends when the gateway's end of its
// pipe closes, and Chromium when the driver's does, so neither outlives a crash.
type Engine struct {
	playwright.Browser
	settings configs.Browser

	driver *playwright.Playwright
	// wall is the proxy of the traffic that belongs to no profile. It refuses all.
	wall    *socks.Proxy
	scratch string
	stopped sync.Once
}

// Start launches a browser, or attaches to one. The caller must Stop it.
func Start(cfg *configs.Config) (*Engine, error) {
	e := &Engine{settings: cfg.Browser, scratch: filepath.Join(cfg.OwnFolder(), "browser", "scratch")}
	// After a crash it holds downloads that nobody saved.
	err := errors.Join(os.RemoveAll(e.scratch), os.MkdirAll(e.scratch, 0o700), linkNode(cfg.Home))
	if err != nil {
		return nil, err
	}
	if e.driver, err = playwright.Run(&playwright.RunOptions{DriverDirectory: driverDir(cfg.Home)}); err != nil {
		return nil, fmt.Errorf("the browser's driver did not start: %w; `crewgate doctor` checks it", err)
	}
	if cfg.Browser.CDPURL != "" {
		err = e.attach()
	} else {
		err = e.launch()
	}
	if err != nil {
		e.Stop()
		return nil, err
	}
	return e, nil
}

func (e *Engine) attach() (err error) {
	e.Browser, err = e.driver.Chromium.ConnectOverCDP(e.settings.CDPURL, playwright.BrowserTypeConnectOverCDPOptions{
		ArtifactsDir: &e.scratch, Timeout: playwright.Float(startPatienceMs),
	})
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("no browser answers at browser.cdpUrl (%s); start it, or unset the key to have one launched", cause)
	}
	return nil
}

// launch speaks CDP over a pipe, so that there is no debugging port for a page to
// find. Each launch has a new data folder, and so no stale lock.
func (e *Engine) launch() error {
	program, err := FindChromium(e.settings)
	if err != nil {
		return err
	}
	e.wall, err = socks.Listen(func(context.Context, string) (net.Conn, error) { return nil, errors.ErrUnsupported })
	if err != nil {
		return err
	}
	e.Browser, err = e.driver.Chromium.Launch(playwright.BrowserTypeLaunchOptions{
		ExecutablePath: &program, Headless: &e.settings.Headless, Env: e.environment(), ArtifactsDir: &e.scratch,
		// Chromium's sandbox refuses to run as root.
		ChromiumSandbox: new(!e.settings.NoSandbox && os.Geteuid() != 0),
		Proxy:           &playwright.Proxy{Server: e.wall.URL()},
		Args: []string{
			// No UDP, which a proxy cannot carry. Chrome and its headless shell name the WebRTC switch differently.
			"--disable-quic", "--webrtc-ip-handling-policy=disable_non_proxied_udp", "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
			// Autofill reports each form to Google. Chromium connects to no port 1, and
			// a --disable-features of ours would replace Playwright's.
			"--autofill-server-url=https://localhost:1/",
		},
		HandleSIGINT: new(false), HandleSIGHUP: new(false), Timeout: playwright.Float(startPatienceMs),
	})
	switch {
	case err == nil:
		return nil
	case strings.Contains(err.Error(), "XServer"):
		return errors.New("there is no display for the browser's window; set DISPLAY, or set browser.headless to true")
	case strings.Contains(err.Error(), "sandboxing failed") || strings.Contains(err.Error(), "No usable sandbox"):
		return errors.New("the browser cannot set up its sandbox here; allow user namespaces, or set browser.noSandbox")
	}
	return fmt.Errorf("%s did not start; check browser.executablePath and browser.headless: %.600s", program, err.Error())
}

// Environ is the environment of a browser. It holds none of the gateway's secrets.
func Environ(headless bool) (env []string) {
	names := "PATH LANG LANGUAGE LC_ALL TZ TMPDIR"
	if !headless {
		names += " DISPLAY XAUTHORITY WAYLAND_DISPLAY XDG_RUNTIME_DIR"
	}
	for name := range strings.FieldsSeq(names) {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (e *Engine) environment() map[string]string {
	env := map[string]string{"HOME": e.scratch}
	for _, pair := range Environ(e.settings.Headless) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	return env
}

// Serves reports whether this is the browser that the settings ask for, and is alive. It waits for a frozen one.
func (e *Engine) Serves(wanted configs.Browser) bool {
	// These apply without a restart.
	wanted.IdleSeconds, wanted.EvaluateEnabled = e.settings.IdleSeconds, e.settings.EvaluateEnabled
	if wanted != e.settings {
		return false
	}
	session, err := e.NewBrowserCDPSession()
	return err == nil && session.Detach() == nil
}

// Stop ends the driver, which ends a browser that it launched, by force if need be. Calls in progress fail.
func (e *Engine) Stop() {
	e.stopped.Do(func() {
		_ = e.driver.Stop() // It fails only if the driver has crashed.
		if e.wall != nil {
			e.wall.Close()
		}
		_ = os.RemoveAll(e.scratch) // The next start tries again.
	})
}
