package cluster

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/topology"
)

// view is the cluster as one reply shows it.
type view struct {
	*topology.Map
	self topology.NodeID
	// own is this node's shard.
	own     *topology.Shard
	cluster Cluster
	// overTLS says which kind of port the client can use.
	overTLS      bool
	endpointType string
}

func (f *family) view(c *command.Call) view { return f.viewOf(c, f.Map()) }

// draftView includes the edits of the call's transaction.
func (f *family) draftView(c *command.Call) view { return f.viewOf(c, f.batchOf(c).draft) }

// viewOf shows a node that has been forgotten as being alone.
func (f *family) viewOf(c *command.Call, m *topology.Map) view {
	v := view{Map: m, self: f.Self(), cluster: f.Cluster, overTLS: c.Client.TLS, endpointType: f.endpointType.Load()}
	if m.Node(v.self) == nil {
		v.Map = topology.Found(v.Cluster, v.self, topology.ShardID(v.self), f.Address())
	}
	v.own = v.ShardOf(v.self)
	return v
}

// showing makes a handler of a function that needs the view.
func (f *family) showing(show func(view, *command.Call) error) command.Handler {
	return func(c *command.Call) error { return show(f.view(c), c) }
}

// Node gives this node its present address, which the vote may not have yet.
func (v view) Node(id topology.NodeID) *topology.Node {
	if id == v.self {
		return &topology.Node{ID: id, Shard: v.own.ID, Address: v.cluster.Address()}
	}
	return v.Map.Node(id)
}

func (v view) isPrimary() bool { return v.own.Primary == v.self }

// named returns the node that an argument names.
func (v view) named(arg []byte) (*topology.Node, error) {
	if n := v.Node(topology.NodeID(arg)); n != nil {
		return n, nil
	}
	return nil, errUnknownNode(arg)
}

func errUnknownNode(arg []byte) error { return command.Errorf("ERR Unknown node %s", arg) }

// state is gossip's opinion of a node. This one is always up.
func (v view) state(id topology.NodeID) gossip.State {
	if id == v.self {
		return gossip.Up
	}
	return v.cluster.Health(id).State
}

// replicas returns the nodes of a shard other than its primary.
func replicas(s *topology.Shard) []topology.NodeID {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(id topology.NodeID) bool { return id == s.Primary })
}

func (v view) port(n *topology.Node) int {
	if v.overTLS && n.TLSPort != 0 || n.Port == 0 {
		return n.TLSPort
	}
	return n.Port
}

// word keeps what a node has announced from ending its field in a line of text.
func word(text string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == ',' || r == '@' || !strconv.IsPrint(r) {
			return '_'
		}
		return r
	}, text)
}
