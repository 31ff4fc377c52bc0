package journal

import "github.com/crewgate/crewgate/internal/store"

// Append returns the write that adds one entry to an idle session, for a writer that
// keeps no Transcript and works out for itself the position that follows.
func Append(sessionID string, e Entry, to store.Position) (store.Write, error) {
	row, err := e.encode()
	return store.Append(sessionID, e.Seq-1, []store.Entry{row}, to, row.At), err
}
