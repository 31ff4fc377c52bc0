// Package fair shares a number of slots between people, so that one's flood does not hold up the others.
package fair

import (
	"context"
	"slices"
	"sync"
)

// Slots is a semaphore. A slot that comes free goes to the waiting person who has the fewest, and among those in turn.
type Slots struct {
	mu   sync.Mutex
	free int
	// spare is how many are kept for guests who have none, as a slot may be held for minutes.
	spare   int
	people  map[string]*person
	waiting []*person
}

type person struct {
	name  string
	held  int
	turns []chan struct{}
}

// New returns size slots.
func New(size int) *Slots { return &Slots{free: size, spare: size / 8, people: map[string]*person{}} }

// Take waits for a slot. The empty name is the owners', who may take them all.
func (s *Slots) Take(ctx context.Context, name string) (release func(), err error) {
	turn := make(chan struct{})
	s.mu.Lock()
	p := s.people[name]
	if p == nil {
		p = &person{name: name}
		s.people[name] = p
	}
	if p.turns = append(p.turns, turn); len(p.turns) == 1 {
		s.waiting = append(s.waiting, p)
	}
	s.handOut()
	s.mu.Unlock()

	release = func() { s.leave(p, turn) }
	select {
	case <-turn:
		if ctx.Err() == nil {
			return release, nil
		}
	case <-ctx.Done():
	}
	release()
	return func() {}, ctx.Err()
}

// leave gives up a slot, or the wait for one.
func (s *Slots) leave(p *person, turn chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(p.turns, turn); i < 0 {
		p.held--
		s.free++
	} else if p.turns = slices.Delete(p.turns, i, i+1); len(p.turns) == 0 {
		s.waiting = slices.DeleteFunc(s.waiting, func(other *person) bool { return other == p })
	}
	if p.held == 0 && len(p.turns) == 0 {
		delete(s.people, p.name)
	}
	s.handOut()
}

func (s *Slots) handOut() {
	for s.free > 0 {
		next := -1
		for i, p := range s.waiting {
			if (p.held == 0 || p.name == "" || s.free > s.spare) && (next < 0 || p.held < s.waiting[next].held) {
				next = i
			}
		}
		if next < 0 {
			return
		}
		p := s.waiting[next]
		close(p.turns[0])
		p.turns, p.held, s.free = p.turns[1:], p.held+1, s.free-1
		if s.waiting = slices.Delete(s.waiting, next, next+1); len(p.turns) > 0 {
			s.waiting = append(s.waiting, p)
		}
	}
}
