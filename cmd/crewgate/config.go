package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
)

func (a *app) configCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "config", Short: "Check, read and change the config"}
	cmd.AddCommand(
		a.reports(&cobra.Command{
			Use: "check", Short: "List the config's errors and warnings; exits 1 on errors",
			Args: cobra.NoArgs, RunE: a.checkConfig,
		}),
		a.reports(&cobra.Command{
			Use: "get [KEY]", Short: "Print the value in force, with secrets hidden",
			Args: cobra.MaximumNArgs(1), RunE: a.getConfig,
		}),
		&cobra.Command{
			Use: "set KEY VALUE", Short: "Change one key, keeping the rest of the file as it is",
			Long:    "Change one key, keeping the rest of the file as it is. VALUE is JSON, or else text.",
			Example: "  crewgate config set agents.defaults.model ollama/qwen3\n  crewgate config set security.budgets.daily.usd 5",
			Args:    cobra.ExactArgs(2),
			RunE: func(cmd *cobra.Command, args []string) error {
				return a.editConfig(cmd, configs.Change{Path: args[0], Value: jsonOrText(args[1])})
			},
		},
		&cobra.Command{
			Use: "unset KEY", Short: "Remove one key", Args: cobra.ExactArgs(1),
			RunE: func(cmd *cobra.Command, args []string) error { return a.editConfig(cmd, configs.Change{Path: args[0]}) },
		},
		&cobra.Command{
			Use: "rollback", Short: "Go back to the last good config, or to the one before it",
			Args: cobra.NoArgs, RunE: a.rollBackConfig,
		},
		a.reports(&cobra.Command{
			Use: "schema", Short: "Print the config's JSON Schema, for an editor", Args: cobra.NoArgs,
			Example: "  crewgate config schema > ~/.crewgate/crewgate.schema.json",
			RunE: func(cmd *cobra.Command, _ []string) error {
				schema, err := configs.Schema()
				if err == nil {
					_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", schema)
				}
				return err
			},
		}),
	)
	return cmd
}

func jsonOrText(value string) json.RawMessage {
	if json.Valid([]byte(value)) {
		return json.RawMessage(value)
	}
	// Encoding a string cannot fail.
	text, _ := json.Marshal(value)
	return text
}

func printIssues(w io.Writer, issues []configs.Issue) {
	for _, issue := range issues {
		fmt.Fprintf(w, "%s: %s\n", issue.Level, cell(issue.String()))
	}
}

func (a *app) checkConfig(cmd *cobra.Command, _ []string) error {
	cfg, issues := configs.Load(a.configOptions())
	result := struct {
		OK     bool            `json:"ok"`
		Issues []configs.Issue `json:"issues"`
	}{cfg != nil, append([]configs.Issue{}, issues...)}
	err := a.report(cmd, result, func(w io.Writer) {
		if printIssues(w, issues); cfg == nil {
			return
		}
		if _, err := os.Stat(cfg.Path); err != nil {
			fmt.Fprintf(w, "There is no %s, so the defaults apply. `crewgate init` writes one.\n", cfg.Path)
		} else {
			fmt.Fprintf(w, "%s is valid.\n", cfg.Path)
		}
	})
	if err == nil && cfg == nil {
		return exitCode(1)
	}
	return err
}

func (a *app) getConfig(cmd *cobra.Command, args []string) error {
	cfg, issues := configs.Load(a.configOptions())
	if cfg == nil {
		printIssues(cmd.ErrOrStderr(), issues)
		return exitCode(1)
	}
	value, err := cfg.Get(strings.Join(args, ""))
	if err != nil {
		return err
	}
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil && !a.json {
		_, err := fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	}
	a.json = true
	return a.report(cmd, value, nil)
}

func (a *app) editConfig(cmd *cobra.Command, change configs.Change) error {
	var issues []configs.Issue
	err := a.changeConfig(cmd.Context(), func() (err error) {
		issues, err = configs.Edit(cmd.Context(), a.configOptions(), change)
		return err
	})
	if err != nil {
		return err
	}
	printIssues(cmd.ErrOrStderr(), issues)
	fmt.Fprintf(cmd.OutOrStdout(), "Changed %s. `crewgate config rollback` undoes it.\n", change.Path)
	return nil
}

func (a *app) rollBackConfig(cmd *cobra.Command, _ []string) error {
	return a.changeConfig(cmd.Context(), func() error {
		done, err := configs.Rollback(cmd.Context(), a.configOptions())
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), done)
		}
		return err
	})
}

// changeConfig makes a change, and returns once a running gateway has taken it up.
func (a *app) changeConfig(ctx context.Context, change func() error) error {
	// The change may replace the very key that the gateway knows us by.
	target, targetErr := a.target()
	if err := change(); err != nil {
		return err
	}
	home, _, _ := configs.Locate(a.configOptions())
	if _, served := servedURL(home); served && targetErr == nil {
		// Should this fail, the gateway's own watch sees the change a moment later.
		_ = callOnce(ctx, target, "config.reload", struct{}{}, nil)
	}
	return nil
}

func (a *app) keyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "key", Short: "Print the owner's key, generating it on first use", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			live, err := configs.Open(a.configOptions())
			if err != nil {
				return err
			}
			if _, err := ensureOwnerKey(a.configOptions(), live); err != nil {
				return err
			}
			key := security.OwnerKey(live.Current())
			if key == "" {
				return fmt.Errorf("gateway.auth.mode is none (%s), so there is no key", live.Current().Source("gateway.auth.mode"))
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), key)
			return err
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use: "new", Short: "Print a random key, for security.apiKeys or a rotation", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), security.NewKey()) },
	})
	return cmd
}
