package sandbox

import (
	"context"
	"maps"
	"slices"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/sandbox/internal/docker"
)

// ProbeRunner returns why the program that serves a container cannot be had, if it cannot.
func ProbeRunner(cfg *configs.Config) error {
	_, err := findRunner(cfg)
	return err
}

// RefusedBinds says why each bind that an owner's sandbox would refuse is refused. It makes no container or folder.
func RefusedBinds(ctx context.Context, cfg *configs.Config) (reasons []string) {
	var socket string
	if engine, err := docker.Dial(ctx, cfg.Environ()); err == nil {
		socket = engine.Socket()
		engine.Close()
	}
	for _, id := range slices.Sorted(maps.Keys(cfg.Agents.Entries)) {
		agent := cfg.Agents.Entries[id]
		if agent.Sandbox.Mode == "off" {
			continue
		}
		o := newOrder(cfg, Box{Agent: agent, Workdir: agent.Workspace, Private: true})
		for _, bind := range agent.Sandbox.Docker.Mounts {
			if _, err := o.admitBind(bind.Source, socket); err != nil && !slices.Contains(reasons, err.Error()) {
				reasons = append(reasons, err.Error())
			}
		}
	}
	return reasons
}
