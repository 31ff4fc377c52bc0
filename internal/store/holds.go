package store

import "errors"

// HoldsTopic is signalled when a Hold ends.
const HoldsTopic = "holds"

// Hold is what a replica's model call may yet spend.
type Hold struct {
	ID, Day, AgentID, UserID string
	USD                      float64
	Tokens                   int64
}

// Tally is what an account has spent in a day, and what the calls under way may add.
type Tally struct {
	USD, HeldUSD       float64
	Tokens, HeldTokens int64
}

func accountsOf(agent, user string) []string {
	return []string{"", "agent:" + nameInUsage(agent), "user:" + nameInUsage(user)}
}

// AddHold adds a hold if admit agrees. That gets the tallies of the gateway, the agent and the user, over all replicas.
func AddHold(h Hold, admit func([3]Tally) error) Write {
	return func(tx *Tx) error {
		me, accounts := tx.db.replica.id, accountsOf(h.AgentID, h.UserID)
		var tallies [3]Tally
		err := errors.Join(
			tx.run(`DELETE FROM holds WHERE replica <> $1 AND gone(replica)`, me),
			tx.scan([]any{&tallies}, `SELECT json_agg(json_build_object('USD', s.usd, 'Tokens', s.tokens, 'HeldUSD', h.usd, 'HeldTokens', h.tokens) ORDER BY a.n)
				FROM unnest($2::text[]) WITH ORDINALITY a (account, n) LEFT JOIN spending s ON s.day = $1 AND s.account = a.account,
				LATERAL (SELECT sum(usd) AS usd, sum(tokens) AS tokens FROM holds WHERE a.account = ANY (accounts)) h`, h.Day, accounts),
		)
		if err == nil {
			err = admit(tallies)
		}
		if err != nil {
			return err
		}
		return tx.run(`INSERT INTO holds (id, replica, accounts, usd, tokens) VALUES ($1, $2, $3, $4, $5)`, h.ID, me, accounts, h.USD, h.Tokens)
	}
}

// EndHold goes with the AddUsage of its call.
func EndHold(id string) Write {
	return func(tx *Tx) error {
		tx.signal(HoldsTopic, "")
		return tx.run(`DELETE FROM holds WHERE id = $1`, id)
	}
}

func (tx *Tx) addSpending(u Usage) error {
	return tx.run(`INSERT INTO spending (day, account, usd, tokens) SELECT $1, account, $3, $4 FROM unnest($2::text[]) account
		ON CONFLICT (day, account) DO UPDATE SET usd = spending.usd + excluded.usd, tokens = spending.tokens + excluded.tokens`,
		u.Day, accountsOf(u.AgentID, u.UserID), u.Cost, u.Input+u.Output+u.CacheRead+u.CacheWrite)
}
