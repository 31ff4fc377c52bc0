package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/internal/store"
)

// entry is what OpenClaw notes of a session, in either layout.
type entry struct {
	SessionID   loose  `json:"sessionId"`
	SessionFile string `json:"sessionFile"`
	UpdatedAt   moment `json:"updatedAt"`
	Label       string `json:"label"`
	ParentKey   string `json:"parentSessionKey"`
	PinnedAt    moment `json:"pinnedAt"`
	ArchivedAt  moment `json:"archivedAt"`
	// The rest are three releases' ways to say where the last message came from.
	Delivery struct {
		Context address `json:"context"`
	} `json:"delivery"`
	DeliveryContext address `json:"deliveryContext"`
	Channel         word    `json:"channel"`
	LastChannel     word    `json:"lastChannel"`
	LastTo          loose   `json:"lastTo"`
	LastAccount     string  `json:"lastAccountId"`
}

type address struct {
	Channel word   `json:"channel"`
	To      loose  `json:"to"`
	Account string `json:"accountId"`
}

// conversation is a session of OpenClaw's.
type conversation struct {
	key   string
	entry entry
	// stamp changes when the transcript does.
	stamp string
	// replay passes on the events of the live branch, oldest first, one at a time.
	replay func(t *transcriber) error
}

func (m *move) agentFolders() []string {
	return slices.DeleteFunc(m.Source.list("agents"), func(name string) bool {
		info, err := os.Stat(m.Source.path("agents", name))
		return err != nil || !info.IsDir()
	})
}

// sessionStores returns the agents that have sessions in either layout.
func (m *move) sessionStores() []string {
	return slices.DeleteFunc(m.agentFolders(), func(id string) bool {
		return !exists(m.Source.path("agents", id, "agent", agentDatabase)) && !exists(m.Source.path("agents", id, "sessions", "sessions.json"))
	})
}

func (m *move) importSessions(ctx context.Context) {
	for _, agent := range m.sessionStores() {
		db := m.snapshot(ctx, m.Source.path("agents", agent, "agent", agentDatabase))
		all, err := storedConversations(ctx, db)
		// Beside a database that has sessions, the files are leftovers.
		if len(all) == 0 && err == nil {
			all, err = m.filedConversations(m.Source.path("agents", agent, "sessions"))
		}
		if err != nil {
			m.fail("session", "agent:"+agent, err)
		}
		// Of two that come to one key, the latest gets it.
		slices.SortFunc(all, func(a, b conversation) int {
			return cmp.Or(b.entry.UpdatedAt.Compare(a.entry.UpdatedAt.Time), strings.Compare(a.key, b.key))
		})
		for i := 0; i < len(all) && ctx.Err() == nil; i++ {
			m.importSession(ctx, agent, all[i])
		}
		db.close()
	}
}

func (m *move) importSession(ctx context.Context, folder string, c conversation) {
	r := m.routeOf(folder, c)
	item := Item{Kind: "session", Name: c.key}
	var err error
	item.Status, err = m.placeSession(ctx, "session:"+folder+"/"+strings.ToLower(c.key), c, &r)
	switch {
	case errors.Is(err, errEmpty) || errors.Is(err, fs.ErrNotExist):
		item.Status, r.note = Ignored, "it has no transcript"
	case err != nil:
		item.Status, r.note = Failed, err.Error()
	case r.key != c.key:
		item.As = r.key
	}
	if _, known := m.cfg.Agents.Entries[r.agent]; !known && item.Status == Imported {
		r.note = "it can be read, but the config has no agent " + r.agent + " to go on with it"
	}
	item.Note, m.routes[strings.ToLower(c.key)] = r.note, r
	m.add(item)
}

// placeSession writes a conversation, unless that would undo anything that happened here.
func (m *move) placeSession(ctx context.Context, item string, c conversation, r *route) (status string, err error) {
	earlier, found, err := m.record(ctx, item)
	if err != nil {
		return Failed, err
	}
	var session store.Session
	if found {
		id, _, _ := strings.Cut(earlier.State, " ")
		session, err = m.db.SessionByID(ctx, id)
		switch r.key = session.Key; {
		case errors.Is(err, store.ErrNotFound):
			r.note = "you have deleted it since the last import, or storage.retentionDays has"
			return Kept, nil
		case err != nil:
			return Failed, err
		case earlier.Origin == c.stamp:
			return Unchanged, m.follow(ctx, session, r)
		case earlier.State != stateOf(session.ID, session.LastSeq):
			r.note = "it has gone on both here and in OpenClaw, and what was said there since is left out"
			return Kept, nil
		}
		err = m.follow(ctx, session, r)
	} else {
		if session, err = m.freeSession(ctx, r); err == nil && m.expired(c.entry) {
			r.note = "it is older than storage.retentionDays, so the first start would remove it; to keep it, set that to 0 and import again"
			return Ignored, nil
		}
	}
	if err != nil {
		return Failed, err
	}
	if session.LastSeq == 0 && !c.entry.UpdatedAt.IsZero() {
		session.CreatedAt = min(session.CreatedAt, c.entry.UpdatedAt.UnixMilli())
	}
	writes := []store.Write{store.CreateSession(session), store.EmptyJournal(session.ID), m.transcribe(ctx, item, session.ID, c, r)}
	if !found && session.Settings == (store.Settings{}) {
		label := fmt.Sprintf("%.120s", strings.Join(strings.FieldsFunc(c.entry.Label, unicode.IsControl), " "))
		writes = append(writes, store.SetSettings(session.ID, store.Settings{Label: label, Pinned: !c.entry.PinnedAt.IsZero(), Archived: !c.entry.ArchivedAt.IsZero()}))
	}
	return Imported, m.db.Commit(ctx, writes...)
}

func (m *move) expired(e entry) bool {
	days := m.cfg.Storage.RetentionDays
	return days > 0 && e.PinnedAt.IsZero() && !e.UpdatedAt.IsZero() && e.UpdatedAt.Before(time.Now().AddDate(0, 0, -days))
}

func stateOf(sessionID string, lastSeq int64) string { return fmt.Sprint(sessionID, " ", lastSeq) }

// freeSession returns an empty session for a route, under another name if its own is in use.
func (m *move) freeSession(ctx context.Context, r *route) (store.Session, error) {
	for _, name := range []string{r.name, asideName(r.name), asideName(r.name + ":" + time.Now().Format("20060102-150405.000000"))} {
		session, err := agents.ImportedSession(r.agent, r.who, name)
		if errors.Is(err, agents.ErrConflict) {
			continue
		} else if err != nil {
			return session, err
		}
		r.key = session.Key
		there, err := m.db.SessionByKey(ctx, session.Key)
		if errors.Is(err, store.ErrNotFound) {
			return session, nil
		} else if err != nil || there.LastSeq == 0 {
			return there, err
		}
		r.note = "another conversation has its key, so it is kept beside that one"
	}
	return store.Session{}, errors.New("other conversations have its key")
}

// follow moves a session to where routing looks now, if that is free. It changes when its person is made an owner.
func (m *move) follow(ctx context.Context, session store.Session, r *route) error {
	to, refused := agents.ImportedSession(r.agent, r.who, r.name)
	if refused == nil && to.Key != session.Key {
		err := m.db.Commit(ctx, store.MoveSession(session.ID, to.Key, to.Space))
		if err == nil {
			r.key = to.Key
		} else if !errors.Is(err, store.ErrExists) {
			return err
		}
	}
	return nil
}
