//go:build linux

// Package soak keeps gateways at work while it kills them, freezes them and breaks their
// storage. Its verdicts come from the fakes, the marker file and what clients were told.
package soak

import (
	"flag"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/rig"
)

var (
	full    = flag.Bool("full", false, "run at full size, and hold takeovers to their bound")
	noMount = flag.Bool("no-mount", false, "fill no tmpfs, as if none could be mounted")
	seed    = flag.Uint64("seed", 1, "the seed of the strikes' order, aim and delays")
)

func TestMain(m *testing.M) { rig.Main(m) }

func sized(short, long int) int {
	if *full {
		return long
	}
	return short
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
