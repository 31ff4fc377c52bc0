package telegram

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"

	"github.com/crewgate/crewgate/gateway/internal/channel"
)

const maxBatch = 16 << 20

func wantedUpdates() []string { return []string{"message", "callback_query"} }

// Listen polls, unless the account has a webhook.
func (b *Bot) Listen(ctx context.Context, sink channel.Sink) error {
	defer b.http.CloseIdleConnections()
	if b.settings.WebhookURL != "" {
		return b.serveWebhook(ctx, sink)
	}
	setup, cancel := context.WithTimeout(ctx, b.timeout())
	defer cancel()
	if _, err := b.api.DeleteWebhook(setup, &bot.DeleteWebhookParams{}); err != nil {
		return b.classify(err)
	}
	// No offset is kept: what was not confirmed comes again, and is known by its key.
	// The first poll does not wait, to learn at once whether polling works.
	for offset, wait := int64(0), 0; ; wait = b.settings.TimeoutSeconds {
		updates, err := b.poll(ctx, offset, wait)
		if err != nil {
			return b.classify(err)
		}
		sink.Connected()
		// After a week without updates the next id is random, so an offset is used only once.
		offset = 0
		for _, raw := range updates {
			id, err := b.dispatch(ctx, sink, raw)
			if err != nil {
				return err
			}
			offset = id + 1
		}
	}
}

// poll is our own, as the library confirms an update before it is stored.
func (b *Bot) poll(ctx context.Context, offset int64, wait int) ([]json.RawMessage, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout()*3/2, errors.New("the poll got no answer"))
	defer cancel()
	form := url.Values{"offset": {strconv.FormatInt(offset, 10)}, "timeout": {strconv.Itoa(wait)}, "allowed_updates": {`["` + strings.Join(wantedUpdates(), `","`) + `"]`}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.settings.APIRoot+"/bot"+b.settings.BotToken+"/getUpdates", strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := b.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		OK          bool
		Result      []json.RawMessage
		Description string
		Parameters  struct {
			RetryAfter int `json:"retry_after"`
		}
	}
	switch err := json.NewDecoder(io.LimitReader(response.Body, maxBatch)).Decode(&answer); {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, bot.ErrorUnauthorized
	case response.StatusCode == http.StatusConflict:
		return nil, fmt.Errorf("%w: %s", bot.ErrorConflict, answer.Description)
	case response.StatusCode == http.StatusTooManyRequests:
		return nil, &bot.TooManyRequestsError{Message: answer.Description, RetryAfter: answer.Parameters.RetryAfter}
	case err != nil || !answer.OK:
		return nil, errors.Join(fmt.Errorf("the poll was answered with %s %s", response.Status, answer.Description), err)
	}
	return answer.Result, nil
}

func (b *Bot) serveWebhook(ctx context.Context, sink channel.Sink) error {
	sink.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("X-Telegram-Bot-Api-Secret-Token")), []byte(b.settings.WebhookSecret)) != 1 {
			http.Error(w, "the secret token is wrong", http.StatusUnauthorized)
		} else if raw, err := io.ReadAll(r.Body); err != nil {
			http.Error(w, "the body cannot be read", http.StatusBadRequest)
		} else if _, err := b.dispatch(r.Context(), sink, raw); err != nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, "the update cannot be stored", http.StatusServiceUnavailable)
		}
	}))
	call, cancel := context.WithTimeout(ctx, b.timeout())
	defer cancel()
	// With more connections, a chat's messages could overtake each other.
	_, err := b.api.SetWebhook(call, &bot.SetWebhookParams{URL: b.settings.WebhookURL, SecretToken: b.settings.WebhookSecret, AllowedUpdates: wantedUpdates(), MaxConnections: 1})
	for err == nil {
		sink.Connected()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(2 * b.timeout()):
			err = b.checkWebhook(ctx)
		}
	}
	return b.classify(err)
}

// checkWebhook asks Telegram, as a webhook that nothing reaches looks like a quiet one from here.
func (b *Bot) checkWebhook(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, b.timeout())
	defer cancel()
	switch info, err := b.api.GetWebhookInfo(ctx); {
	case err != nil:
		return err
	case info.URL != b.settings.WebhookURL:
		return errors.New("another program has taken the bot's webhook")
	case info.PendingUpdateCount > 0 && time.Since(time.Unix(int64(info.LastErrorDate), 0)) < 2*b.timeout():
		return fmt.Errorf("the webhookUrl cannot be reached by Telegram: %s", info.LastErrorMessage)
	}
	return nil
}
