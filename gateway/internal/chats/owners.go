package chats

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/markup"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// The hub's errands, which are the names of lanes. The last two are followed by what they are about.
const (
	catchUp      = "catch up"
	takeOver     = "take over"
	showApproval = "approval "
	tellOwners   = "notice "
)

func (h *Hub) runErrand(ctx context.Context, errand string, _ *struct{}) time.Duration {
	var err error
	if id, ok := strings.CutPrefix(errand, showApproval); ok {
		err = h.queueCards(ctx, id)
	} else if text, ok := strings.CutPrefix(errand, tellOwners); ok {
		err = h.queueNotice(ctx, text)
	} else if errand == takeOver {
		h.takeOver()
	} else {
		err = h.catchUp(ctx)
	}
	if err != nil && ctx.Err() == nil {
		h.Log.Error("owners cannot be told in chat yet", "error", err)
		return time.Minute
	}
	return idle
}

// catchUp takes up what the last process left: requests that may have no card yet, and calls to webhooks.
func (h *Hub) catchUp(ctx context.Context) error {
	pending, err := h.Approvals.Pending(ctx, everyone())
	for _, r := range pending {
		h.errands.wake(showApproval+r.ID, nil)
	}
	lanes, lanesErr := h.DB.OpenLanes(ctx, store.Outbox, agents.WebhookAccount)
	for _, lane := range lanes {
		h.webhooks.wake(lane.Name, nil)
	}
	return cmp.Or(err, lanesErr)
}

// reachableOwners passes over a bot that is switched off, unless no other knows an owner.
func (h *Hub) reachableOwners(ctx context.Context, near security.Chat) []security.Chat {
	works := func(chats []security.Chat) bool {
		if len(chats) == 0 {
			return false
		}
		// One that is not there is about to start.
		a := h.account(agents.LaneOf(chats[0]).Account)
		return a == nil || a.life.Err() == nil
	}
	usual := h.Agents.OwnersChats(ctx, near)
	if len(usual) == 0 || works(usual) {
		return usual
	}
	for _, account := range h.Config().Accounts() {
		if chats := h.Agents.OwnersChats(ctx, security.Chat{Channel: account.Service, Account: account.ID}); works(chats) {
			return chats
		}
	}
	return usual
}

func (h *Hub) queueNotice(ctx context.Context, text string) error {
	var writes []store.Write
	for _, to := range h.reachableOwners(ctx, security.Chat{}) {
		key := fmt.Sprintf("notice:%s:%s:%.8x", time.Now().Format(time.DateOnly), to.SenderID, sha256.Sum256([]byte(text)))
		writes = append(writes, agents.Delivery{To: to, Text: "⚠️ " + markup.Literal(text)}.Queue(key))
	}
	return h.DB.Commit(ctx, writes...)
}
