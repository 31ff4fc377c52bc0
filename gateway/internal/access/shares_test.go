package access

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/crewgate/crewgate/security"
)

func TestEachFloodLeavesRoomForTheNextPerson(t *testing.T) {
	p := newPool("requests", 16)
	var got []int
	for _, user := range []string{"ann", "bob", "cy", "di"} {
		who := security.Principal{User: user}
		for p.take(who, 1) == nil { //nolint:revive // Taking is all there is to do.
		}
		got = append(got, p.held[who])
	}
	if want := []int{8, 4, 2, 1}; !slices.Equal(got, want) {
		t.Errorf("they got %v, want %v", got, want)
	}
}

func TestABodyPastOnesShareIsRefusedUntilAnotherRequestEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := &Guard{requests: newPool("requests", 16), bytes: newPool("memory", 200)}
		post := func(ctx context.Context, user string, size int) error {
			r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(strings.Repeat("x", size)))
			if denial := g.Count(security.Principal{User: user}, r); denial != nil {
				return denial
			}
			_, err := io.ReadAll(r.Body)
			return err
		}
		ctx, answer := context.WithCancel(t.Context())
		if err := errors.Join(post(ctx, "ann", 90), post(ctx, "bob", 20)); err != nil {
			t.Fatal(err)
		}
		if denial, _ := errors.AsType[*Denial](post(ctx, "ann", 20)); denial == nil || denial.RetryAfter == 0 {
			t.Errorf("ann's second body got %v", denial)
		}
		answer()
		synctest.Wait()
		if g.bytes.free != 200 || g.requests.free != 16 || len(g.bytes.held)+len(g.requests.held) > 0 {
			t.Errorf("still held: %v and %v", g.bytes.held, g.requests.held)
		}
	})
}
