package store

import "context"

// Task is work that one session handed to another.
type Task struct {
	ID string
	// Space and Origin are the key of the person's message that led to it.
	Space, Origin string
	// ParentTask is empty unless the run that handed it on was itself part of a task.
	ParentTask, ParentRun, ParentID string
	ChildID, ChildKey, AgentID      string
	// Spawned says that the child's session was made for it.
	Spawned bool
	Label   string
	// ResultKey is that of the run which brings the result to the parent, and Envelope its request.
	ResultKey string
	Envelope  []byte
	CreatedAt int64
	// EndedAt is zero while the task is open.
	EndedAt int64
	Status  string
	// Delivered says that the parent has had its turn on the result.
	Delivered bool
}

const selectTask = `SELECT t.id, t.space, t.origin, t.parent_task, t.parent_run, t.parent_id, t.child_id, t.child_key, t.agent_id,
	t.spawned, t.label, t.result_key, t.envelope, t.created_at, t.ended_at, t.status, coalesce(r.ended_at, 0) <> 0
	FROM tasks t LEFT JOIN runs r ON r.space = t.space AND r.key = t.result_key `

func (t *Task) fields() []any {
	return []any{&t.ID, &t.Space, &t.Origin, &t.ParentTask, &t.ParentRun, &t.ParentID, &t.ChildID, &t.ChildKey, &t.AgentID,
		&t.Spawned, &t.Label, &t.ResultKey, &t.Envelope, &t.CreatedAt, &t.EndedAt, &t.Status, &t.Delivered}
}

// Task returns a task, or ErrNotFound.
func (db *DB) Task(ctx context.Context, id string) (Task, error) {
	return one[Task](ctx, db, selectTask+`WHERE t.id = $1`, id)
}

// OpenTasks returns every task that has not ended.
func (db *DB) OpenTasks(ctx context.Context) ([]Task, error) {
	return all[Task](ctx, db, selectTask+`WHERE t.ended_at = 0`)
}

// TasksOfOrigin returns all that one message led to, oldest first.
func (db *DB) TasksOfOrigin(ctx context.Context, origin RunKey) ([]Task, error) {
	return all[Task](ctx, db, selectTask+`WHERE t.space = $1 AND t.origin = $2 ORDER BY t.created_at, t.id`, origin.Space, origin.Key)
}

// Tasks returns those that a session handed on: the undelivered first, then the
// newest. An empty session or space selects all.
func (db *DB) Tasks(ctx context.Context, space, parentID string, limit int) ([]Task, error) {
	return all[Task](ctx, db, selectTask+`WHERE ($1 = '' OR t.space = $1) AND `+unlessEmpty("t.parent_id", "$2", parentID)+`
		ORDER BY coalesce(r.ended_at, 0) <> 0, t.created_at DESC LIMIT $3`, space, parentID, limit)
}

// Descendants returns the sessions that were spawned from one, at any depth.
func (db *DB) Descendants(ctx context.Context, sessionID string) ([]Session, error) {
	return all[Session](ctx, db, `WITH RECURSIVE below (id) AS (
			SELECT child_id FROM tasks WHERE parent_id = $1 AND spawned
			UNION SELECT t.child_id FROM tasks t JOIN below b ON t.parent_id = b.id WHERE t.spawned
		) `+selectSession+`WHERE id IN (SELECT id FROM below)`, sessionID)
}

// OpenTask adds a task.
func OpenTask(t Task) Write {
	return keyed(func(tx *Tx) error {
		return tx.run(`INSERT INTO tasks (id, space, origin, parent_task, parent_run, parent_id, child_id, child_key, agent_id,
			spawned, label, result_key, envelope, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
			t.ID, t.Space, t.Origin, t.ParentTask, t.ParentRun, t.ParentID, t.ChildID, t.ChildKey, t.AgentID,
			t.Spawned, t.Label, t.ResultKey, string(t.Envelope), t.CreatedAt)
	}, t.Space, t.Origin)
}

// EndTask ends an open task and then makes the write, which so happens once at most.
// Unless forced, it does neither while a run or a task of the task's own is open.
func EndTask(id, status string, now int64, force bool, then Write) Write {
	return func(tx *Tx) error {
		ended, err := tx.exec(`UPDATE tasks SET ended_at = $3, status = $2 WHERE id = $1 AND ended_at = 0 AND ($4 OR
			NOT EXISTS (SELECT 1 FROM runs WHERE task_id = $1 AND ended_at = 0) AND
			NOT EXISTS (SELECT 1 FROM tasks WHERE parent_task = $1 AND ended_at = 0))`, id, status, now, force)
		if err != nil || ended == 0 {
			return err
		}
		return then(tx)
	}
}
