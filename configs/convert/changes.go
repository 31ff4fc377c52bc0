package convert

import (
	"encoding/json"
	"slices"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/doc"
)

// Changes returns the edits that add the config to the one at path, and every key that they
// account for. They replace nothing there, and bring back no key that was imported before.
func (c *Config) Changes(path string, imported func(key string) bool) (changes []configs.Change, keys []string, err error) {
	ours, err := Read(path, nil)
	if err != nil {
		return nil, nil, err
	}
	var lay func(theirs, ours *doc.Node, path string)
	lay = func(theirs, ours *doc.Node, path string) {
		switch {
		case theirs.Kind == doc.Null:
		case ours == nil && imported(path):
			c.remarks[theirs] = remark{Ignored, "you have removed it since the last import"}
		case ours == nil || ours.Kind == doc.Null:
			changes = append(changes, configs.Change{Path: path, Value: json.RawMessage(theirs.JSON())})
		case theirs.Kind == doc.Map && ours.Kind == doc.Map:
			for _, member := range theirs.Items {
				lay(member, ours.Get(member.Key), doc.Join(path, member.Key))
			}
		case path == "bindings" && theirs.Kind == doc.List && ours.Kind == doc.List:
			if joined := c.joinBindings(theirs, ours, imported(path)); len(joined.Items) > len(ours.Items) {
				changes = append(changes, configs.Change{Path: path, Value: json.RawMessage(joined.JSON())})
			}
		case !doc.Equal(theirs, ours):
			c.remarks[theirs] = remark{Ignored, "your config has another value, which stays"}
		}
	}
	lay(c.root, ours.root, "")
	walk(c.root, "", nil, func(n *doc.Node, path string, above []*doc.Node) {
		if len(above) > 0 && above[len(above)-1].Kind == doc.Map && n.Kind != doc.Null {
			keys = append(keys, path)
		}
	})
	return changes, keys, nil
}

// joinBindings adds theirs to ours, which `crewgate init` has filled. Without its binding,
// a bot's chats would go to the default agent, which may have more rights than their own.
func (c *Config) joinBindings(theirs, ours *doc.Node, importedBefore bool) *doc.Node {
	joined := &doc.Node{Kind: doc.List, Items: slices.Clone(ours.Items)}
	for _, binding := range theirs.Items {
		switch {
		case slices.ContainsFunc(ours.Items, func(our *doc.Node) bool { return doc.Equal(binding, our) }):
		case slices.ContainsFunc(ours.Items, func(our *doc.Node) bool {
			return our.Get("match") != nil && binding.Get("match") != nil && doc.Equal(binding.Get("match"), our.Get("match"))
		}):
			c.remarks[binding] = remark{Ignored, "your config binds the same chats otherwise, which stays"}
		case importedBefore:
			c.remarks[binding] = remark{Ignored, "your bindings lack it, and only the first import adds to them"}
		default:
			joined.Items = append(joined.Items, binding)
		}
	}
	return joined
}
