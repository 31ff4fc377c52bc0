package main

import (
	"fmt"
	"io"
	"net/http"
	"path"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/browser"
	"github.com/crewgate/crewgate/cmd/crewgate/internal/doctor"
)

func (a *app) browserInstallCommand() *cobra.Command {
	return &cobra.Command{
		Use: "install", Short: "Download the driver that the browser needs", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.loadUnchecked(cmd)
			if err != nil {
				return err
			}
			// playwright-go has no other hook, and this process does nothing else.
			http.DefaultClient.Transport = showingProgress{cmd.ErrOrStderr()}
			if err := browser.Install(cfg.Home); err != nil {
				return err
			}
			return a.reportChecks(cmd, doctor.Browser(cmd.Context(), cfg))
		},
	}
}

// showingProgress prints a line for each fifth of a download.
type showingProgress struct{ out io.Writer }

func (s showingProgress) RoundTrip(request *http.Request) (*http.Response, error) {
	name := cell(path.Base(request.URL.Path))
	fmt.Fprintf(s.out, "Downloading %s from %s\n", name, cell(request.URL.Host))
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil && response.StatusCode == http.StatusOK && response.ContentLength > 0 {
		response.Body = &progress{ReadCloser: response.Body, out: s.out, size: response.ContentLength}
	}
	return response, err
}

type progress struct {
	io.ReadCloser
	out        io.Writer
	done, size int64
}

func (p *progress) Read(data []byte) (int, error) {
	n, err := p.ReadCloser.Read(data)
	before := 5 * p.done / p.size
	if p.done += int64(n); 5*p.done/p.size > before {
		fmt.Fprintf(p.out, "  %3d%% of %.1f MB\n", 100*p.done/p.size, float64(p.size)/1e6)
	}
	return n, err
}
