package gateway

import (
	"crypto/sha256"
	"net/http"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/gateway/internal/reply"
	"github.com/crewgate/crewgate/internal/telemetry"
	"github.com/crewgate/crewgate/security"
)

// metrics answers what it can while the database fails, as that is when it is wanted.
func (g *Gateway) metrics(w http.ResponseWriter, r *http.Request) {
	claim := g.guard.Claim(r)
	if key, _ := g.opts.Config.Current().KeyByDigest(sha256.Sum256([]byte(claim.Key))); key.Role != configs.RoleMetrics {
		if who, denial := g.guard.Admit(claim); denial != nil {
			reply.Deny(w, denial)
			return
		} else if who.Space() != "" {
			reply.Error(w, http.StatusForbidden, "", "metrics are for owners, and for keys with the role "+configs.RoleMetrics)
			return
		}
	}
	who := security.Principal{Owner: true}
	active := g.opts.Agents.Activity(who)
	gauges := map[string]int{
		telemetry.Series("crewgate_build_info", "version", g.opts.Version): 1,
		"crewgate_database_up":     flag(g.opts.Storage() == nil),
		"crewgate_config_stale":    flag(g.opts.Config.State().Stale),
		"crewgate_clients":         g.sockets.Clients(),
		"crewgate_active_runs":     len(active),
		"crewgate_queued_messages": 0,
	}
	for _, session := range active {
		gauges["crewgate_queued_messages"] += session.Queued
	}
	if pending, err := g.opts.Approvals.Pending(r.Context(), who); err == nil {
		gauges["crewgate_pending_approvals"] = len(pending)
	}
	accounts, _ := g.chats.Status(r.Context())
	for _, a := range accounts {
		gauges[telemetry.Series("crewgate_channel_up", "channel", a.Channel, "account", a.AccountID)] = flag(a.State == "connected")
		gauges[telemetry.Series("crewgate_waiting_deliveries", "channel", a.Channel, "account", a.AccountID)] = a.Waiting
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	g.opts.Telemetry.WriteMetrics(w, gauges)
}

func flag(on bool) int {
	if on {
		return 1
	}
	return 0
}
