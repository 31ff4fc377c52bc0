package store

import "sync"

// signals tell the parts of a gateway of commits that they wait for, so that nothing polls.
type signals struct {
	mu     sync.RWMutex
	topics map[string]map[*func(string)]struct{}
}

// Listen passes hear each signal of a topic, from any replica and after its commit, until stop is called. hear must not block.
func (db *DB) Listen(topic string, hear func(payload string)) (stop func()) {
	s := db.signals
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.topics == nil {
		s.topics = map[string]map[*func(string)]struct{}{}
	}
	if s.topics[topic] == nil {
		s.topics[topic] = map[*func(string)]struct{}{}
	}
	s.topics[topic][&hear] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.topics[topic], &hear); len(s.topics[topic]) == 0 {
			delete(s.topics, topic)
		}
	}
}

// Await returns a channel that has a value after any signal of some topics, until stop is called.
func (db *DB) Await(topics ...string) (signalled <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	var stops []func()
	for _, topic := range topics {
		stops = append(stops, db.Listen(topic, func(string) { poke(c) }))
	}
	return c, func() {
		for _, stop := range stops {
			stop()
		}
	}
}

func poke(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// raise holds no lock while it calls the listeners, so they may listen in turn. One may so hear a signal just after its stop.
func (s *signals) raise(topic, payload string) {
	s.mu.RLock()
	var listeners []func(string)
	for hear := range s.topics[topic] {
		listeners = append(listeners, *hear)
	}
	s.mu.RUnlock()
	for _, hear := range listeners {
		hear(payload)
	}
}

// signal reaches the listeners of every replica.
func (tx *Tx) signal(topic, payload string) {
	signals := tx.db.signals
	tx.OnCommit(func() { signals.raise(topic, payload) })
	tx.tell(everyone, topic, payload)
}

// Tell returns a write that signals the other replicas, if there can be any.
func Tell(topic, payload string) Write {
	return func(tx *Tx) error {
		tx.tell(everyone, topic, payload)
		return nil
	}
}

// tell reaches the replica that it names, even this one, or everyone else; and in the order of the commits.
func (tx *Tx) tell(to int32, topic, payload string) {
	if l, ok := tx.line.(*postgresLine); ok {
		l.notify(to, frame(topic, payload))
	}
}
