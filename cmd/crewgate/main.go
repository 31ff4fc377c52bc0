// Crewgate is a self-hosted gateway that puts AI agents, with files and a shell,
// behind one port.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/terminal"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/sandbox"
)

// version is set by the Makefile.
var version = "dev"

// exitCode ends the program after a command has said all that there is to say.
type exitCode int

func (e exitCode) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func main() {
	version = builtVersion(version)
	err := newRoot().ExecuteContext(context.Background())
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "crewgate:", err)
		os.Exit(1)
	}
}

// app is what every command shares.
type app struct {
	configPath string
	json       bool
	url        string
}

func newRoot() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:     "crewgate",
		Short:   "A self-hosted gateway for AI agents",
		Version: version, SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: a.refuseAgents,
	}
	root.PersistentFlags().StringVar(&a.configPath, "config", "", "config `file`, in YAML, JSON or JSON5 (default $CREWGATE_HOME/crewgate.yaml)")
	root.AddCommand(
		a.gatewayCommand(), a.initCommand(), a.importCommand(), a.configCommand(), a.keyCommand(), a.consoleCommand(),
		a.chatCommand(), a.demoCommand(), a.approvalsCommand(), a.grantsCommand(), a.nodeCommand(), a.mcpCommand(),
		a.statusCommand(), a.usageCommand(), a.sessionsCommand(), a.auditCommand(), a.policyCommand(),
		a.serviceCommand(), a.sandboxCommand(), a.crewCommand(), a.skillsCommand(), a.pluginsCommand(),
		a.browserCommand(), a.doctorCommand(), a.scanCommand(),
		a.channelsCommand(), a.pairingCommand(), a.cronCommand(), a.backupCommand(), a.restoreCommand(),
	)
	return root
}

// refuseAgents keeps a script that an agent runs from using the owner's key,
// which the command line finds by itself, to approve its own calls or to change the config.
func (a *app) refuseAgents(*cobra.Command, []string) error {
	if home, _, err := configs.Locate(a.configOptions()); err == nil && sandbox.UnderAgent(home) {
		return errors.New("an agent's commands cannot use the command line of their own gateway; ask the owner to run this")
	}
	return nil
}

func (a *app) configOptions() configs.Options {
	return configs.Options{Path: a.configPath, Environ: os.Environ(), Check: checkPolicy}
}

// reports gives a command the --json flag.
func (a *app) reports(cmd *cobra.Command) *cobra.Command {
	cmd.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// report prints value as JSON under --json, and otherwise lets text lay it out in tabbed columns.
func (a *app) report(cmd *cobra.Command, value any, text func(w io.Writer)) error {
	if a.json {
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(value); err != nil {
			return err
		}
		_, err := cmd.OutOrStdout().Write(terminal.CleanJSON(encoded.Bytes()))
		return err
	}
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	text(table)
	return table.Flush()
}

// cell keeps a user's or a model's text to one line that cannot drive the terminal.
func cell(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(terminal.Clean(text))
}
