package store

import "context"

// SignIn is a browser that is signed in to the console, or a link that signs one in.
type SignIn struct {
	Digest, KeyProof string
	ExpiresAt        int64
}

func (s *SignIn) fields() []any { return []any{&s.Digest, &s.KeyProof, &s.ExpiresAt} }

// SignIn returns one that has not expired.
func (db *DB) SignIn(ctx context.Context, digest string, now int64) (SignIn, error) {
	return one[SignIn](ctx, db, `SELECT digest, key_proof, expires_at FROM sign_ins WHERE digest = $1 AND expires_at > $2`, digest, now)
}

// AddSignIn also clears away those that have expired.
func AddSignIn(s SignIn, now int64) Write {
	return func(tx *Tx) error {
		if err := tx.run(`DELETE FROM sign_ins WHERE expires_at <= $1`, now); err != nil {
			return err
		}
		return tx.run(`INSERT INTO sign_ins (digest, key_proof, expires_at) VALUES ($1, $2, $3)`, s.Digest, s.KeyProof, s.ExpiresAt)
	}
}

// SignOutsTopic is signalled, with its digest, when a sign-in is ended.
const SignOutsTopic = "sign-outs"

// EndSignIn fails with ErrNotFound if it has ended already.
func EndSignIn(digest string) Write {
	return func(tx *Tx) error {
		tx.signal(SignOutsTopic, digest)
		return tx.change(ErrNotFound, `DELETE FROM sign_ins WHERE digest = $1`, digest)
	}
}
