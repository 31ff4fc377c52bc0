package chats

import (
	"context"
	"fmt"
	"time"
)

// trialLook is how often a trial looks at the accounts, which may be another replica's.
const trialLook = 50 * time.Millisecond

// Baseline notes how the accounts stand. What it returns brings them in line with
// the config, and says which of those that it had to connect do not work.
func (h *Hub) Baseline(ctx context.Context) func(context.Context) []string {
	h.Sync()
	before := h.reports(ctx)
	return func(ctx context.Context) (faults []string) {
		h.Sync()
		for _, settings := range h.Config().Accounts() {
			name, wanted := settings.Name(), connectionOf(settings).digest()
			was, known := before[name]
			// A new account may wait for its token to be set, of which the config warns.
			if was.Connection == wanted || was.State == unhealthy || was.State == disabled || !known && settings.Unusable != "" {
				continue
			}
			tried := func(r report) bool { return r.Connection == wanted && r.State != connecting }
			now := h.reports(ctx)[name]
			for !tried(now) && sleep(ctx, trialLook) == nil {
				now = h.reports(ctx)[name]
			}
			if !tried(now) {
				faults = append(faults, name+" did not connect in time")
			} else if now.State != connected {
				faults = append(faults, fmt.Sprintf("%s did not connect: %s", name, now.Problem))
			}
		}
		return faults
	}
}
