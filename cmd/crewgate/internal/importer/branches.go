package importer

import (
	"encoding/json"
	"slices"
)

// branches is the tree that a transcript's events form. It holds their places, not their text.
type branches struct {
	nodes []node
	// byID and leaf count nodes from 1, so that zero is the root.
	byID map[loose]int
	leaf int
}

type node struct {
	place  int64
	parent int
}

func (b *branches) add(data []byte, place int64) error {
	var e struct {
		Type   word            `json:"type"`
		ID     loose           `json:"id"`
		Parent json.RawMessage `json:"parentId"`
		Target loose           `json:"targetId"`
		Mode   string          `json:"appendMode"`
	}
	if err := json.Unmarshal(data, &e); err != nil || e.Type == "session" {
		return err
	}
	if b.byID == nil {
		b.byID = map[loose]int{}
	}
	if e.Type == "leaf" {
		// It goes back to an earlier event, and stands for that one.
		if target, known := b.byID[e.Target]; known || e.Target == "" {
			b.leaf = target
		}
		b.byID[e.ID] = b.leaf
		return nil
	}
	// The oldest files name no parents, and a parent may be on a damaged line.
	parent := b.leaf
	var id loose
	if string(e.Parent) == "null" {
		parent = 0
	} else if json.Unmarshal(e.Parent, &id) == nil && b.byID[id] > 0 {
		parent = b.byID[id]
	}
	b.nodes = append(b.nodes, node{place, parent})
	if e.ID != "" {
		b.byID[e.ID] = len(b.nodes)
	}
	if e.Mode != "side" {
		b.leaf = len(b.nodes)
	}
	return nil
}

// live returns the places of the events from the root to the latest leaf.
func (b *branches) live() (places []int64) {
	for at := b.leaf; at > 0; at = b.nodes[at-1].parent {
		places = append(places, b.nodes[at-1].place)
	}
	slices.Reverse(places)
	return places
}
