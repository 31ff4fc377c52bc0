// Package nodes pairs other machines, and lets those that are paired in.
package nodes

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/crewgate/crewgate/gateway/internal/access"
	"github.com/crewgate/crewgate/internal/nodelink"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/sandbox"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/security/audit"
)

// Anyone can ask to be paired, so requests are few, and only in memory. A node
// that waits asks again every few seconds.
const (
	maxPending = 64
	pendingFor = time.Minute
)

// Parts are what a Registry works with.
type Parts struct {
	DB    *store.DB
	Audit *audit.Trail
	Guard *access.Guard
	Links *sandbox.Nodes
	Log   *slog.Logger
}

// Registry is the route that nodes dial, and the owner's say over them.
type Registry struct {
	Parts
	life     context.Context
	end      context.CancelFunc
	handlers sync.WaitGroup

	// mu also orders a node's admission and its removal.
	mu      sync.Mutex
	pending *simplelru.LRU[string, request]
	// admitted ends the links of each paired node.
	admitted map[string]admission

	// dialled and reaching go by a node's id, and partings end what hears the other replicas.
	dialled, reaching sync.Map
	partings          []func()
}

type request struct {
	nodelink.Identity
	from string
	at   time.Time
}

type admission struct {
	ctx    context.Context
	revoke context.CancelFunc
}

// New returns a Registry, which the caller must Close.
func New(parts Parts) *Registry {
	r := &Registry{Parts: parts, admitted: map[string]admission{}}
	r.pending, _ = simplelru.NewLRU[string, request](maxPending, nil) // It fails only for a size below one.
	r.life, r.end = context.WithCancel(context.Background())
	r.partings = r.hearPeers()
	return r
}

// Close ends every link.
func (r *Registry) Close() {
	r.mu.Lock()
	r.end()
	r.mu.Unlock()
	for _, part := range r.partings {
		part()
	}
	r.handlers.Wait()
}

// enlist adds a handler for Close to wait for, unless that has begun.
func (r *Registry) enlist() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() == nil {
		r.handlers.Add(1)
	}
	return r.life.Err() == nil
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if !r.enlist() {
		w.Header().Set("Retry-After", "1")
		http.Error(w, "the gateway is stopping", http.StatusServiceUnavailable)
		return
	}
	defer r.handlers.Done()
	conn, err := new(websocket.Upgrader).Upgrade(w, req, nil)
	if err != nil {
		// The upgrader has answered the client.
		return
	}
	defer context.AfterFunc(r.life, func() { _ = conn.Close() })()
	claim := r.Guard.Claim(req)
	var node sandbox.Node
	var paired context.Context
	link, err := nodelink.Accept(conn, req.Host, func(self nodelink.Identity) (ok bool, err error) {
		node = sandbox.Node{ID: self.ID(), Root: self.Root, System: self.System}
		node.Name, paired, err = r.admit(self, claim)
		return paired != nil, err
	})
	if err == nil {
		r.serve(paired, node, link)
	} else if !errors.Is(err, nodelink.ErrNotPaired) {
		r.Guard.Refused(claim, "NODE_HANDSHAKE", "a node could not sign in: "+err.Error())
	}
}

func (r *Registry) serve(paired context.Context, node sandbox.Node, link io.ReadWriteCloser) {
	defer context.AfterFunc(paired, func() { _ = link.Close() })()
	linked, unlink := context.WithCancel(paired)
	defer unlink()
	here := &dialled{node.ID, node.Name, node.Root, node.System, linked}
	r.dialled.Store(node.ID, here)
	defer r.dialled.CompareAndDelete(node.ID, here)
	r.Log.Info("a node has connected", "node", node.Name)
	err := r.Links.Serve(node, link)
	r.Log.Info("a node has disconnected", "node", node.Name, "error", err)
}

// admit returns a paired node's name, and a context that its removal ends.
func (r *Registry) admit(self nodelink.Identity, claim access.Claim) (string, context.Context, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	rows, err := r.DB.Nodes(r.life)
	if err != nil {
		return "", nil, err
	}
	id := self.ID()
	if i := slices.IndexFunc(rows, func(n store.Node) bool { return n.PublicKey == hex.EncodeToString(self.PublicKey) }); i >= 0 {
		a, ok := r.admitted[id]
		if !ok {
			a.ctx, a.revoke = context.WithCancel(r.life)
			r.admitted[id] = a
		}
		return rows[i].Name, a.ctx, nil
	}
	if !r.pending.Contains(id) {
		r.Guard.Refused(claim, "NODE_NOT_PAIRED", fmt.Sprintf("the node %s (%s) is not paired", self.Name, id))
	}
	r.pending.Add(id, request{self, claim.From.String(), time.Now()})
	r.spread(asksTopic, asking{self, claim.From.String()})
	return "", nil, nil
}

func refuse(format string, args ...any) error {
	return &protocol.Error{Code: protocol.CodeInvalid, Message: fmt.Sprintf(format, args...)}
}

func checkOwner(who security.Principal) error {
	if who.Space() != "" {
		return &protocol.Error{Code: protocol.CodeForbidden, Message: "only an owner whose key is tied to no bot manages nodes"}
	}
	return nil
}

// List returns the paired nodes, and then those that ask to be.
func (r *Registry) List(ctx context.Context, who security.Principal) (protocol.Nodes, error) {
	list := protocol.Nodes{Nodes: []protocol.Node{}}
	if err := checkOwner(who); err != nil {
		return list, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	rows, err := r.DB.Nodes(ctx)
	for _, row := range rows {
		node := protocol.Node{ID: row.ID, Name: row.Name, Status: "offline"}
		if live, err := r.Links.Find(row.ID); err == nil {
			node.Status, node.System, node.Root = "connected", live.System, live.Root
		}
		list.Nodes = append(list.Nodes, node)
	}
	for _, p := range r.pending.Values() {
		if time.Since(p.at) < pendingFor && !slices.ContainsFunc(rows, func(n store.Node) bool { return n.ID == p.ID() }) {
			list.Nodes = append(list.Nodes, protocol.Node{ID: p.ID(), Name: p.Name, Status: "pending", System: p.System, Root: p.Root, From: p.from})
		}
	}
	return list, err
}

// Approve pairs a node by its id alone, as anyone can claim a name.
func (r *Registry) Approve(ctx context.Context, who security.Principal, p protocol.NodeApprove) (protocol.Node, error) {
	if err := checkOwner(who); err != nil {
		return protocol.Node{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	asked, ok := r.pending.Peek(strings.ToLower(strings.TrimSpace(p.ID)))
	name := cmp.Or(strings.ToLower(p.Name), asked.Name)
	if !ok {
		return protocol.Node{}, refuse("no node with the id %.40q asks to be paired; `crewgate node run` prints its id", p.ID)
	}
	if !nodelink.ValidName.MatchString(name) {
		return protocol.Node{}, refuse("a node's name is up to 63 of a-z, 0-9, ., _ and -")
	}
	row := store.Node{ID: asked.ID(), PublicKey: hex.EncodeToString(asked.PublicKey), Name: name, PairedBy: who.User, PairedAt: time.Now().UnixMilli()}
	err := r.DB.Commit(ctx, store.AddNode(row), r.record(who, row, "paired"))
	if errors.Is(err, store.ErrExists) {
		err = refuse("another node is called %s; remove it, or give this one another name", name)
	}
	if err == nil {
		r.pending.Remove(row.ID)
	}
	return protocol.Node{ID: row.ID, Name: name, Status: "offline"}, err
}

// Remove unpairs a node by its id or name, and ends its link.
func (r *Registry) Remove(ctx context.Context, who security.Principal, name string) (protocol.Node, error) {
	if err := checkOwner(who); err != nil {
		return protocol.Node{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	rows, err := r.DB.Nodes(ctx)
	i := slices.IndexFunc(rows, func(n store.Node) bool { return strings.EqualFold(n.ID, name) || strings.EqualFold(n.Name, name) })
	if err != nil || i < 0 {
		return protocol.Node{}, cmp.Or(err, refuse("no node %.64q is paired; `crewgate node list` names them", name))
	}
	row := rows[i]
	if err := r.DB.Commit(ctx, store.DeleteNode(row.ID), r.record(who, row, "removed"), store.Tell(removedTopic, row.ID)); err != nil {
		return protocol.Node{}, err
	}
	r.dismiss(row.ID)
	return protocol.Node{ID: row.ID, Name: row.Name, Status: "offline"}, nil
}

// dismiss ends a node's link. The caller holds mu.
func (r *Registry) dismiss(id string) {
	if a, ok := r.admitted[id]; ok {
		a.revoke()
		delete(r.admitted, id)
	}
	r.pending.Remove(id)
	r.Links.Disconnect(id)
}

func (r *Registry) record(who security.Principal, node store.Node, outcome string) store.Write {
	return r.Audit.Write(audit.Record{Kind: audit.Node, User: who.User, Outcome: outcome, Subject: node.Name + " (" + node.ID + ")"})
}
