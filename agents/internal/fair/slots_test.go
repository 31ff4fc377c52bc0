package fair

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
)

// queue has each name wait for a slot, in order, and returns the order in which they get one as each is freed.
func queue(t *testing.T, s *Slots, names string) (served func() string) {
	var order []string
	var releases []func()
	got := make(chan func(), len(names))
	for name := range strings.SplitSeq(names, "") {
		go func() {
			if release, err := s.Take(t.Context(), name); err == nil {
				got <- func() { order, releases = append(order, name), append(releases, release) }
			}
		}()
		synctest.Wait()
	}
	return func() string {
		for i := 0; ; i++ {
			for synctest.Wait(); len(got) > 0; {
				(<-got)()
			}
			if i == len(releases) {
				return strings.Join(order, "")
			}
			releases[i]()
		}
	}
}

func TestPeopleTakeTurnsHoweverMuchEachHasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(1)
		if order := queue(t, s, "aaaaabbc")(); order != "aabcabaa" || len(s.people) != 0 || s.free != 1 {
			t.Errorf("served %s, and left %+v", order, s)
		}
	})
}

func TestAFloodLeavesASlotForANewcomer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if order := queue(t, New(8), "aaaaaaaaab")(); order != "aaaaaaabaa" {
			t.Errorf("served %s", order)
		}
	})
}

func TestOneWhoStopsWaitingTakesNothing(t *testing.T) {
	s := New(1)
	release, _ := s.Take(t.Context(), "a")
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Take(stopped, "b"); err == nil {
		t.Error("a slot was given twice")
	}
	if release(); s.free != 1 || len(s.waiting)+len(s.people) != 0 {
		t.Errorf("left %+v", s)
	}
}
