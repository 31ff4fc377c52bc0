package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/crewgate/crewgate/internal/telemetry"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/tools/internal/output"
)

const (
	subjectBytes = 300
	// nodesReturn is how long after a start, or the end of a replica, a call waits for its node to dial again.
	nodesReturn = 8 * time.Second
)

// Judged is the detail of a decision's audit record.
type Judged struct {
	Case
	Verdict
}

// admit returns no error only for a call that may run now, as inv describes it.
//
// An approval can take minutes, so the call is then judged afresh: a denial that
// came meanwhile wins, and if the call would now do something else it is asked again.
func (d *Door) admit(ctx context.Context, inv *invocation) (Result, error) {
	var result Result
	for approved := ""; ; *inv = *d.invoke(d.parts.Config(), inv.Call) {
		judged, err := d.decide(ctx, inv)
		if err != nil {
			return Result{Refusal: refusalOf(ctx)}, fmt.Errorf("the call could not be judged, so it did not run: %w", err)
		}
		record := d.parts.Audit.Write(inv.decisionRecord(judged))
		if judged.Effect == security.Deny || judged.Flaw != "" {
			inv.Journal.Defer(record)
			return refuse(inv, judged.Verdict)
		}
		if judged.Effect == security.Allow {
			if err := d.heedEarlierDenial(ctx, inv); err != nil {
				return Result{Refusal: cmp.Or(refusalOf(ctx), NotApproved)}, err
			}
			inv.Journal.Defer(record)
			return result, nil
		}
		q, err := d.question(ctx, inv, judged.Decision, record)
		switch {
		case err != nil:
			// Nobody is troubled with a call that would fail anyway.
			inv.Journal.Defer(record)
			return Result{Refusal: refusalOf(ctx)}, err
		case q.Digest == approved:
			return result, nil
		}
		if result, err = d.ask(ctx, inv, q, judged.PassesOnSilence); err != nil {
			return result, err
		}
		approved = q.Digest
	}
}

func (d *Door) heedEarlierDenial(ctx context.Context, inv *invocation) error {
	if !inv.Resumed {
		return nil
	}
	earlier, err := d.parts.Approvals.Recall(ctx, inv.Run, inv.Key)
	if err == nil && earlier.Status == approvals.Denied {
		return denial(earlier)
	}
	return err
}

func refusalOf(ctx context.Context) Refusal {
	if ctx.Err() != nil {
		return Interrupted
	}
	return ""
}

func (d *Door) decide(ctx context.Context, inv *invocation) (j Judged, err error) {
	// A name that a model made up is no subject, as there is no end of those.
	ctx, work := d.parts.Telemetry.Begin(ctx, telemetry.Decision(), "unknown")
	defer func() {
		work.About(cmp.Or(inv.tool.Name, "unknown"))
		work.SetAttributes(attribute.String("gen_ai.tool.call.id", output.Head(inv.ID, 128)), attribute.String("crewgate.severity", string(j.Severity)))
		if err != nil {
			work.Finish("error", true)
		} else {
			work.Finish(j.outcome(), false)
		}
	}()
	if inv.Caller, err = Situate(ctx, d.parts.DB, inv.cfg, inv.Caller); err != nil {
		return j, err
	}
	inv.door, inv.jobs, inv.network = d, d.jobs, d.network
	req, flaw := d.examine(ctx, inv)
	if flaw != nil && inv.site.Host == security.OnNode && inv.place == nil && time.Now().Before(d.nodesDue()) {
		waiting, cancel := context.WithDeadline(ctx, d.nodesDue())
		d.places.nodes.Await(waiting, inv.site.Node)
		cancel()
		req, flaw = d.examine(ctx, inv)
	}
	if ctx.Err() != nil {
		return j, context.Cause(ctx)
	}
	if req.Exposure, err = ExposureOf(ctx, d.parts.DB, inv.Caller, &req); err != nil {
		return j, err
	}
	j.Case = Case{Caller: inv.Caller, Exposure: req.Exposure, Tool: output.Head(inv.Name, 128), Args: cmp.Or(strings.TrimSpace(inv.Args), "{}"), Plan: inv.planned, Scanned: inv.scanned, Change: req.Change}
	if j.Decision = security.Decide(inv.cfg, req); flaw != nil {
		j.Flaw = flaw.Error()
	}
	if err := d.weigh(ctx, inv, &req, &j); err != nil {
		return j, err
	}
	if j.Effect == security.Ask {
		if req.Grants, err = approvals.Held(ctx, d.parts.DB, req.Sender, req.Agent, inv.Caller.SessionID); len(req.Grants) > 0 {
			j.Grants, j.Decision = req.Grants, security.Decide(inv.cfg, req)
		}
	}
	if err == nil && flaw == nil {
		err = d.askHooks(ctx, inv, &req, &j)
	}
	inv.decision = j.Decision
	return j, err
}

// nodesDue is until when a node that is not connected may only be on its way.
func (d *Door) nodesDue() time.Time {
	if lost := d.places.nodes.LostAt(); d.parts.DB.Shared() && lost.After(d.since) {
		return lost.Add(nodesReturn)
	}
	return d.since.Add(nodesReturn)
}

// refuse tells the model why, and what is left for it to do.
func refuse(inv *invocation, v Verdict) (Result, error) {
	if inv.tool.Name == "" {
		return Result{Refusal: Denied}, errors.New(v.Flaw)
	}
	if v.Effect != security.Deny {
		return Result{Refusal: Invalid}, errors.New(v.Flaw)
	}
	advice := "Do the work another way that the policy allows, or tell the person what you needed."
	var fixes []string
	for _, step := range v.Deciding() {
		if step.Fix == nil {
			fixes = nil
			break
		}
		fixes = append(fixes, step.Fix.Text)
	}
	if fixes != nil {
		advice += " To allow it, the owner can " + strings.Join(slices.Compact(fixes), ", and ") + "."
	}
	return Result{Refusal: Denied}, fmt.Errorf("%s is denied: %s\n%s", inv.tool.Name, v.Reason(), advice)
}

func (inv *invocation) subject() string {
	return output.Head(inv.secrets.Mask(inv.intent.subject), subjectBytes)
}

func (inv *invocation) record(kind, outcome string, severity security.Severity, reason string) audit.Record {
	return audit.Record{
		Kind: kind, RunID: inv.RunID, CallID: output.Head(inv.ID, 128), Session: inv.Caller.SessionKey, Agent: inv.Caller.Agent,
		User: inv.Caller.Sender.User, Tool: output.Head(security.ToolName(inv.Name), 128),
		Outcome: outcome, Severity: string(severity), Subject: inv.intent.subject, Reason: reason,
	}
}

func (j Judged) outcome() string {
	if j.Flaw != "" && j.Effect != security.Deny {
		return string(Invalid)
	}
	return string(j.Effect)
}

func (inv *invocation) decisionRecord(j Judged) audit.Record {
	record := inv.record(audit.Decision, j.outcome(), j.Severity, j.Reason())
	if record.Outcome == string(Invalid) {
		record.Reason = j.Flaw
	}
	// Plain data always encodes.
	record.Detail, _ = json.Marshal(j)
	return record
}
