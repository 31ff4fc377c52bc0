package store

import "context"

// Usage is what one user spent through one agent and model in a day.
type Usage struct {
	// Day is YYYY-MM-DD.
	Day        string
	AgentID    string
	UserID     string
	BotID      string
	Model      string
	Calls      int64
	Input      int64
	Output     int64
	CacheRead  int64
	CacheWrite int64
	Cost       float64
}

func (u *Usage) fields() []any {
	return []any{&u.Day, &u.AgentID, &u.UserID, &u.BotID, &u.Model, &u.Calls, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Cost}
}

// nameInUsage shortens a name, as four share an entry of the index, and a cost that was paid cannot be refused.
func nameInUsage(name string) string { return shortened(name, 600) }

// AddUsage adds to a day's totals.
func AddUsage(u Usage) Write {
	u.AgentID, u.UserID, u.BotID, u.Model = nameInUsage(u.AgentID), nameInUsage(u.UserID), nameInUsage(u.BotID), nameInUsage(u.Model)
	return func(tx *Tx) error {
		if tx.db.Shared() {
			if err := tx.addSpending(u); err != nil {
				return err
			}
		}
		return tx.run(`INSERT INTO usage (day, agent_id, user_id, bot_id, model, calls, input, output, cache_read, cache_write, cost)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
			ON CONFLICT (day, agent_id, user_id, bot_id, model) DO UPDATE SET
				calls = usage.calls + excluded.calls, input = usage.input + excluded.input,
				output = usage.output + excluded.output, cache_read = usage.cache_read + excluded.cache_read,
				cache_write = usage.cache_write + excluded.cache_write, cost = usage.cost + excluded.cost`,
			u.Day, u.AgentID, u.UserID, u.BotID, u.Model, u.Calls, u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Cost)
	}
}

// UsageBetween returns the totals of the days from first to last, both included.
func (db *DB) UsageBetween(ctx context.Context, first, last string) ([]Usage, error) {
	return all[Usage](ctx, db, `SELECT day, agent_id, user_id, bot_id, model, calls, input, output, cache_read, cache_write, cost
		FROM usage WHERE day >= $1 AND day <= $2 ORDER BY day, agent_id, user_id, bot_id, model`, first, last)
}
