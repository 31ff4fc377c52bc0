package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crewgate/crewgate/internal/runner"
)

// Node is another machine that is connected, and paired.
type Node struct {
	ID, Name string
	// Root is its working folder, and System its OS and architecture. Both are the node's own word.
	Root, System string
	Since        time.Time
	Runner       Runner
}

// Nodes holds the links of the nodes that are connected. The zero value is ready to use.
type Nodes struct {
	mu    sync.Mutex
	links map[string]*Node
	// arrival is closed when a node connects.
	arrival chan struct{}
	lostAt  time.Time
}

// Offer is a node's end of a link: it serves r until the link or ctx ends.
func Offer(ctx context.Context, r Runner, link io.ReadWriteCloser) error {
	return (&runner.Server{Runner: r}).Serve(ctx, link)
}

// Await waits until Find would succeed, or ctx ends.
func (n *Nodes) Await(ctx context.Context, name string) {
	for ctx.Err() == nil {
		n.mu.Lock()
		if n.arrival == nil {
			n.arrival = make(chan struct{})
		}
		arrival := n.arrival
		n.mu.Unlock()
		if _, err := n.Find(name); err == nil {
			return
		}
		select {
		case <-arrival:
		case <-ctx.Done():
		}
	}
}

// Serve offers a node for as long as its link lasts. A newer link of the same node replaces the older.
func (n *Nodes) Serve(node Node, link io.ReadWriteCloser) error {
	remote, err := runner.Connect(link)
	if err != nil {
		return err
	}
	defer remote.Close()
	node.Runner, node.Since = remote, time.Now()
	n.mu.Lock()
	if n.links == nil {
		n.links = map[string]*Node{}
	}
	older := n.links[node.ID]
	n.links[node.ID] = &node
	if n.arrival != nil {
		close(n.arrival)
		n.arrival = nil
	}
	n.mu.Unlock()
	if older != nil {
		_ = older.Runner.Close()
	}
	// A node has no proxy, so one that opens a stream is not to be kept.
	_, _ = remote.Egress().Accept()
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.links[node.ID] == &node {
		delete(n.links, node.ID)
		n.lostAt = time.Now()
	}
	return nil
}

// LostAt is when a node's link last ended, if one has.
func (n *Nodes) LostAt() time.Time {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.lostAt
}

// List returns the connected nodes, by name.
func (n *Nodes) List() []Node {
	n.mu.Lock()
	defer n.mu.Unlock()
	var nodes []Node
	for node := range maps.Values(n.links) {
		nodes = append(nodes, *node)
	}
	slices.SortFunc(nodes, func(a, b Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes
}

// Find returns a connected node by its name or id, or without either the only one.
func (n *Nodes) Find(name string) (Node, error) {
	nodes := n.List()
	var names []string
	for _, node := range nodes {
		if name == "" && len(nodes) == 1 || strings.EqualFold(node.Name, name) || node.ID == name {
			return node, nil
		}
		names = append(names, node.Name)
	}
	switch {
	case len(nodes) == 0:
		return Node{}, errors.New("no node is connected; on that machine, the owner can run `crewgate node run`")
	case name == "":
		return Node{}, fmt.Errorf("several nodes are connected, so name one: %s", strings.Join(names, ", "))
	}
	return Node{}, fmt.Errorf("the node %.64q is not connected; these are: %s", name, strings.Join(names, ", "))
}

// Disconnect ends a node's link, and with it the commands that it runs for us.
func (n *Nodes) Disconnect(id string) {
	for _, node := range n.List() {
		if node.ID == id {
			_ = node.Runner.Close()
		}
	}
}

// Stop ends a session's commands on every node.
func (n *Nodes) Stop(owner string) error {
	nodes := n.List()
	errs := make([]error, len(nodes))
	var all sync.WaitGroup
	for i, node := range nodes {
		all.Go(func() { errs[i] = node.Runner.Stop(owner) })
	}
	all.Wait()
	return errors.Join(errs...)
}
