package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/cmd/crewgate/internal/doctor"
	"github.com/crewgate/crewgate/configs"
)

func (a *app) doctorCommand() *cobra.Command {
	subject := doctor.Installation{Version: version}
	cmd := &cobra.Command{
		Use: "doctor", Short: "Find what is wrong, missing or risky, and say how to fix it; exits 1 on errors", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if subject.Home, _, err = configs.Locate(a.configOptions()); err != nil {
				return err
			}
			subject.Database, subject.Gateway = cmp.Or(storageURL(a.configOptions()), databaseFile(subject.Home)), a.runningGateway(subject.Home)
			if subject.Config, subject.Issues = configs.Load(a.configOptions()); subject.Config != nil {
				subject.Address = listenAddress(subject.Config.Gateway)
			}
			return a.reportChecks(cmd, doctor.Examine(cmd.Context(), subject))
		},
	}
	cmd.Flags().BoolVar(&subject.TryModels, "try-models", false, "also make one paid call of a few tokens to each model")
	return a.reports(cmd)
}

// runningGateway returns nil if none serves the state folder.
func (a *app) runningGateway(home string) doctor.Caller {
	if _, served := servedURL(home); !served {
		return nil
	}
	target, err := a.target()
	return func(ctx context.Context, method string, result any) error {
		if err != nil {
			return err
		}
		return callOnce(ctx, target, method, struct{}{}, result)
	}
}

func (a *app) reportChecks(cmd *cobra.Command, checks []doctor.Check) error {
	result := struct {
		OK     bool           `json:"ok"`
		Checks []doctor.Check `json:"checks"`
	}{!slices.ContainsFunc(checks, func(c doctor.Check) bool { return c.Status == doctor.Error }), checks}
	err := a.report(cmd, result, func(w io.Writer) {
		for _, c := range checks {
			fmt.Fprintf(w, "%s\t%s\t%s\n", c.Status, c.Name, cell(c.Finding))
			if c.Fix != "" {
				fmt.Fprintf(w, "\t\tFix: %s\n", cell(c.Fix))
			}
		}
	})
	if err == nil && !result.OK {
		return exitCode(1)
	}
	return err
}
