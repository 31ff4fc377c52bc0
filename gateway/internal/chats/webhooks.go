package chats

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/channel"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/network"
)

// callNext posts a job's next result to its webhook. The lane's state counts its failures in a row.
func (h *Hub) callNext(ctx context.Context, jobID string, failures *int) time.Duration {
	if !h.callsWebhooks.Load() {
		return idle
	}
	mail, err := h.DB.NextMail(ctx, store.Outbox, store.Lane{Account: agents.WebhookAccount, Name: jobID})
	if errors.Is(err, store.ErrNotFound) {
		return idle
	}
	now := time.Now()
	if err == nil {
		if err = h.call(ctx, mail); channel.FaultOf(err) == channel.Undeliverable || err != nil && *failures > 2 && now.Sub(time.UnixMilli(mail.At)) > persistence {
			h.Agents.Notify(ctx, "webhook "+jobID+" "+now.Format(time.DateOnly), fmt.Sprintf("A result of the job %s did not reach its webhook: %v", jobID, err))
			err = nil
		}
	}
	if err == nil {
		err = h.DB.Commit(context.WithoutCancel(ctx), store.Outbox.Finish(mail.Key, now.UnixMilli()), store.Outbox.Prune(now.Add(-keptFor).UnixMilli()))
	}
	if *failures++; err == nil {
		*failures = 0
	} else {
		_ = sleep(ctx, backoff(*failures-1))
	}
	return 0
}

func (h *Hub) call(ctx context.Context, mail store.Mail) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if err := h.DB.Confirm(ctx); err != nil {
		return err
	}
	cfg := h.Config()
	var call agents.WebhookCall
	damaged := json.Unmarshal(mail.Body, &call)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, call.URL, bytes.NewReader([]byte(security.Mask(string(call.Body), cfg.Secrets()))))
	if err = cmp.Or(damaged, err); err != nil {
		return &channel.Error{Fault: channel.Undeliverable, Err: err}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", mail.Key)
	if token := cfg.Cron.WebhookToken; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	guard := network.NewGuard(h.Config)
	defer guard.Close()
	client := guard.Client(0)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	response, err := client.Do(request)
	if refusal, ok := errors.AsType[*network.Refusal](err); ok {
		return &channel.Error{Fault: channel.Undeliverable, Err: refusal}
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	switch status, err := response.StatusCode, errors.New("it answered "+response.Status); {
	case status < 300:
		return nil
	case status >= 500, status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return err
	default:
		return &channel.Error{Fault: channel.Undeliverable, Err: err}
	}
}
