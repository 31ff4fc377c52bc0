package importer

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security/audit"
)

// importPairings lets in those whom OpenClaw had. A request that still waits is made again by writing again.
func (m *move) importPairings(ctx context.Context) {
	var channel, account, sender string
	rows := 0
	err := m.shared.each(ctx, "channel_pairing_allow_entries", `SELECT channel_key, account_id, entry FROM channel_pairing_allow_entries ORDER BY 1, 2, 3`,
		nil, []any{&channel, &account, &sender}, func() error {
			rows++
			m.importPairing(ctx, channel, account, sender)
			return nil
		})
	if err != nil {
		m.fail("pairing", "openclaw.sqlite", err)
		return
	}
	for _, name := range m.Source.list("credentials") {
		stem, ok := strings.CutSuffix(name, "-allowFrom.json")
		// Beside the table, a file is a leftover, and may name someone who has since been removed.
		if !ok || rows > 0 {
			continue
		}
		var file struct {
			AllowFrom []loose `json:"allowFrom"`
		}
		if err := readJSON(m.Source.path("credentials", name), &file); err != nil {
			m.fail("pairing", name, err)
			continue
		}
		channel, account, _ = strings.Cut(stem, "-")
		for _, sender := range file.AllowFrom {
			m.importPairing(ctx, channel, account, string(sender))
		}
	}
}

func (m *move) importPairing(ctx context.Context, channel, account, sender string) {
	channel, account = strings.ToLower(channel), cmp.Or(strings.ToLower(account), "default")
	sender = sender[strings.LastIndexByte(sender, ':')+1:]
	if channel == "slack" {
		sender = strings.ToUpper(sender)
	}
	name := channel + ":" + account + ":" + sender
	item := Item{Kind: "pairing", Name: name, Status: Imported}
	switch {
	case !slices.Contains(configs.ChatServices(), channel):
		item.Status, item.Note = Unsupported, "Crewgate connects to "+strings.Join(configs.ChatServices(), ", ")
	case sender == "" || sender == "*":
		item.Status, item.Note = Ignored, "a pairing names one person"
	case m.imported(ctx, "pairing:"+name):
		item.Status = Unchanged
	default:
		now := time.Now().UnixMilli()
		trail := audit.New(m.db, func() *configs.Config { return m.cfg }, slog.New(slog.DiscardHandler))
		err := m.db.Commit(ctx, done("pairing:"+name),
			store.AddPairing(store.Pairing{Account: channel + ":" + account, Sender: sender, Code: rand.Text()[:8], RequestedAt: now, ApprovedAt: now}),
			trail.Write(audit.Record{Kind: audit.Pairing, User: owner().User, Outcome: "approved", Subject: channel + ":" + sender + " with the account " + account, Reason: "imported from OpenClaw"}))
		if err != nil {
			item.Status, item.Note = Failed, err.Error()
		}
	}
	m.add(item)
}
