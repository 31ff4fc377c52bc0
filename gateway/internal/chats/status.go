package chats

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/store"
)

// The states of an account.
const (
	connecting = "connecting"
	connected  = "connected"
	unhealthy  = "unhealthy"
	disabled   = "disabled"
)

type health struct {
	mu sync.Mutex
	protocol.ChannelAccount
}

func (h *health) set(state, problem string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.State == disabled {
		return
	}
	if state != h.State {
		h.Since = time.Now().UnixMilli()
	}
	h.State, h.Problem = state, problem
}

func (h *health) named(bot string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.Bot = bot
}

func (h *health) sending(problem string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.SendProblem = problem
}

// report is how an account stands at the replica that has it.
type report struct {
	protocol.ChannelAccount
	// Connection is the digest of the settings that it was connected with.
	Connection string `json:"connection"`
}

func (h *Hub) reportsHere() (reports []report) {
	for _, a := range h.all() {
		a.health.mu.Lock()
		r := report{a.health.ChannelAccount, connectionOf(a.initial).digest()}
		a.health.mu.Unlock()
		r.Channel, r.AccountID, r.State = a.initial.Service, a.initial.ID, cmp.Or(r.State, connecting)
		reports = append(reports, r)
	}
	return reports
}

// reports returns those of all replicas, by the accounts' names.
func (h *Hub) reports(ctx context.Context) map[string]report {
	var all []report
	here, wanted := h.reportsHere(), h.Config().Accounts()
	if h.DB.Shared() && len(here) < len(wanted) {
		ctx, cancel := context.WithTimeout(ctx, peerPatience)
		defer cancel()
		answers := store.Ask[[]report](ctx, h.DB, reportsTopic, struct{}{})
		if len(answers) == 0 && !h.synced.Load() {
			// A command is reading the stored state, and no gateway runs.
			return nil
		}
		for _, s := range wanted {
			all = append(all, report{ChannelAccount: protocol.ChannelAccount{Channel: s.Service, AccountID: s.ID, State: connecting, Problem: "no replica that answers has it yet"}})
		}
		all = append(all, slices.Concat(answers...)...)
	}
	byName := map[string]report{}
	for _, r := range append(all, here...) {
		byName[r.Channel+":"+r.AccountID] = r
	}
	return byName
}

// Status says how each account stands.
func (h *Hub) Status(ctx context.Context) ([]protocol.ChannelAccount, error) {
	rows, reports := []protocol.ChannelAccount{}, h.reports(ctx)
	for _, name := range slices.Sorted(maps.Keys(reports)) {
		backlog, err := h.DB.Backlog(ctx, name, time.Now().Add(-24*time.Hour).UnixMilli())
		if err != nil {
			return nil, err
		}
		row := reports[name].ChannelAccount
		row.Waiting, row.Failed, row.LastFailure = backlog.Waiting, backlog.Failed, backlog.LastFailure
		if row.Waiting == 0 {
			row.SendProblem = ""
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Problems says in words what Status has that is wrong.
func (h *Hub) Problems(ctx context.Context) (problems []string) {
	rows, err := h.Status(ctx)
	if err != nil {
		return []string{fmt.Sprintf("the chat accounts' state cannot be read: %v", err)}
	}
	for _, row := range rows {
		problems = append(problems, row.Problems()...)
	}
	return problems
}
