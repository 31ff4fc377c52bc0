package tools

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/telemetry"
	"github.com/crewgate/crewgate/sandbox"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/approvals"
	"github.com/crewgate/crewgate/security/audit"
	"github.com/crewgate/crewgate/security/network"
	"github.com/crewgate/crewgate/tools/internal/jobs"
	"github.com/crewgate/crewgate/tools/internal/mcp"
	"github.com/crewgate/crewgate/tools/internal/output"
)

// The bounds on a result's text.
const (
	defaultOutput = 50 << 10
	minOutput     = 1 << 10
	maxOutput     = 16 << 20
)

var errClosed = errors.New("the gateway is shutting down")

// Options are the parts that a Door works with.
type Options struct {
	// Config returns the configuration in force.
	Config    func() *configs.Config
	DB        *store.DB
	Audit     *audit.Trail
	Approvals *approvals.Desk
	// Nodes may be nil.
	Nodes *sandbox.Nodes
	// Tools are offered besides this package's own.
	Tools     []Tool
	Telemetry *telemetry.Recorder
	Log       *slog.Logger
}

// Door is the only way to run a tool. It is safe for concurrent use.
type Door struct {
	*Judge
	parts   Options
	since   time.Time
	jobs    *jobs.Table
	network *network.Guard
	egress  egress
	mcp     *mcp.Host

	open    context.Context
	shut    context.CancelFunc
	pruning sync.WaitGroup
}

// NewDoor returns a Door, which the caller must Close. In the background it
// clears up after the gateway's last run.
func NewDoor(opts Options) *Door {
	home := opts.Config().Home
	d := &Door{Judge: newJudge(home, sandbox.NewHost(home, opts.Log), opts.Tools), parts: opts, since: time.Now(), network: network.NewGuard(opts.Config)}
	d.places = places{
		containers: sandbox.NewContainers(sandbox.ContainerOptions{Config: opts.Config, Log: opts.Log, Egress: d.serveEgress}),
		nodes:      cmp.Or(opts.Nodes, &sandbox.Nodes{}),
	}
	d.jobs = jobs.NewTable(d.kept)
	d.mcp = mcp.NewHost(opts.Config, d.catalog, opts.Log)
	d.open, d.shut = context.WithCancel(context.Background())
	context.AfterFunc(d.open, opts.DB.Listen(restartTopic, d.mcp.Restart))
	d.pruning.Go(func() { d.kept.Prune(d.open) })
	return d
}

// Call judges a call, has it approved if need be, runs it, and returns what the
// model is to be told: masked, valid UTF-8 and within the call's MaxOutput.
func (d *Door) Call(ctx context.Context, call Call) Result {
	if call.Journal == nil {
		direct := &unjournalled{db: d.parts.DB}
		call.Journal, call.Run = direct, rand.Text()
		defer direct.finish(ctx, d, call.Run)
	}
	d.awaitNamed(ctx, d.parts.Config(), call.Name)
	inv := d.invoke(d.parts.Config(), call)
	result, err := d.run(ctx, inv)
	if err != nil {
		result.Text, result.Images, result.IsError = err.Error(), nil, true
	}
	result.Text = output.Valid(inv.secrets.Mask(result.Text))
	if len(result.Text) > inv.limit {
		spool := d.kept.NewSpool(call.Caller.SessionID, "result")
		spool.Add(result.Text)
		spool.Close()
		result.Text = spool.Show(output.Position{}, spool.End(), inv.limit)
	}
	return result
}

func (d *Door) run(ctx context.Context, inv *invocation) (result Result, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			d.parts.Log.ErrorContext(ctx, "tool panicked", "run", inv.RunID, "call", inv.ID,
				"panic", inv.secrets.Mask(fmt.Sprint(fault)), "stack", string(debug.Stack()))
			err = errors.New("the tool failed with an internal error, and may have done part of its work; the gateway's log has the details")
		}
	}()
	if result, err = d.admit(ctx, inv); err != nil {
		return result, err
	}
	switch {
	case d.open.Err() != nil:
		err = errClosed
	case ctx.Err() != nil:
		result.Refusal, err = Interrupted, context.Cause(ctx)
	case inv.tool.kind == Changes:
		err = inv.Journal.Start(ctx)
	case inv.tool.kind == Fetches:
		err = inv.Journal.Commit(ctx)
	}
	if err == nil {
		err = d.parts.DB.Confirm(ctx)
	}
	if err != nil {
		return result, fmt.Errorf("%s did not run: %w", inv.tool.Name, err)
	}
	notice := result.Notice
	result, err = d.work(ctx, inv)
	if result.Notice = notice; result.Source != "" && !inv.Caller.OverHTTP {
		inv.Journal.Defer(MarkRead(inv.Caller.SessionID, inv.secrets.Mask(result.Source), result.Text, inv.Args))
	}
	if refusal, ok := errors.AsType[*network.Refusal](err); ok {
		inv.auditRefusal(refusal)
	}
	return d.tellHooks(ctx, inv, result, err)
}

func (d *Door) work(ctx context.Context, inv *invocation) (result Result, err error) {
	ctx, work := d.parts.Telemetry.Begin(ctx, telemetry.Tool(), inv.tool.Name)
	work.SetAttributes(attribute.String("gen_ai.tool.call.id", output.Head(inv.ID, 128)))
	if result, err = inv.work(ctx); err != nil || result.IsError {
		work.Finish("error", true)
	} else {
		work.Finish("ok", false)
	}
	return result, err
}

func (inv *invocation) auditRefusal(refusal *network.Refusal) {
	record := inv.record(audit.Network, string(security.Deny), security.High, refusal.Error())
	inv.Journal.Defer(inv.door.parts.Audit.Write(record))
}

// Plan returns a case with the plan that its sandbox or node makes of its command. Nothing runs.
func (d *Door) Plan(ctx context.Context, c Case) (Case, error) {
	inv := d.invoke(d.parts.Config(), Call{Caller: c.Caller, Name: c.Tool, Args: c.Args})
	_, err := d.examine(ctx, inv)
	c.Plan, c.Scanned = inv.planned, inv.scanned
	return c, err
}

// Receive saves a file that a person sent, where the caller's file tools work and under their guards.
func (d *Door) Receive(ctx context.Context, c Caller, path string, data []byte) error {
	inv := d.invoke(d.parts.Config(), Call{Caller: c, Name: "write"})
	if inv.locate(security.Wish{}); inv.place == nil {
		return inv.site.unreachable
	}
	return inv.commit(ctx, sandbox.Change{Path: path, Data: data})
}

// Keep stores text in the session's kept-output folder, where the read tool can
// reach it. It replaces earlier text of the same name.
func (d *Door) Keep(sessionID, name string, text []byte) (path string, err error) {
	return d.kept.Keep(sessionID, name, text)
}

// StopProcesses kills the session's commands and all that they left running.
func (d *Door) StopProcesses(sessionID string) {
	d.jobs.Stop(sessionID, errors.New("the session was stopped"))
	if err := errors.Join(d.host.Stop(sessionID), d.places.containers.Stop(sessionID), d.places.nodes.Stop(sessionID)); err != nil {
		d.parts.Log.Warn("a session's commands may still be running", "session", sessionID, "error", err)
	}
}

// Forget stops the session's processes and deletes its kept output.
func (d *Door) Forget(sessionID string) error {
	d.StopProcesses(sessionID)
	for _, job := range d.jobs.List(sessionID) {
		d.jobs.Remove(job)
	}
	return d.kept.Forget(sessionID)
}

// Close kills every process that a call started, and refuses further calls.
func (d *Door) Close() error {
	d.shut()
	d.jobs.StopAll(errClosed)
	d.mcp.Close()
	d.network.Close()
	d.inventories.Close()
	err := errors.Join(d.host.Close(), d.places.containers.Close())
	d.pruning.Wait()
	return err
}
