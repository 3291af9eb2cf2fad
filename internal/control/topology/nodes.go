package topology

import "slices"

// Announce records a node's address.
type Announce struct {
	Node    NodeID
	Address Address
}

func (c *Announce) apply(d *draft) error {
	switch n := d.Node(c.Node); {
	case n == nil:
		return refuse("Unknown node %s", c.Node)
	case n.Address != c.Address:
		d.editNode(c.Node).Address = c.Address
	}
	return nil
}

// Replicate makes a node a replica of a primary. If it was one itself, its replicas go with it.
type Replicate struct{ Node, Primary NodeID }

// ErrNotEmpty refuses to make a replica of a primary that has slots or keys.
const ErrNotEmpty Refusal = "ERR To set a master the node must be empty and without assigned slots."

func (c *Replicate) apply(d *draft) error {
	from := d.ShardOf(c.Node)
	to, err := d.shardLedBy(c.Primary, "ERR I can only replicate a master, not a replica.")
	switch {
	case from == nil:
		return refuse("Unknown node %s", c.Node)
	case c.Node == c.Primary:
		return refuse("Can't replicate myself")
	case err != nil || from == to:
		return err
	case from.Primary == c.Node && (len(from.Slots) > 0 || d.isMigratingTo(from.ID)):
		return ErrNotEmpty
	}
	movers := []NodeID{c.Node}
	if from.Primary == c.Node {
		movers = from.Nodes
	}
	for _, id := range movers {
		d.leaveShard(id)
		d.editNode(id).Shard = to.ID
	}
	d.editShard(to.ID).Nodes = slices.Sorted(slices.Values(slices.Concat(to.Nodes, movers)))
	return nil
}

// Forget removes a node. If it is the last of its shard, the slots are left without an owner.
type Forget struct{ Node NodeID }

func (c *Forget) apply(d *draft) error {
	s := d.ShardOf(c.Node)
	switch {
	case s == nil:
		return nil
	case s.Primary == c.Node && len(s.Slots) > 0 && len(s.Nodes) > 1:
		return refuse("Node %s is a master with slots and replicas. Fail it over first.", c.Node)
	case s.Primary == c.Node && d.isMigratingTo(s.ID):
		return refuse("Node %s may hold keys of a slot that is migrating to it. Finish that, or use CLUSTER SETSLOT STABLE on the source.", c.Node)
	}
	if err := d.releases(c.Node); err != nil {
		return err
	}
	d.removeNode(c.Node)
	d.settleEstate()
	return nil
}

// isMigratingTo reports whether a slot's owner sends clients to a shard for the keys that it lacks.
func (m *Map) isMigratingTo(id ShardID) bool {
	return slices.ContainsFunc(m.Shards, func(s *Shard) bool {
		return slices.ContainsFunc(s.Marks, func(mark Mark) bool { return !mark.Importing && mark.Other == id })
	})
}

func (d *draft) removeNode(id NodeID) {
	d.leaveShard(id)
	at, _ := d.findNode(id)
	d.Nodes = slices.Delete(d.Nodes, at, at+1)
}

// leaveShard takes a node out of its shard's record, and removes a shard that is left empty.
func (d *draft) leaveShard(id NodeID) {
	s := d.editShard(d.Node(id).Shard)
	s.Nodes = without(s.Nodes, func(other NodeID) bool { return other == id })
	s.InSync = without(s.InSync, func(m Member) bool { return m.Node == id })
	s.Version++
	if s.Primary == id {
		d.abortMovesOf(s.ID, "its primary has left")
	}
	switch {
	case len(s.Nodes) == 0:
		d.removeShard(s.ID)
	case s.Primary == id:
		d.editShard(s.ID).Primary = s.Nodes[0] // in name only, until one is promoted
	}
}

func (d *draft) removeShard(id ShardID) {
	at, _ := d.findShard(id)
	d.Shards = slices.Delete(d.Shards, at, at+1)
	d.removeMarks(func(m Mark) bool { return m.Other == id })
}
