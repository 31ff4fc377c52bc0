package agents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/agents/internal/clip"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools"
)

const (
	// maxTasks bounds what one message can lead to, as each result may start more work.
	maxTasks       = 100
	maxResultBytes = 32 << 10
	// resultMark ends the key of a run that brings a result. No client's key may end so.
	resultMark = "#result"
)

// handover is a task that is about to be opened.
type handover struct {
	child   store.Session
	spawned bool
	label   string
	text    string
	options RunOptions
	// timeout bounds the whole task, if it is not zero.
	timeout time.Duration
}

func (r *run) origin() store.RunKey {
	return store.RunKey{Space: r.key.Space, Key: cmp.Or(r.Origin, r.key.Key)}
}

// hand opens a task. It commits with the call's result, so a crash neither loses nor doubles it.
func (i invoker) hand(ctx context.Context, use tools.Use, h handover) (string, error) {
	parent, origin := i.run, i.run.origin()
	if err := i.checkRoom(ctx, use.Config.Agents.Defaults.Subagents.MaxChildrenPerAgent); err != nil {
		return "", err
	}
	id := uuid.NewString()
	h.options.Workdir = parent.Workdir
	child := newRun(origin.Key+"/"+id, h.child, request{Sender: parent.Sender, Text: h.text, RunOptions: h.options, errand: errand{
		Chat: use.Caller.Chat, Duty: parent.Duty, Origin: origin.Key, Task: id, Deadline: parent.Deadline, Depth: use.Caller.Depth + 1,
		Lineage: append(slices.Clip(parent.Lineage), tools.Ancestor{SessionID: i.session.ID, Agent: i.session.AgentID, Model: use.Caller.Model}),
	}})
	if own := child.acceptedAt.Add(h.timeout); h.timeout > 0 && (child.Deadline.IsZero() || own.Before(child.Deadline)) {
		child.Deadline = own
	}
	back := request{Sender: parent.Sender, RunOptions: parent.RunOptions, errand: parent.errand, Result: true}
	back.Origin = origin.Key
	envelope, err := json.Marshal(back)
	if err != nil {
		return "", err
	}
	if h.spawned {
		use.Journal.Defer(store.CreateSession(h.child), store.SetSettings(h.child.ID, store.Settings{Label: h.label}))
	}
	use.Journal.Defer(carryMarks(i.session.ID, h.child.ID), i.launch(child), store.OpenTask(store.Task{
		ID: id, Space: origin.Space, Origin: origin.Key, ParentTask: parent.Task, ParentRun: parent.id, ParentID: i.session.ID,
		ChildID: h.child.ID, ChildKey: h.child.Key, AgentID: h.child.AgentID, Spawned: h.spawned, Label: h.label,
		ResultKey: child.key.Key + resultMark, Envelope: envelope, CreatedAt: child.acceptedAt.UnixMilli(),
	}))
	parent.delegated = true
	key, _ := child.address.keyFor(parent.Sender)
	accepted, err := json.Marshal(struct {
		Status  string `json:"status"`
		Session string `json:"childSessionKey"`
		RunID   string `json:"runId"`
		TaskID  string `json:"taskId"`
		Note    string `json:"note"`
	}{"accepted", key, child.key.Key, id, "The result comes as a later message. Do not wait or poll for it: end your turn when you have nothing else to do."})
	return string(accepted), err
}

func (i invoker) checkRoom(ctx context.Context, most int) error {
	own, ownErr := i.db.Tasks(ctx, "", i.session.ID, largestPage)
	all, allErr := i.db.TasksOfOrigin(ctx, i.run.origin())
	load, loadErr := i.load(ctx, nil, "", i.run.key.Space)
	switch own = slices.DeleteFunc(own, func(t store.Task) bool { return t.EndedAt != 0 }); {
	case len(own) >= most:
		return fmt.Errorf("this session has %d unfinished tasks, the most that agents.defaults.subagents.maxChildrenPerAgent allows; end your turn, and hand on more when a result comes", len(own))
	case len(all) >= maxTasks:
		return fmt.Errorf("one message can lead to %d tasks, and this one has; tell the person how far you came", maxTasks)
	case loadErr == nil && checkShare(load) != nil:
		return errors.New("the gateway is too busy for another task; do the work yourself, or tell the person to ask again later")
	}
	return cmp.Or(ownErr, allErr, loadErr)
}

// resultOf returns the run that brings a task's result to its parent.
func (s *Service) resultOf(ctx context.Context, task store.Task, text string) (*run, error) {
	var req request
	if err := json.Unmarshal(task.Envelope, &req); err != nil {
		return nil, err
	}
	req.Text = "[" + s.settings().nameOf(task.AgentID) + "] " + clip.Middle(text, maxResultBytes)
	req.About = fmt.Sprintf("%q (task %s)", task.Label, task.ID)
	parent, err := s.db.SessionByID(ctx, task.ParentID)
	return newRun(task.ResultKey, parent, req), err
}

// endTask returns the write that follows the end of one of a task's runs. If
// nothing else of the task is open, it ends the task and accepts its result.
func (s *Service) endTask(ctx context.Context, id string, outcome Outcome) store.Write {
	if id == "" {
		return store.All()
	}
	text := cmp.Or(outcome.lastWords, outcome.Text)
	if outcome.Status != StatusOK {
		text = strings.TrimSpace(fmt.Sprintf("The task did not finish (%s): %s\n\n%s", outcome.Status, outcome.Error, outcome.Text))
	}
	task, err := s.db.Task(ctx, id)
	var result *run
	if err == nil {
		result, err = s.resultOf(ctx, task, text)
	}
	switch {
	case errors.Is(err, store.ErrNotFound):
		// The parent was deleted.
		return store.All()
	case err != nil:
		return func(*store.Tx) error { return err }
	}
	return store.EndTask(id, string(outcome.Status), outcome.EndedAt.UnixMilli(), false, store.All(carryMarks(task.ChildID, task.ParentID), s.launch(result)))
}

// awaited returns the keys of the runs that will bring results to this one's session.
func (t *turn) awaited(ctx context.Context) (keys []string, err error) {
	if !t.run.delegated && t.run.inherited == nil {
		return nil, nil
	}
	tasks, err := t.db.TasksOfOrigin(context.WithoutCancel(ctx), t.run.origin())
	for _, task := range tasks {
		if task.ParentRun == t.run.id {
			keys = append(keys, task.ResultKey)
		}
	}
	return keys, err
}

// Task is work that one session handed to another.
type Task struct {
	ID         string `json:"id"`
	Label      string `json:"label"`
	AgentID    string `json:"agentId"`
	SessionKey string `json:"sessionKey"`
	ParentKey  string `json:"parentKey"`
	// Status is running, cancelled, or how its last run ended.
	Status string `json:"status"`
	// Delivered says that the parent has had its turn on the result, whose run is ResultRunID.
	Delivered   bool      `json:"delivered"`
	ResultRunID string    `json:"resultRunId"`
	CreatedAt   time.Time `json:"createdAt"`
}

// Tasks returns the principal's tasks: those whose result has yet to be delivered, then the newest.
func (s *Service) Tasks(ctx context.Context, who security.Principal, limit int) ([]Task, error) {
	limit, err := pageSize(limit, 0)
	if err != nil {
		return nil, err
	}
	rows, err := s.db.Tasks(ctx, who.Space(), "", limit)
	tasks := []Task{}
	for _, row := range rows {
		task := Task{
			ID: row.ID, Label: row.Label, AgentID: row.AgentID, Status: cmp.Or(row.Status, "running"),
			Delivered: row.Delivered, ResultRunID: row.ResultKey, CreatedAt: time.UnixMilli(row.CreatedAt),
		}
		task.SessionKey, _ = address{key: row.ChildKey, agent: row.AgentID}.keyFor(who)
		task.ParentKey, _ = s.SessionKey(ctx, who, row.ParentID)
		tasks = append(tasks, task)
	}
	return tasks, err
}

func (s *settings) nameOf(id string) string {
	agent := s.Agents.Entries[id]
	return cmp.Or(agent.Identity.Name, agent.Name, id)
}
