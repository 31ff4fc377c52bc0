package manage

import (
	"context"
	"errors"
	"fmt"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools"
)

// Updater replaces the running program.
type Updater interface {
	// Stage fetches and verifies a release, once for each call, and says in words how things stand.
	Stage(ctx context.Context, from configs.Update, call string) (staged bool, report string, err error)
	// Restart returns at once. The gateway then stops, and tries what was staged.
	Restart()
}

func needsSource(cfg *configs.Config) error {
	if cfg.Update.Source == "" {
		return errors.New("there is nowhere to update from; the owner can set update.source and update.publicKey")
	}
	return nil
}

// Update stages a release for an owner. It gives answer the report, and then restarts if there is one.
func (m *Manager) Update(ctx context.Context, who security.Principal, answer func(restarting bool, report string)) error {
	return m.update(ctx, m.opts.Config.Current(), audit.Record{User: who.User}, "", answer)
}

func (m *Manager) update(ctx context.Context, cfg *configs.Config, by audit.Record, call string, answer func(bool, string)) error {
	if m.opts.Updater == nil {
		return errors.New("only a running `crewgate gateway` on SQLite can update itself; with storage.url, install the new release and restart the replicas")
	}
	if err := needsSource(cfg); err != nil {
		return err
	}
	by.Kind, by.Outcome, by.Subject = audit.Update, "requested", cfg.Update.Source
	if err := m.opts.DB.Commit(ctx, m.opts.Audit.Write(by)); err != nil {
		return fmt.Errorf("the update cannot be audited, so it was not made: %w", err)
	}
	staged, report, err := m.opts.Updater.Stage(ctx, cfg.Update, call)
	if err != nil {
		return fmt.Errorf("nothing was installed: %s", security.MaskAll(err.Error(), cfg.Secrets()))
	}
	if answer(staged, report); staged {
		m.opts.Updater.Restart()
	}
	return nil
}

func (m *Manager) intendUpdate(use tools.Use) (tools.Intent, error) {
	from := use.Config.Update
	return tools.Intent{
		Subject: from.Source,
		Preview: fmt.Sprintf("Install the release at %s, if it is newer and signed by %s, and restart the gateway.", from.Source, from.PublicKey),
		Run: says(func(ctx context.Context) (text string, err error) {
			if err = use.Journal.Commit(ctx); err == nil {
				err = m.update(ctx, use.Config, authorOf(use), callOf(use), func(_ bool, report string) { text = report })
			}
			return text, err
		}),
	}, needsSource(use.Config)
}
