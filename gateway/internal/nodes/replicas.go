package nodes

import (
	"context"
	"encoding/json"
	"time"

	"github.com/crewgate/crewgate/internal/nodelink"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/sandbox"
)

// A node dials one replica. That one offers it to each of the others through a tunnel, as the node would itself.

const (
	hasTopic     = "node is here"
	tunnelTopic  = "node tunnel"
	asksTopic    = "node asks"
	removedTopic = "node removed"
	peerPatience = time.Second
)

// dialled is a node that has a link to this replica.
type dialled struct {
	ID, Name, Root, System string
	// link ends with that link.
	link context.Context
}

type asking struct {
	nodelink.Identity
	From string `json:"from"`
}

type tunnelRequest struct {
	NodeID string
	From   store.Endpoint
}

func (r *Registry) hearPeers() []func() {
	return []func(){
		r.DB.Listen(store.PulseTopic, func(string) { r.announce() }),
		r.DB.Handle(hasTopic, r.reach),
		store.Answer(r.DB, tunnelTopic, r.offer),
		r.DB.Handle(removedTopic, func(_ context.Context, id string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.dismiss(id)
		}),
		r.DB.Handle(asksTopic, func(_ context.Context, payload string) {
			var a asking
			if json.Unmarshal([]byte(payload), &a) == nil {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.pending.Add(a.ID(), request{a.Identity, a.From, time.Now()})
			}
		}),
	}
}

func (r *Registry) spread(topic string, news any) {
	text, _ := json.Marshal(news) // Plain data always encodes.
	r.DB.Spread(topic, string(text))
}

func (r *Registry) announce() {
	r.dialled.Range(func(_, node any) bool {
		r.spread(hasTopic, node)
		return true
	})
}

// reach serves a node that another replica has, for as long as the tunnel lasts.
func (r *Registry) reach(ctx context.Context, payload string) {
	var node dialled
	if json.Unmarshal([]byte(payload), &node) != nil {
		return
	}
	if _, err := r.Links.Find(node.ID); err == nil {
		return
	}
	if _, taken := r.reaching.LoadOrStore(node.ID, true); taken {
		return
	}
	defer r.reaching.Delete(node.ID)
	tunnel := r.DB.NewTunnel()
	defer tunnel.Close()
	defer context.AfterFunc(ctx, func() { _ = tunnel.Close() })()
	asking, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	for _, far := range store.Ask[store.Endpoint](asking, r.DB, tunnelTopic, tunnelRequest{node.ID, tunnel.Endpoint()}) {
		if far.Topic != "" {
			tunnel.Join(far)
			// If it fails, the next announcement starts afresh.
			_ = r.Links.Serve(sandbox.Node{ID: node.ID, Name: node.Name, Root: node.Root, System: node.System}, tunnel)
			return
		}
	}
}

func (r *Registry) offer(_ context.Context, request tunnelRequest) store.Endpoint {
	here, ok := r.dialled.Load(request.NodeID)
	node, err := r.Links.Find(request.NodeID)
	if !ok || err != nil || !r.enlist() {
		return store.Endpoint{}
	}
	tunnel := r.DB.NewTunnel()
	tunnel.Join(request.From)
	go func() {
		defer r.handlers.Done()
		defer tunnel.Close()
		_ = sandbox.Offer(here.(*dialled).link, node.Runner, tunnel) // The other replica reports the calls that fail.
	}()
	return tunnel.Endpoint()
}
