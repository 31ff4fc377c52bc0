package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// storedConversations lists the sessions of an agent's database.
func storedConversations(ctx context.Context, db *snapshot) (all []conversation, err error) {
	var key, window, stamp string
	var document []byte
	const query = `SELECT session_key, current_session_id, entry_json,
		current_session_id || ':' || (SELECT count(*) || ':' || coalesce(max(seq), 0) FROM transcript_events WHERE session_id = current_session_id) FROM session_nodes`
	err = db.each(ctx, "session_nodes", query, nil, []any{&key, &window, &document, &stamp}, func() error {
		c, current := conversation{key: key, stamp: stamp}, window
		// The transcript is whole without it.
		_ = json.Unmarshal(document, &c.entry)
		c.replay = func(t *transcriber) error { return replayWindows(ctx, db, current, t) }
		all = append(all, c)
		return nil
	})
	return all, err
}

// replayWindows begins with the transcripts that a session had before its resets.
func replayWindows(ctx context.Context, db *snapshot, current string, t *transcriber) error {
	windows := []string{current}
	hasReasons, err := db.has(ctx, "session_windows", "reason")
	for previous, more := "", hasReasons; more && err == nil; {
		more = false
		// A window that began for another reason, such as a fork, has a copy of what went before.
		err = db.each(ctx, "session_windows", `SELECT previous_session_id FROM session_windows
			WHERE session_id = ? AND previous_session_id IS NOT NULL AND reason IN ('reset', 'rollover')`, []any{windows[0]}, []any{&previous}, func() error {
			if more = !slices.Contains(windows, previous); more {
				windows = slices.Insert(windows, 0, previous)
			}
			return nil
		})
	}
	for i := 0; i < len(windows) && err == nil; i++ {
		if err = t.reset(); err == nil {
			err = replayWindow(ctx, db, windows[i], t)
		}
	}
	return err
}

func replayWindow(ctx context.Context, db *snapshot, window string, t *transcriber) error {
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxEventBytes))
	if err != nil {
		return err
	}
	defer decoder.Close()
	frames := "NULL"
	if compresses, err := db.has(ctx, "transcript_events", "event_zstd"); err != nil {
		return err
	} else if compresses {
		frames = "event_zstd"
	}
	read := func(seq int64) ([]byte, error) {
		var text, frame []byte
		err := db.db.QueryRowContext(ctx, `SELECT event_json, `+frames+` FROM transcript_events WHERE session_id = ? AND seq = ?`, window, seq).Scan(&text, &frame)
		if err != nil || text != nil {
			return text, err
		}
		return decoder.DecodeAll(frame, nil)
	}
	where := func(seq int64) string { return fmt.Sprint("event ", seq) }
	live, err := liveEvents(ctx, db, window, func(b *branches, seq int64) {
		data, err := read(seq)
		if err == nil {
			err = b.add(data, seq)
		}
		if err != nil {
			t.skip(where(seq), err)
		}
	})
	for i := 0; i < len(live) && err == nil; i++ {
		if data, damage := read(live[i]); damage != nil {
			t.skip(where(live[i]), damage)
			err = ctx.Err()
		} else {
			err = t.take(where(live[i]), data)
		}
	}
	return err
}

// liveEvents takes OpenClaw's own list of the live branch, and works it out if that is absent or behind.
func liveEvents(ctx context.Context, db *snapshot, window string, place func(*branches, int64)) (live []int64, err error) {
	var seq, last int64
	var all []int64
	err = db.each(ctx, "transcript_events", `SELECT seq FROM transcript_events WHERE session_id = ? ORDER BY seq`, []any{window}, []any{&last}, func() error {
		all = append(all, last)
		return nil
	})
	if err != nil {
		return nil, err
	}
	err = db.each(ctx, "session_transcript_active_events", `SELECT event_seq FROM session_transcript_active_events WHERE session_id = ? ORDER BY active_position`,
		[]any{window}, []any{&seq}, func() error {
			live = append(live, seq)
			return nil
		})
	if err != nil || len(live) > 0 && (seq == last || indexIsCurrent(ctx, db, window, last)) {
		return live, err
	}
	var b branches
	for _, seq := range all {
		place(&b, seq)
	}
	return b.live(), nil
}

// indexIsCurrent believes the list unless OpenClaw has noted that it is behind.
func indexIsCurrent(ctx context.Context, db *snapshot, window string, last int64) bool {
	current := true
	_ = db.each(ctx, "session_transcript_index_state", `SELECT indexed_seq >= ? AND NOT needs_rebuild FROM session_transcript_index_state WHERE session_id = ?`,
		[]any{last, window}, []any{&current}, func() error { return nil })
	return current
}
