package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/moby/moby/client"
)

const (
	homeLabel    = "crewgate.home"
	agentLabel   = "crewgate.agent"
	scopeLabel   = "crewgate.scope"
	folderLabel  = "crewgate.folder"
	digestLabel  = "crewgate.digest"
	replicaLabel = "crewgate.replica"
	// containerLabel is on the volume that holds a container's runner.
	containerLabel = "crewgate.container"
)

// Labels say whose a container is.
type Labels struct {
	// Home is the state folder, and Folder the host's side of the working folder.
	Home, Folder                  string
	Agent, Scope, Digest, Replica string
}

// Found is a container of a state folder.
type Found struct {
	Name, Image, State string
	Created            time.Time
	Labels
}

func (e *Engine) label(l Labels) map[string]string {
	return map[string]string{
		homeLabel: e.homeOutside(l.Home), folderLabel: l.Folder,
		agentLabel: l.Agent, scopeLabel: l.Scope, digestLabel: l.Digest, replicaLabel: l.Replica,
	}
}

// homeOutside tells apart gateways whose own containers have the state folder at the same path.
func (e *Engine) homeOutside(home string) string {
	resolved, _ := filepath.EvalSymlinks(home)
	outside, _ := e.own.outside(resolved)
	return cmp.Or(outside, home)
}

// RemoveVolumes removes those that an engine left when it stopped halfway through removing their containers.
func (e *Engine) RemoveVolumes(ctx context.Context, home string, spare func(container string) bool) error {
	listed, err := e.api.VolumeList(ctx, client.VolumeListOptions{Filters: client.Filters{}.Add("label", homeLabel+"="+e.homeOutside(home)).Add("dangling", "true")})
	for _, volume := range listed.Items {
		if !spare(volume.Labels[containerLabel]) {
			_, removal := e.api.VolumeRemove(ctx, volume.Name, client.VolumeRemoveOptions{Force: true})
			err = errors.Join(err, removal)
		}
	}
	return err
}

// List returns a state folder's containers, running or not, by name.
func (e *Engine) List(ctx context.Context, home string) ([]Found, error) {
	listed, err := e.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: client.Filters{}.Add("label", homeLabel+"="+e.homeOutside(home))})
	if err != nil {
		return nil, fmt.Errorf("list the containers: %w", err)
	}
	var found []Found
	for _, c := range listed.Items {
		name := c.ID
		if len(c.Names) > 0 {
			name = strings.TrimPrefix(c.Names[0], "/")
		}
		found = append(found, Found{
			Name: name, Image: c.Image, State: string(c.State), Created: time.Unix(c.Created, 0),
			Labels: Labels{Home: home, Folder: c.Labels[folderLabel], Agent: c.Labels[agentLabel], Scope: c.Labels[scopeLabel], Digest: c.Labels[digestLabel], Replica: c.Labels[replicaLabel]},
		})
	}
	slices.SortFunc(found, func(a, b Found) int { return cmp.Compare(a.Name, b.Name) })
	return found, nil
}
