package store

import "context"

// Node is a machine that an owner has paired. PublicKey is in hex.
type Node struct {
	ID, PublicKey, Name string
	PairedBy            string
	PairedAt            int64
}

func (n *Node) fields() []any { return []any{&n.ID, &n.PublicKey, &n.Name, &n.PairedBy, &n.PairedAt} }

// Nodes returns the paired nodes, by name.
func (db *DB) Nodes(ctx context.Context) ([]Node, error) {
	return all[Node](ctx, db, `SELECT id, public_key, name, paired_by, paired_at FROM nodes ORDER BY name`)
}

// AddNode pairs a node. It fails with ErrExists if its id or name is taken.
func AddNode(n Node) Write {
	return keyed(func(tx *Tx) error {
		return tx.change(ErrExists, `INSERT INTO nodes (id, public_key, name, paired_by, paired_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT DO NOTHING`, n.ID, n.PublicKey, n.Name, n.PairedBy, n.PairedAt)
	}, n.ID, n.Name)
}

// DeleteNode unpairs a node, or fails with ErrNotFound.
func DeleteNode(id string) Write {
	return func(tx *Tx) error { return tx.change(ErrNotFound, `DELETE FROM nodes WHERE id = $1`, id) }
}
