// Package topology is the state that the vote decides: a cluster's nodes, its shards and
// their slots, and the changes that lead from one Map to the next.
//
// A Map, and all that it refers to, never changes once it is shared. Apply depends on
// nothing but its arguments, so every node derives the same one. All of it is stored as
// JSON, so a field's name is part of the format.
//
// Invariants: each node is in one shard, which has one of its nodes as its primary. A slot
// has at most one owner, and is in at most one move that is under way.
package topology

import (
	"cmp"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/slot"
)

// The names of things: 40 hexadecimal digits each.
type (
	// ClusterID names a group of nodes that share a vote.
	ClusterID string
	// NodeID names a node through restarts and new addresses.
	NodeID string
	// ShardID names a shard through failovers.
	ShardID string
)

// Map is a cluster's state.
type Map struct {
	Cluster ClusterID
	// Index is that of the vote's last entry. It orders the maps of one cluster.
	Index uint64
	// Epoch is the highest ConfigEpoch that any shard has had.
	Epoch uint64
	// Nodes and Shards are in the order of their ids.
	Nodes  []*Node
	Shards []*Shard
	// Moves has those under way and the last that have ended, in the order of their last changes.
	Moves []*Move `json:",omitempty"`
	// Estate is nil unless the cluster was Redis's.
	Estate *Estate `json:",omitempty"`
	Group
}

// Address is how a node is reached, and what it says of itself.
type Address struct {
	// IP is empty until the node has met another, unless it announces one.
	IP       string `json:",omitempty"`
	Hostname string `json:",omitempty"`
	// Port and TLSPort are for clients, and 0 if there is none. BusPort is for nodes.
	Port, TLSPort, BusPort int
	// Name is for people.
	Name string `json:",omitempty"`
	// Machine and Zone say which nodes may fail together.
	Machine, Zone string `json:",omitempty"`
	// Stays keeps a spare replica from moving to another shard. Barrier is how many replicas
	// must be left behind if it does.
	Stays   bool `json:",omitempty"`
	Barrier int
	// NoFailover is cluster-replica-no-failover, for CLUSTER NODES to show.
	NoFailover bool `json:",omitempty"`
	// Promise is for how long it grants a lease, which its next process must respect.
	Promise time.Duration `json:",omitempty"`
}

// Endpoint returns the host by which clients are to reach it, given cluster-preferred-endpoint-type.
// It is "" if they are to use the one that they asked.
func (a *Address) Endpoint(preferred string) string {
	switch preferred {
	case "ip":
		return a.IP
	case "hostname":
		return cmp.Or(a.Hostname, "?")
	}
	return ""
}

// Node is a member of the cluster.
type Node struct {
	ID    NodeID
	Shard ShardID
	Address
	// Receipt is that of its last proposal.
	Receipt Receipt
	// Resets counts its soft resets, to tell which of two clusters has its latest record.
	Resets uint64 `json:",omitempty"`
}

// Member is a process that holds every write whose effect has left its shard.
type Member struct {
	Node        NodeID
	Incarnation duty.Incarnation
}

// Shard is a primary, its replicas and their slots.
type Shard struct {
	ID ShardID
	// Epoch rises with each promotion, and is 0 before the first. Version rises with that
	// and with every other change to Primary or InSync.
	Epoch, Version uint64
	Primary        NodeID
	// InSync starts with the primary, unless the process that was promoted is known to be gone.
	InSync []Member
	// Nodes has all of its nodes, in order.
	Nodes []NodeID

	// ConfigEpoch is the epoch that clients see.
	ConfigEpoch uint64
	Slots       slot.Set
	// Marks are in the order of their slots.
	Marks []Mark `json:",omitempty"`
	// Trash has the slots whose keys an atomic move has left behind, for the primary to delete.
	// Trashed counts the times that it has been added to.
	Trash   slot.Set `json:",omitempty"`
	Trashed uint64   `json:",omitempty"`
}

// Mark says that a slot's keys are leaving for another shard one by one, or coming from it.
type Mark struct {
	Slot      slot.ID
	Importing bool
	Other     ShardID
	// Epoch is the shard's when the mark was set, or last Reconciled.
	Epoch uint64
}

// Found returns the map of a node that is alone. Its shard has yet to promote it.
func Found(cluster ClusterID, node NodeID, shard ShardID, address Address) *Map {
	return &Map{
		Cluster: cluster,
		Nodes:   []*Node{{ID: node, Shard: shard, Address: address}},
		Shards:  []*Shard{{ID: shard, Primary: node, Nodes: []NodeID{node}}},
	}
}

func (m *Map) findNode(id NodeID) (at int, found bool) {
	return slices.BinarySearchFunc(m.Nodes, id, func(n *Node, id NodeID) int { return cmp.Compare(n.ID, id) })
}

func (m *Map) findShard(id ShardID) (at int, found bool) {
	return slices.BinarySearchFunc(m.Shards, id, func(s *Shard, id ShardID) int { return cmp.Compare(s.ID, id) })
}

// Node returns nil if there is none of that id.
func (m *Map) Node(id NodeID) *Node {
	if at, found := m.findNode(id); found {
		return m.Nodes[at]
	}
	return nil
}

// Shard returns nil if there is none of that id.
func (m *Map) Shard(id ShardID) *Shard {
	if at, found := m.findShard(id); found {
		return m.Shards[at]
	}
	return nil
}

// ShardOf returns a node's shard, or nil if the node is unknown.
func (m *Map) ShardOf(id NodeID) *Shard {
	if n := m.Node(id); n != nil {
		return m.Shard(n.Shard)
	}
	return nil
}

// Owner returns the shard that has a slot, or nil. It searches them all.
func (m *Map) Owner(id slot.ID) *Shard {
	for _, s := range m.Shards {
		if s.Slots.Has(id) {
			return s
		}
	}
	return nil
}

// Assigned returns the slots that have an owner.
func (m *Map) Assigned() slot.Set {
	var ranges []slot.Range
	for _, s := range m.Shards {
		ranges = append(ranges, s.Slots...)
	}
	return slot.NewSet(ranges...)
}

// Member returns a node's entry in the in-sync set, if it has one.
func (s *Shard) Member(id NodeID) (member Member, found bool) {
	if at := slices.IndexFunc(s.InSync, func(m Member) bool { return m.Node == id }); at >= 0 {
		return s.InSync[at], true
	}
	return Member{}, false
}

// Mark returns a slot's, if it has one.
func (s *Shard) Mark(id slot.ID) (mark Mark, found bool) {
	if at, found := s.findMark(id); found {
		return s.Marks[at], true
	}
	return Mark{}, false
}

func (s *Shard) findMark(id slot.ID) (at int, found bool) {
	return slices.BinarySearchFunc(s.Marks, id, func(m Mark, id slot.ID) int { return cmp.Compare(m.Slot, id) })
}
