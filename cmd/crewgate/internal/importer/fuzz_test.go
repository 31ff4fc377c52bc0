package importer

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/crewgate/crewgate/internal/store"
)

func FuzzAnyTranscriptMakesAJournalWithoutGaps(f *testing.F) {
	f.Add(`{"type":"session"}
{"type":"message","id":"a","parentId":null,"timestamp":1,"message":{"role":"user","content":"hi"}}
{"type":"message","id":"b","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"web_fetch","arguments":{}}]}}
{"type":"message","id":"d","message":{"role":"toolResult","toolCallId":"c","toolName":"web_fetch","content":[{"type":"image","data":"AA=="}]}}
{"type":"compaction","summary":"s","firstKeptEntryId":"b"}
{"type":"leaf","id":"e","targetId":"d"}
{"type":"reset","parentId":"e"`)
	path := filepath.Join(f.TempDir(), "transcript.jsonl")
	db, err := store.Open(context.Background(), path+".db")
	if err != nil {
		f.Fatal(err)
	}
	defer db.Close()
	f.Fuzz(func(t *testing.T, text string) {
		ctx := t.Context()
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c := conversation{replay: func(t *transcriber) error { return replayFile(path, t) }}
		if db.Commit(ctx, store.CreateSession(store.Session{ID: "s"}), store.EmptyJournal("s"), new(move).transcribe(ctx, "item", "s", c, &route{})) != nil {
			return
		}
		session, err := db.SessionByID(ctx, "s")
		entries, entriesErr := db.EntriesFrom(ctx, "s", 0)
		if err = errors.Join(err, entriesErr); err != nil || len(entries) == 0 || session.LastSeq != int64(len(entries)) || session.ContextSeq > session.LastSeq+1 {
			t.Fatalf("%d entries, at %+v: %v", len(entries), session.Position, err)
		}
		for i, e := range entries {
			if e.Seq != int64(i+1) || !json.Valid(e.Body) {
				t.Errorf("entry %d is %d: %s", i+1, e.Seq, e.Body)
			}
		}
	})
}
