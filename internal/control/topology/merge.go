package topology

import (
	"cmp"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// Rank orders groups. A group dissolves only into a higher one, and its own rank then stands
// still while the other's can only rise, so no group ever waits for itself.
type Rank struct {
	Weight  uint64
	Cluster ClusterID
}

// Rank returns the group's.
func (m *Map) Rank() Rank { return Rank{m.Weight, m.Cluster} }

// Below reports whether it is the lower of the two.
func (r Rank) Below(other Rank) bool {
	return cmp.Or(cmp.Compare(r.Weight, other.Weight), cmp.Compare(r.Cluster, other.Cluster)) < 0
}

// HasAbsorbed reports whether another cluster has become part of this one.
func (g *Group) HasAbsorbed(id ClusterID) bool {
	_, found := slices.BinarySearch(g.Absorbed, id)
	return found
}

// Includes reports whether a cluster is this one, or has become part of it.
func (m *Map) Includes(id ClusterID) bool { return id == m.Cluster || m.HasAbsorbed(id) }

// Dissolve freezes a group, to be absorbed by a higher one.
type Dissolve struct {
	// Rank is the group's own, as a compare-and-set.
	Rank, Into Rank
	// Contacts are the bus addresses of some nodes of the other.
	Contacts []string
}

func (c *Dissolve) apply(d *draft) error {
	if d.Frozen != nil || c.Rank != d.Rank() || !c.Rank.Below(c.Into) || d.Includes(c.Into.Cluster) || len(c.Contacts) == 0 {
		return errGroupChanged
	}
	d.Frozen, d.changed = c, true
	return nil
}

// Thaw ends the wait of a group whose offer has been declined.
type Thaw struct{ Rank Rank }

func (c *Thaw) apply(d *draft) error {
	if d.Frozen == nil || c.Rank != d.Rank() {
		return errGroupChanged
	}
	d.Weight++ // its next offer is another
	d.Frozen, d.changed = nil, true
	return nil
}

// Offer is a frozen group's map, for the group that it has dissolved into.
type Offer struct {
	Map       *Map
	HoldsKeys bool `json:",omitempty"`
}

// Awaits reports whether an offer is for this group to decide, and is still open.
func (m *Map) Awaits(offer Offer) bool {
	other := offer.Map
	return m.Frozen == nil && other != nil && other.Frozen != nil && m.Includes(other.Frozen.Into.Cluster) &&
		!m.Includes(other.Cluster) && !slices.Contains(m.Declined, other.Rank())
}

// Absorb takes in those of some offers that the group awaits. Keys cannot be merged, so it
// declines one that holds any if the group does by then.
type Absorb struct {
	Offers    []Offer
	HoldsKeys bool `json:",omitempty"`
}

func (c *Absorb) apply(d *draft) error {
	holdsKeys := c.HoldsKeys
	for _, offer := range c.Offers {
		switch {
		case !d.Awaits(offer):
			continue
		case holdsKeys && offer.HoldsKeys:
			d.Declined = append(slices.Clip(d.Declined), offer.Map.Rank())
		default:
			d.absorb(newDraft(offer.Map), offer.HoldsKeys)
			if holdsKeys = holdsKeys || offer.HoldsKeys; holdsKeys {
				d.KeysWeight = d.Weight
			}
		}
		d.changed = true
	}
	return nil
}

func (d *draft) absorb(other *draft, holdsKeys bool) {
	for _, n := range slices.Clone(other.Nodes) {
		if d.Node(n.ID) != nil {
			d.keepOneRecord(other, n, holdsKeys)
		}
	}
	if claimed := other.Assigned(); len(claimed) > 0 {
		if holdsKeys {
			d.yield(claimed)
		} else {
			other.yield(d.Assigned())
		}
	}
	d.Epoch = max(d.Epoch, other.Epoch)
	for _, n := range other.Nodes {
		at, _ := d.findNode(n.ID)
		d.Nodes = slices.Insert(d.Nodes, at, n)
	}
	for _, s := range other.Shards {
		d.addShard(s)
	}
	d.Moves = append(d.Moves, without(other.Moves, func(m *Move) bool { return d.Move(m.ID) != nil })...)
	d.Weight += other.Weight
	d.Absorbed = sortedUnion(d.Absorbed, append(slices.Clip(other.Absorbed), other.Cluster))
	d.Declined = append(slices.Clip(d.Declined), other.Declined...)
}

// keepOneRecord is for a node that both maps list, since it left one of them by a reset.
func (d *draft) keepOneRecord(other *draft, offered *Node, holdsKeys bool) {
	id, s := offered.ID, d.ShardOf(offered.ID)
	if offered.Resets <= d.Node(id).Resets {
		other.removeNode(id)
		return
	}
	// It has forgotten whom it voted for, and what it acknowledged.
	if at := slices.IndexFunc(d.Voters, func(v Voter) bool { return v.Node == id }); at >= 0 {
		d.Voters = slices.Clone(d.Voters)
		d.Voters[at].Node = ""
	}
	if s.Primary != id || len(s.Slots) == 0 || len(s.Nodes) == 1 || holdsKeys {
		d.removeNode(id)
		return
	}
	// Its replicas have the data. One of them will be promoted, and it will follow.
	other.removeNode(id)
	n := d.editNode(id)
	*n = *offered
	n.Shard = s.ID
	s = d.editShard(s.ID)
	s.Version, s.InSync = s.Version+1, without(s.InSync, func(m Member) bool { return m.Node == id })
	d.abortMovesOf(s.ID, "its primary has been reset")
}

// yield gives up whichever of some slots it has.
func (d *draft) yield(slots slot.Set) {
	if lost := d.Assigned().Intersect(slots); len(lost) > 0 {
		d.abortMoves(func(m *Move) bool { return len(m.Slots.Intersect(lost)) > 0 }, "another cluster has its slots")
		d.release(lost)
	}
}

func (d *draft) addShard(s *Shard) {
	at, found := d.findShard(s.ID)
	if found { // both descend from one cluster, by a recovery
		own := d.editShard(s.ID)
		own.Nodes, own.Slots = sortedUnion(own.Nodes, s.Nodes), own.Slots.Union(s.Slots)
		own.Epoch, own.Version = max(own.Epoch, s.Epoch)+1, max(own.Version, s.Version)+1
		d.abortMovesOf(s.ID, "its shard has been merged")
		return
	}
	isTaken := slices.ContainsFunc(d.Shards, func(own *Shard) bool { return own.ConfigEpoch == s.ConfigEpoch })
	d.Shards = slices.Insert(d.Shards, at, s)
	if isTaken {
		d.Epoch++
		d.editShard(s.ID).ConfigEpoch = d.Epoch
	}
}

// sortedUnion returns a copy of a sorted list, with some more in their places.
func sortedUnion[T cmp.Ordered](sorted, more []T) []T {
	union := slices.Concat(sorted, more)[:len(sorted)]
	for _, item := range more {
		if at, found := slices.BinarySearch(union, item); !found {
			union = slices.Insert(union, at, item)
		}
	}
	return union
}
