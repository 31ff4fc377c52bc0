package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/backup"
	"github.com/crewgate/crewgate/cmd/crewgate/internal/importer"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/convert"
)

func (a *app) importCommand() *cobra.Command {
	var dryRun bool
	openclaw := a.reports(&cobra.Command{
		Use:   "openclaw [DIR]",
		Short: "Take over OpenClaw's config, keys, workspaces, skills, approvals, pairings, schedules and conversations",
		Long: "Take over OpenClaw's config, keys, workspaces, skills, approvals, pairings, schedules and conversations.\n\n" +
			"DIR is its state folder, by default $OPENCLAW_STATE_DIR or ~/.openclaw, or a config file. It is only read.\n" +
			"A second run adds what is new there, and keeps what you have changed here. Exits 1 if any item failed.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.importOpenClaw(cmd, strings.Join(args, ""), dryRun)
		},
	})
	openclaw.Flags().BoolVar(&dryRun, "dry-run", false, "report what would happen, and change nothing")
	cmd := &cobra.Command{Use: "import", Short: "Move in from another gateway", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(openclaw)
	return cmd
}

func (a *app) importOpenClaw(cmd *cobra.Command, from string, dryRun bool) error {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	opts := importer.Options{Config: a.configOptions(), DryRun: dryRun}
	home, _, err := configs.Locate(opts.Config)
	if err != nil {
		return err
	}
	opts.Database, opts.URL = databaseFile(home), storageURL(opts.Config)
	if opts.Source, err = importer.Find(from, opts.Config); err != nil {
		return err
	}
	if !dryRun {
		lock, err := takeState(ctx, home, lockPatience, false)
		if err != nil {
			return err
		}
		defer lock.Close()
		if err := backup.CheckWhole(home); err != nil {
			return err
		}
	}
	report, err := importer.Run(ctx, opts)
	if err != nil {
		return err
	}
	if err := a.report(cmd, report, func(w io.Writer) { printImport(w, report) }); err != nil || report.OK {
		return err
	}
	return exitCode(1)
}

func printImport(w io.Writer, r importer.Report) {
	fmt.Fprintf(w, "From %s to %s\n\nConfig keys\n", cell(cmp.Or(r.Source.State, r.Source.Config)), cell(r.Home))
	verdicts := map[string]int{}
	for _, verdict := range []string{convert.Mapped, convert.Ignored, convert.Unsupported} {
		for _, key := range r.Keys {
			if key.Verdict == verdict {
				verdicts[verdict]++
				fmt.Fprintf(w, "  %s\t%s\n", verdict, describeImported(key.Key, key.As, key.Note))
			}
		}
	}
	fmt.Fprintf(w, "  %d mapped, %d ignored, %d unsupported\n\nThe rest\n", verdicts[convert.Mapped], verdicts[convert.Ignored], verdicts[convert.Unsupported])
	for _, item := range r.Items {
		fmt.Fprintf(w, "  %s\t%s\t%s\n", item.Status, item.Kind, describeImported(item.Name, item.As, item.Note))
	}
	printDifferences(w, "Stricter than OpenClaw", r.Stricter)
	printDifferences(w, "Looser than OpenClaw", r.Looser)
	if !r.OK {
		fmt.Fprint(w, "\nSome items failed, and only they were left out. Import again once they are corrected.")
	}
	if r.DryRun {
		fmt.Fprintln(w, "\nThis was a dry run: nothing was changed.")
	} else {
		fmt.Fprintln(w, "\nNext: stop OpenClaw, which has the same port and bots. Then `crewgate doctor`, and `crewgate gateway`.")
	}
}

func describeImported(name, as, note string) string {
	if as != "" {
		name += " -> " + as
	}
	if note != "" {
		name += " (" + note + ")"
	}
	return cell(name)
}

func printDifferences(w io.Writer, heading string, differences []importer.Difference) {
	if len(differences) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
	}
	for _, d := range differences {
		fmt.Fprintf(w, "  %s\n", d.What)
		if strings.HasPrefix(d.Value, "[") {
			d.Value = "'" + d.Value + "'"
		}
		if d.Key != "" {
			fmt.Fprintf(w, "    As before: crewgate config set %s %s\n", d.Key, d.Value)
		}
	}
}
