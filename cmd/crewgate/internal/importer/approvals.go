package importer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/convert"
)

const approvalsFile = "exec-approvals.json"

// closedApprovals stands in for approvals that cannot be read, since they may have been stricter than the config.
const closedApprovals = `{"version": 1, "defaults": {"security": "allowlist", "ask": "always", "askFallback": "deny"}}` + "\n"

func (m *move) readApprovals(ctx context.Context) ([]byte, error) {
	document, err := m.shared.text(ctx, "exec_approvals_config", `SELECT raw_json FROM exec_approvals_config ORDER BY config_key <> 'current'`)
	if document != nil || err != nil {
		return document, err
	}
	return convert.JSON(m.Source.path(approvalsFile))
}

func (m *move) importApprovals(ctx context.Context, trial configs.Options) error {
	text, err := m.readApprovals(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var warnings []string
	if err == nil {
		text, warnings, err = convert.Approvals(text, m.paths, trial)
	}
	file := filepath.Join(m.home, approvalsFile)
	item := Item{Kind: "approvals", Name: approvalsFile, Status: Imported, Note: strings.Join(warnings, "; ")}
	ours, absent := os.ReadFile(file)
	switch free := absent != nil && !m.imported(ctx, approvalsFile) || string(ours) == closedApprovals; {
	case err != nil && free:
		item.Status, item.Note, text = Failed, fmt.Sprintf("%v; until this is corrected and imported, every command on this machine asks first", err), []byte(closedApprovals)
	case err != nil:
		item.Status, item.Note, text = Failed, err.Error(), nil
	case bytes.Equal(ours, text):
		item.Status, item.Note, text = Unchanged, "", nil
	case !free:
		item.Status, item.Note, text = Kept, "yours differ from OpenClaw's; compare the two, as OpenClaw's may be stricter", nil
	}
	if m.add(item); text == nil {
		return nil
	}
	// The report tells of the defaults in force.
	_ = json.Unmarshal(text, &struct{ Defaults *configs.ExecRules }{&m.cfg.ExecApprovals.Defaults})
	if m.DryRun {
		return nil
	}
	if err := renameio.WriteFile(file, text, 0o600); err != nil || item.Status == Failed {
		return err
	}
	return m.db.Commit(ctx, done(approvalsFile))
}
