package agents

import (
	"context"
	"errors"
	"slices"
)

// workHere returns the keys of the sender's own unfinished work in the session, and whether others have any.
func (a *admission) workHere(ctx context.Context) (own []string, others bool, err error) {
	s, space := a.service, a.run.key.Space
	tasks, err := s.db.OpenTasks(ctx)
	note := func(of, key string) {
		if of == space {
			own = append(own, key)
		}
		others = others || of != space
	}
	for _, task := range tasks {
		if task.ParentID == a.session.ID {
			note(task.Space, task.ResultKey)
		}
	}
	runs, runsErr := s.runsAround(ctx, a.lane.key)
	for _, r := range runs {
		note(r.key.Space, r.key.Key)
	}
	return own, others, errors.Join(err, runsErr)
}

// sharedWithOthers reports whether a guest's command would end work that is not theirs.
func (a *admission) sharedWithOthers(ctx context.Context) (bool, error) {
	if a.run.Sender.Owner || a.run.Chat.Group == "" {
		return false, nil
	}
	_, others, err := a.workHere(ctx)
	return others, err
}

// stopWhatTheyMay is /stop, which in a group reaches only a guest's own work.
func (a *admission) stopWhatTheyMay(ctx context.Context) (stopped []*run, tasks int, err error) {
	if a.run.Sender.Owner || a.run.Chat.Group == "" {
		return a.service.stopEverything(ctx, a.lane, a.session.ID)
	}
	own, _, err := a.workHere(ctx)
	for i := 0; i < len(own) && err == nil; i++ {
		runs, n, stopErr := a.service.stopFamily(ctx, a.lane, a.session.ID, own[i])
		stopped, tasks, err = slices.Concat(stopped, runs), tasks+n, stopErr
	}
	return stopped, tasks, err
}
