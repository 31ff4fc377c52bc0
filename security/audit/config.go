package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security/audit/internal/scrub"
)

// snapshot is what the trail last recorded of the config.
type snapshot struct {
	Settings map[string]scrub.Setting `json:"settings"`
	// Errors are those for which the files were refused.
	Errors []string `json:"errors,omitempty"`
}

// configDetail is the detail of a Config record.
type configDetail struct {
	File    string   `json:"file"`
	Changes []change `json:"changes,omitempty"`
	Errors  []string `json:"errors,omitempty"`
}

type change struct {
	Key           string          `json:"key"`
	Old           json.RawMessage `json:"old,omitempty"`
	New           json.RawMessage `json:"new,omitempty"`
	SecretChanged bool            `json:"secretChanged,omitempty"`
}

// Reconfigured records how the config in force differs from the last one recorded,
// and the errors of a load that was refused. Call it at start and after each
// reload; it records nothing twice.
func (t *Trail) Reconfigured(ctx context.Context, state configs.State) error {
	t.comparing.Lock()
	defer t.comparing.Unlock()
	defer func() { t.started = true }()
	for {
		// Every replica sees the same change, and the first records it.
		if err := t.recordConfig(ctx, state); !errors.Is(err, store.ErrStale) {
			return err
		}
	}
}

func (t *Trail) recordConfig(ctx context.Context, state configs.State) error {
	cfg := t.config()
	now, err := snapshotOf(cfg, state)
	if err != nil {
		return err
	}
	var last snapshot
	recorded, err := t.db.AuditedConfig(ctx)
	if err == nil {
		// If it cannot be read, every setting is recorded afresh.
		_ = json.Unmarshal([]byte(recorded), &last)
	} else if !errors.Is(err, store.ErrNotFound) {
		return err
	}
	reason := "reloaded"
	if last.Settings == nil {
		reason = "the first config"
	} else if !t.started {
		reason = "changed while the gateway was down"
	}

	var writes []store.Write
	record := func(r Record, detail configDetail) {
		r.Kind, r.Reason, detail.File = Config, reason, cfg.Path
		r.Detail, _ = json.Marshal(detail) // Its raw parts were decoded or encoded just now.
		writes = append(writes, t.Write(r))
	}
	changes := changesBetween(last.Settings, now.Settings)
	if mended := len(last.Errors) > 0 && len(now.Errors) == 0; len(changes) > 0 || mended {
		record(Record{Outcome: "applied", Subject: summary(changes, last.Settings == nil)}, configDetail{Changes: changes})
	}
	if len(now.Errors) > 0 && !slices.Equal(now.Errors, last.Errors) {
		record(Record{Outcome: "refused", Subject: now.Errors[0]}, configDetail{Errors: now.Errors})
	}
	if len(writes) == 0 {
		return nil
	}
	text, err := json.Marshal(now)
	if err != nil {
		return err
	}
	return t.db.Commit(ctx, append(writes, store.SetAuditedConfig(recorded, string(text)))...)
}

func snapshotOf(cfg *configs.Config, state configs.State) (s snapshot, err error) {
	scrubber := scrub.New(cfg.Secrets())
	for _, issue := range state.Issues {
		if state.Stale && issue.Level == configs.LevelError {
			s.Errors = append(s.Errors, scrubber.Text(issue.String(), maxLine))
		}
	}
	plain, err := json.Marshal(cfg)
	if err != nil {
		return s, err
	}
	redacted, err := cfg.Get("")
	if err != nil {
		return s, err
	}
	s.Settings, err = scrubber.Settings(plain, redacted)
	return s, err
}

func changesBetween(last, now map[string]scrub.Setting) (changes []change) {
	for key, is := range now {
		if was := last[key]; was.Mark != is.Mark || !bytes.Equal(was.Value, is.Value) {
			changes = append(changes, change{key, was.Value, is.Value, bytes.Equal(was.Value, is.Value)})
		}
	}
	for key, was := range last {
		if _, kept := now[key]; !kept {
			changes = append(changes, change{Key: key, Old: was.Value})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return strings.Compare(a.Key, b.Key) })
	return changes
}

func summary(changes []change, first bool) string {
	const named = 5
	if first {
		return fmt.Sprintf("%d settings", len(changes))
	}
	if len(changes) == 0 {
		return "the errors are gone, and no setting changed"
	}
	var keys []string
	for _, c := range changes[:min(len(changes), named)] {
		keys = append(keys, c.Key)
	}
	if len(changes) > named {
		keys = append(keys, fmt.Sprintf("and %d more", len(changes)-named))
	}
	return strings.Join(keys, ", ")
}
