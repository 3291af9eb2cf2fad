package cluster

import (
	"cmp"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
)

// stretch is a range of slots and the nodes that serve it, the primary first.
type stretch struct {
	slot.Range
	nodes []topology.NodeID
}

func (v view) slots(c *command.Call) error {
	var stretches []stretch
	for _, s := range v.Shards {
		nodes := slices.DeleteFunc(replicas(s), func(id topology.NodeID) bool {
			return v.state(id) == gossip.Failed || v.loading(id)
		})
		nodes = slices.Insert(nodes, 0, s.Primary)
		for _, r := range s.Slots {
			stretches = append(stretches, stretch{r, nodes})
		}
	}
	slices.SortFunc(stretches, func(a, b stretch) int { return cmp.Compare(a.First, b.First) })
	c.Reply.Array(len(stretches))
	for _, s := range stretches {
		c.Reply.Array(2 + len(s.nodes))
		writeRange(c.Reply, s.Range)
		for _, id := range s.nodes {
			v.writeServer(c.Reply, v.Node(id))
		}
	}
	return nil
}

// loading reports whether a node is a replica that is not known to have a copy of its shard.
func (v view) loading(id topology.NodeID) bool {
	s := v.ShardOf(id)
	_, inSync := s.Member(id)
	return id != s.Primary && !inSync && v.cluster.Health(id).Offset == 0
}

func writeRange(w *resp.Writer, r slot.Range) {
	w.Int(int(r.First))
	w.Int(int(r.Last))
}

// writeServer writes a node as CLUSTER SLOTS has it.
func (v view) writeServer(w *resp.Writer, n *topology.Node) {
	w.Array(4)
	w.BulkOrNull([]byte(n.Endpoint(v.endpointType)), v.endpointType != "unknown-endpoint")
	w.Int(v.port(n))
	w.BulkString(string(n.ID))
	var others fields
	if v.endpointType != "ip" {
		others.text("ip", n.IP)
	}
	if v.endpointType != "hostname" && n.Hostname != "" {
		others.text("hostname", n.Hostname)
	}
	others.write(w)
}

func (v view) shards(c *command.Call) error {
	c.Reply.Array(len(v.Shards))
	for _, s := range v.Shards {
		c.Reply.Map(2)
		c.Reply.BulkString("slots")
		c.Reply.Array(2 * len(s.Slots))
		for _, r := range s.Slots {
			writeRange(c.Reply, r)
		}
		c.Reply.BulkString("nodes")
		c.Reply.Array(len(s.Nodes))
		v.describe(v.Node(s.Primary), "master").write(c.Reply)
		for _, id := range replicas(s) {
			v.describe(v.Node(id), "replica").write(c.Reply)
		}
	}
	return nil
}

// describe returns a node as CLUSTER SHARDS has it.
func (v view) describe(n *topology.Node, role string) (f fields) {
	f.text("id", string(n.ID))
	if n.Port != 0 {
		f.number("port", int64(n.Port))
	}
	if n.TLSPort != 0 {
		f.number("tls-port", int64(n.TLSPort))
	}
	f.text("ip", n.IP)
	f.text("endpoint", n.Endpoint(v.endpointType))
	if n.Hostname != "" {
		f.text("hostname", n.Hostname)
	}
	f.text("role", role)
	f.number("replication-offset", int64(v.cluster.Health(n.ID).Offset))
	switch {
	case v.state(n.ID) == gossip.Failed:
		f.text("health", "fail")
	case v.loading(n.ID):
		f.text("health", "loading")
	default:
		f.text("health", "online")
	}
	return f
}
