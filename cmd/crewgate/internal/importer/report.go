package importer

import (
	"fmt"

	"github.com/crewgate/crewgate/configs/convert"
	"github.com/crewgate/crewgate/security"
)

// What became of an Item.
const (
	Imported = "imported"
	// Unchanged was imported before.
	Unchanged = "unchanged"
	// Kept has been changed here, or was here first, and stays as it is.
	Kept        = "kept"
	Ignored     = convert.Ignored
	Unsupported = convert.Unsupported
	Failed      = "failed"
)

// Report says what an import did, or would do. It holds no secret.
type Report struct {
	Source Source `json:"source"`
	Home   string `json:"home"`
	Config string `json:"config"`
	DryRun bool   `json:"dryRun"`
	// OK says that no item failed.
	OK    bool          `json:"ok"`
	Keys  []convert.Key `json:"keys"`
	Items []Item        `json:"items"`
	// Stricter and Looser are the defaults that differ from OpenClaw's and are in force.
	Stricter []Difference `json:"stricter"`
	Looser   []Difference `json:"looser"`
}

// Item is anything but a config key.
type Item struct {
	// Kind is agent, variable, credential, approvals, pairing, session, schedule or files.
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Status string `json:"status"`
	// As is its name or place here, if that differs.
	As   string `json:"as,omitempty"`
	Note string `json:"note,omitempty"`
}

func (m *move) add(item Item) { m.report.Items = append(m.report.Items, item) }

func (m *move) fail(kind, name string, err error) {
	m.add(Item{Kind: kind, Name: name, Status: Failed, Note: err.Error()})
}

func (m *move) finishReport() Report {
	r := m.report
	r.Source, r.Home, r.Config, r.DryRun, r.OK = m.Source, m.home, m.configPath, m.DryRun, true
	r.Stricter, r.Looser = stricter(m.cfg), looser(m.cfg)
	// A job's name is free text, and an error can quote any.
	hide := func(text string) string { return security.MaskAll(text, m.secrets) }
	for i, key := range r.Keys {
		r.Keys[i].Key, r.Keys[i].As, r.Keys[i].Note = m.mask(key.Key), m.mask(key.As), m.mask(key.Note)
	}
	for i, item := range r.Items {
		if r.Items[i].Name, r.Items[i].As, r.Items[i].Note = m.mask(item.Name), m.mask(item.As), m.mask(item.Note); item.Kind == "schedule" {
			r.Items[i].Name, r.Items[i].Note = hide(item.Name), hide(item.Note)
		}
		r.OK = r.OK && item.Status != Failed
	}
	return r
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
