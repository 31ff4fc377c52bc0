package store

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

const (
	// everyone stands where a replica's id would.
	everyone int32 = 0
	// partBytes leaves room for a header in the 8,000 bytes of a notification.
	partBytes = 7900
	// maxNews is the backlog past which news is dropped.
	maxNews = 16 << 20

	endOfTopic, endOfFrame = "\x1f", "\x1e"
)

func channelOf(replica int32) string { return "crewgate_" + strconv.Itoa(int(replica)) }

func frame(topic, payload string) string {
	plain := func(text string) string {
		return strings.ReplaceAll(strings.ReplaceAll(mend(text), endOfFrame, "\uFFFD"), endOfTopic, "\uFFFD")
	}
	return plain(topic) + endOfTopic + plain(payload) + endOfFrame
}

// notify sends frames in as many notifications as they take. Those of one transaction arrive together.
func (l *postgresLine) notify(to int32, frames string) {
	var parts []string
	for frames != "" {
		n := min(len(frames), partBytes)
		for n < len(frames) && !utf8.RuneStart(frames[n]) {
			n--
		}
		l.sent++
		parts, frames = append(parts, fmt.Sprintf("%d %d %s", l.id, l.sent, frames[:n])), frames[n:]
	}
	_ = l.run(`SELECT pg_notify($1, part) FROM unnest($2::text[]) part`, channelOf(to), parts) // It only queues.
}

// assembly joins notifications into frames.
type assembly struct{ unfinished strings.Builder }

func (a *assembly) add(notification string, deliver func(from int32, topic, payload string)) {
	header := strings.SplitN(notification, " ", 3)
	from, err := strconv.ParseInt(header[0], 10, 32)
	if err != nil || len(header) < 3 {
		return
	}
	for rest := header[2]; ; {
		text, after, whole := strings.Cut(rest, endOfFrame)
		if a.unfinished.WriteString(text); !whole {
			return
		}
		topic, payload, _ := strings.Cut(a.unfinished.String(), endOfTopic)
		a.unfinished.Reset()
		deliver(int32(from), topic, payload)
		rest = after
	}
}

// newsQueue holds the signals that belong to no commit. They are sent before the next one.
type newsQueue struct {
	nudge chan struct{}

	mu      sync.Mutex
	batches []*newsBatch
	bytes   int
}

type newsBatch struct {
	to   int32
	text strings.Builder
}

func (q *newsQueue) wake() { poke(q.nudge) }

func (q *newsQueue) add(to int32, frame string, mayDrop bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if mayDrop && q.bytes > maxNews {
		return
	}
	if len(q.batches) == 0 || q.batches[len(q.batches)-1].to != to {
		q.batches = append(q.batches, &newsBatch{to: to})
	}
	q.batches[len(q.batches)-1].text.WriteString(frame)
	q.bytes += len(frame)
	q.wake()
}

func (q *newsQueue) take() (batches []*newsBatch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	batches, q.batches, q.bytes = q.batches, nil, 0
	return batches
}

// Spread signals the other replicas soon, and before any later commit. It never
// waits, and drops the signal if the database is far behind.
func (db *DB) Spread(topic, payload string) {
	if db.replica != nil {
		db.replica.news.add(everyone, frame(topic, payload), true)
	}
}

func (r *replica) send(to int32, topic, payload string) { r.news.add(to, frame(topic, payload), false) }
