package importer

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

// job is one of OpenClaw's. Its own fields hide those of ours that it spells in more ways.
type job struct {
	agents.JobSpec
	ID             loose  `json:"id"`
	JobID          loose  `json:"jobId"`
	DeclarationKey string `json:"declarationKey"`
	SessionKey     string `json:"sessionKey"`
	Owner          struct {
		SessionKey string `json:"sessionKey"`
	} `json:"owner"`
	Trigger  any    `json:"trigger"`
	Created  moment `json:"createdAtMs"`
	Schedule struct {
		agents.Schedule
		Kind      word   `json:"kind"`
		EveryMs   whole  `json:"everyMs"`
		AnchorMs  whole  `json:"anchorMs"`
		StaggerMs whole  `json:"staggerMs"`
		AtMs      moment `json:"atMs"`
		Cron      string `json:"cron"`
	} `json:"schedule"`
	Payload struct {
		agents.JobPayload
		Kind           word  `json:"kind"`
		TimeoutSeconds whole `json:"timeoutSeconds"`
		// The rest were the delivery, before it had a place of its own.
		Deliver  *bool  `json:"deliver"`
		Channel  string `json:"channel"`
		Provider string `json:"provider"`
		To       loose  `json:"to"`
	} `json:"payload"`
	Delivery *struct {
		agents.JobDelivery
		To       loose `json:"to"`
		ThreadID loose `json:"threadId"`
	} `json:"delivery"`
}

func (m *move) importSchedules(ctx context.Context) {
	var name string
	var document []byte
	rows := 0
	err := m.shared.each(ctx, "cron_jobs", `SELECT job_id, job_json FROM cron_jobs ORDER BY job_id`, nil, []any{&name, &document}, func() error {
		rows++
		m.importJob(ctx, name, document)
		return nil
	})
	if err != nil {
		m.fail("schedule", "openclaw.sqlite", err)
	}
	if rows > 0 || err != nil {
		return
	}
	var file json.RawMessage
	var list struct {
		Jobs []json.RawMessage `json:"jobs"`
	}
	if err = readJSON(m.Source.path("cron", "jobs.json"), &file); bytes.HasPrefix(file, []byte("[")) {
		err = json.Unmarshal(file, &list.Jobs)
	} else if err == nil {
		err = json.Unmarshal(file, &list)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.fail("schedule", "jobs.json", err)
	}
	for i, document := range list.Jobs {
		m.importJob(ctx, fmt.Sprintf("jobs[%d]", i), document)
	}
}

func (m *move) importJob(ctx context.Context, place string, document []byte) {
	var j job
	err := json.Unmarshal(document, &j)
	item := Item{Kind: "schedule", Name: cmp.Or(j.Name, place), Status: Imported}
	item.As = cmp.Or(string(j.ID), string(j.JobID), uuid.NewSHA1(uuid.Nil, []byte(j.Name+j.Payload.Message+j.Payload.Text)).String())
	spec := m.specOf(j)
	switch {
	case err != nil:
		item.Status, item.Note = Failed, err.Error()
	case j.isHousekeeping():
		item.Status, item.Note = Ignored, "OpenClaw made it for its own upkeep"
	case m.imported(ctx, "schedule:"+item.As):
		item.Status = Unchanged
	case j.Trigger != nil || !slices.Contains([]string{"at", "every", "cron"}, spec.Schedule.Kind) || !slices.Contains([]string{"", "agentTurn", "systemEvent"}, spec.Payload.Kind):
		item.Status, item.Note = Unsupported, "a job here sends an agent a message at set times; to run a command or check a condition, have the agent do it"
	default:
		item.Status, item.Note = m.addJob(ctx, item.As, j, spec)
	}
	if item.Status != Imported && item.Status != Unchanged {
		item.As = ""
	}
	m.add(item)
}

func (j job) isHousekeeping() bool {
	maker, _, _ := strings.Cut(j.DeclarationKey, ":")
	return slices.Contains([]string{"heartbeat", "memory-core", "skill-collection-review"}, maker) ||
		j.Payload.Kind == "heartbeat" || strings.HasPrefix(j.Payload.Message+j.Payload.Text, "__openclaw_")
}

func (m *move) specOf(j job) agents.JobSpec {
	spec, schedule, payload := j.JobSpec, j.Schedule.Schedule, j.Payload.JobPayload
	spec.Schedule, spec.Payload = &schedule, &payload
	schedule.Kind, schedule.EveryMs = string(j.Schedule.Kind), int64(j.Schedule.EveryMs)
	schedule.AnchorMs, schedule.StaggerMs = int64(j.Schedule.AnchorMs), int64(j.Schedule.StaggerMs)
	payload.Kind = strings.NewReplacer("agentturn", "agentTurn", "systemevent", "systemEvent").Replace(string(j.Payload.Kind))
	payload.TimeoutSeconds = uint32(min(j.Payload.TimeoutSeconds, math.MaxUint32))
	if schedule.Expr = cmp.Or(schedule.Expr, j.Schedule.Cron); schedule.At == "" && !j.Schedule.AtMs.IsZero() {
		schedule.At = j.Schedule.AtMs.UTC().Format(time.RFC3339)
	}
	switch {
	case schedule.Kind == "" && schedule.At != "":
		schedule.Kind = "at"
	case schedule.Kind == "" && schedule.Expr != "":
		schedule.Kind = "cron"
	case schedule.Kind == "":
		schedule.Kind = "every"
	}
	if schedule.Kind == "at" {
		// OpenClaw takes a time without an offset for UTC.
		schedule.TZ = cmp.Or(schedule.TZ, "UTC")
	} else if schedule.Kind == "every" && schedule.AnchorMs == 0 && !j.Created.IsZero() {
		schedule.AnchorMs = j.Created.UnixMilli()
	}
	if slices.Contains(payload.ToolsAllow, "*") {
		payload.ToolsAllow = nil
	}
	return spec
}

// addJob switches off a job that cannot run as it did, and leaves the rest to the owner.
func (m *move) addJob(ctx context.Context, id string, j job, spec agents.JobSpec) (status, note string) {
	spec.Payload.Message, spec.Payload.Text = m.paths.Text(spec.Payload.Message), m.paths.Text(spec.Payload.Text)
	if key, named := strings.CutPrefix(spec.SessionTarget, "session:"); named {
		spec.SessionTarget, j.SessionKey = "current", key
	}
	agent := strings.ToLower(cmp.Or(spec.AgentID, m.cfg.Agents.Default))
	var there route
	if spec.SessionTarget == "current" {
		there = m.routeOfJob(agent, j.SessionKey)
	}
	spec.Delivery, note = m.deliveryOf(j, agent)
	if author := m.routeOfJob(agent, cmp.Or(j.Owner.SessionKey, j.SessionKey)); !author.who.Owner {
		spec.Enabled, note = new(false), "it is switched off, as it was set up by "+author.who.User+", who is no owner, and would run with an owner's rights"
	} else if strings.Contains(author.name, ":group:") || strings.Contains(author.name, ":channel:") {
		spec.Enabled, note = new(false), "it is switched off, as anyone in a group may have set it up, and it would run with an owner's rights"
	}
	write, err := agents.ImportedJob(m.cfg, id, spec, owner(), there.key)
	if err != nil {
		note = "it is switched off, and has no model or delivery of its own: " + err.Error()
		spec.Enabled, spec.Delivery, spec.Payload.Model, spec.Payload.Thinking = new(false), nil, "", ""
		write, err = agents.ImportedJob(m.cfg, id, spec, owner(), there.key)
	}
	if err == nil {
		err = m.db.Commit(ctx, write, done("schedule:"+id))
	}
	switch {
	case errors.Is(err, store.ErrStale):
		return Kept, "there is a job with its id"
	case err != nil && spec.Schedule.Kind == "at" && strings.Contains(err.Error(), "no time to come"):
		return Ignored, "its time has passed"
	case err != nil:
		return Failed, err.Error()
	}
	return Imported, note
}

func (m *move) routeOfJob(agent, key string) route {
	if known, ok := m.routes[strings.ToLower(key)]; ok {
		return known
	}
	r := m.routeOf(agent, conversation{key: key})
	if session, err := agents.ImportedSession(r.agent, r.who, r.name); err == nil {
		r.key = session.Key
	}
	return r
}

// deliveryOf fixes OpenClaw's "last" to one chat, as no later conversation moves a delivery here.
func (m *move) deliveryOf(j job, agent string) (d *agents.JobDelivery, note string) {
	d = &agents.JobDelivery{Channel: cmp.Or(j.Payload.Channel, j.Payload.Provider), To: string(j.Payload.To)}
	if given := j.Delivery; given != nil {
		d = &given.JobDelivery
		d.To, d.ThreadID = string(given.To), string(given.ThreadID)
	} else if j.Payload.Deliver != nil && !*j.Payload.Deliver {
		d.Mode = "none"
	}
	if d.Mode = strings.ToLower(d.Mode); d.Mode != "" && d.Mode != "announce" && d.Mode != "deliver" {
		return d, ""
	}
	d.Mode, d.Channel = "announce", strings.TrimPrefix(strings.ToLower(d.Channel), "last")
	if d.To != "" {
		if service, rest, ok := strings.Cut(d.To, ":"); ok && (service == "tg" || slices.Contains(configs.ChatServices(), service)) {
			d.Channel, d.To = cmp.Or(d.Channel, strings.Replace(service, "tg", "telegram", 1)), rest
		}
		if chat, topic, ok := strings.Cut(d.To, ":topic:"); ok {
			d.To, d.ThreadID = chat, topic
		}
		return d, ""
	}
	last := m.routes["agent:"+agent+":"+cmp.Or(m.mainKey, "main")].last
	if !last.FromOwner(m.cfg) || d.Channel != "" && d.Channel != last.Channel {
		return &agents.JobDelivery{Mode: "none"}, "its answers stay in its session, as no owner's chat is known to be the last one; `crewgate cron edit` sends them to one"
	}
	d.Channel, d.AccountID, d.To = last.Channel, last.Account, "user:"+last.SenderID
	return d, ""
}
