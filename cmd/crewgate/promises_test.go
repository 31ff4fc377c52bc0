package main

import (
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/crewgate/crewgate/internal/testkit"
)

func TestPromisedCommandsAndFlagsRemain(t *testing.T) {
	testkit.KeepPromises(t, "../../promises/commands.txt", offersOf(newRoot(), ""))
}

// offersOf lists a flag under each command that takes it, so that it may move between a command and its parent.
func offersOf(cmd *cobra.Command, parent string) (offers []string) {
	path := parent + cmd.Name()
	if cmd.Hidden {
		return nil
	}
	for _, name := range slices.Concat(cmd.Aliases, []string{cmd.Name()}) {
		offers = append(offers, parent+name)
	}
	for _, flags := range []*pflag.FlagSet{cmd.LocalFlags(), cmd.InheritedFlags()} {
		flags.VisitAll(func(f *pflag.Flag) {
			if f.Hidden || f.Name == "config" && cmd.HasParent() {
				return
			}
			if offers = append(offers, path+" --"+f.Name+" "+f.Value.Type()); f.Shorthand != "" {
				offers = append(offers, path+" -"+f.Shorthand+" is --"+f.Name)
			}
		})
	}
	for _, child := range cmd.Commands() {
		offers = append(offers, offersOf(child, path+" ")...)
	}
	return offers
}
