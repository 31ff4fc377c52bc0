package chats

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/gateway/internal/channel"
	"github.com/crewgate/crewgate/security"
)

const (
	// persistence is how long a message is tried, so that one which can never go does not block its chat for good.
	persistence = 24 * time.Hour
	// grace lets a request end at shutdown, as one that is cut off may have to be repeated.
	grace = 2 * time.Second
)

// post sends one message, or edits one into it, until that works or never will.
func (a *account) post(ctx context.Context, chat *chatState, d agents.Delivery, post channel.Post, replaces string, queued time.Time) (id string, err error) {
	rich := post
	for failures := 0; ; {
		id = replaces
		err = a.request(ctx, chat, d.To, lengthOf(post), func(ctx context.Context) (err error) {
			if replaces != "" {
				return a.service.Edit(ctx, replaces, post)
			}
			id, err = a.service.Send(ctx, d.To, post)
			return err
		})
		switch fault := channel.FaultOf(err); {
		case err == nil:
			a.health.sending("")
			return id, nil
		case ctx.Err() != nil:
			return "", err
		case fault == channel.Rejected && !post.Plain:
			post.Plain, post.ReplyTo, post.Key = true, "", postKey(post.Key, 0)
		case fault >= channel.Rejected && replaces != "" && !d.Settled:
			post, replaces = rich, ""
		case fault >= channel.Rejected:
			return "", err
		case failures > 2 && time.Since(queued) > persistence:
			return "", fmt.Errorf("it was tried for a day: %w", err)
		default:
			a.health.sending(a.explain(err))
			if fault == channel.Passing {
				chat.notBefore = time.Now().Add(backoff(failures))
			}
			failures++
		}
	}
}

func lengthOf(post channel.Post) time.Duration {
	if post.File != nil {
		return transferTime
	}
	return 0
}

// request makes one, as soon as the chat's and the account's limits allow. It may take extra time.
func (a *account) request(ctx context.Context, chat *chatState, to security.Chat, extra time.Duration, do func(context.Context) error) error {
	if err := sleep(ctx, max(time.Until(chat.notBefore), time.Until(time.Unix(0, a.heldUntil.Load())))); err != nil {
		return err
	}
	if err := a.pace.Wait(ctx); err != nil {
		return err
	}
	return a.attempt(ctx, chat, to, extra, do)
}

func (a *account) attempt(ctx context.Context, chat *chatState, to security.Chat, extra time.Duration, do func(context.Context) error) error {
	call, cancel := context.WithTimeout(context.WithoutCancel(ctx), a.timeout()+extra)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = sleep(call, grace)
		cancel()
	})()
	err, gap := a.DB.Confirm(call), a.limits.DirectGap
	if err == nil {
		err = do(call)
	}
	if to.Group != "" {
		gap = a.limits.GroupGap
	}
	if e, ok := errors.AsType[*channel.Error](err); ok && e.Fault == channel.Throttled {
		if gap = max(gap, e.Wait, backoff(0)); e.Everywhere {
			a.heldUntil.Store(time.Now().Add(e.Wait).UnixNano())
		}
	}
	chat.notBefore = time.Now().Add(gap)
	a.refused(err)
	return err
}
