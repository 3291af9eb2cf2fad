package topology

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// The nodes of a Redis Cluster become a cluster here in two steps. Their files may disagree on
// roles and slots, so the first Map has only their ids. Each node then testifies through the
// vote, and the last testimony settles the shards by Redis's rule: the highest epoch has a slot.
// Until then no node serves or replicates.

// Estate is what is known of the Redis Cluster that this one was.
type Estate struct {
	// Heirs are in the order of their ids. Once it is Settled, they are those yet to be heard.
	Heirs   []Heir `json:",omitempty"`
	Settled bool   `json:",omitempty"`
}

// Heir is a line of a nodes.conf.
type Heir struct {
	Node NodeID
	// Primary is empty if it is one.
	Primary     NodeID `json:",omitempty"`
	ConfigEpoch uint64
	Slots       slot.Set  `json:",omitempty"`
	Marks       []SetMark `json:",omitempty"`
	// Failed says, in an Estate, that every file so far has given it up.
	Failed bool `json:",omitempty"`
	// Copy is nil unless the line is from the node's own file.
	Copy *Copy `json:",omitempty"`
}

// Copy describes the data that a node has loaded.
type Copy struct {
	Keys int
	// History, Offset and SavedAtSeconds are a dump's. A log has none.
	History                string `json:",omitempty"`
	Offset, SavedAtSeconds int64
	// Strays are the slots of the keys that its file does not give to its shard.
	Strays slot.Set `json:",omitempty"`
}

// Inherit returns the first Map of some nodes, which are in order. Its id depends on theirs
// alone, and so does all that Apply reads.
func Inherit(nodes []Node) *Map {
	const mostVoters = 5
	m := &Map{Index: 1, Estate: &Estate{}, Group: Group{Term: 1, Weight: uint64(len(nodes))}}
	sum := sha256.New()
	for _, n := range nodes {
		sum.Write([]byte(n.ID))
		n.Shard = ShardID(n.ID)
		m.Nodes = append(m.Nodes, &n)
		m.Shards = append(m.Shards, &Shard{ID: n.Shard, Primary: n.ID, Nodes: []NodeID{n.ID}})
		m.Estate.Heirs = append(m.Estate.Heirs, Heir{Node: n.ID, Failed: true})
		if m.LastSeat < mostVoters {
			m.LastSeat++
			m.Voters = append(m.Voters, Voter{Seat: m.LastSeat, Node: n.ID})
		}
	}
	m.Cluster = ClusterID(hex.EncodeToString(sum.Sum(nil)[:20]))
	return m
}

// heir returns nil if there is none of that id, or no Estate.
func (e *Estate) heir(id NodeID) *Heir {
	if e == nil {
		return nil
	}
	if at, found := slices.BinarySearchFunc(e.Heirs, id, func(h Heir, id NodeID) int { return cmp.Compare(h.Node, id) }); found {
		return &e.Heirs[at]
	}
	return nil
}

// Holds reports whether a node has yet to learn its part. The Estate may be nil.
func (e *Estate) Holds(id NodeID) bool { return e.heir(id) != nil }

// Testify is a node's file. Its own line has a Copy.
type Testify struct {
	Node  NodeID
	Epoch uint64
	Lines []Heir
}

func (c *Testify) apply(d *draft) error {
	if !d.Estate.Holds(c.Node) || d.Node(c.Node) == nil {
		return nil
	}
	e := &Estate{slices.Clone(d.Estate.Heirs), d.Estate.Settled}
	d.Estate, d.Epoch, d.changed = e, max(d.Epoch, c.Epoch), true
	for _, line := range c.Lines {
		switch h := e.heir(line.Node); {
		case h == nil:
		case e.Settled && line.Node == c.Node:
			d.admitLate(line)
		case e.Settled:
		case line.Node == c.Node || h.Copy == nil && line.ConfigEpoch >= h.ConfigEpoch:
			line.Failed = line.Failed && h.Failed
			*h = line
		default:
			h.Failed = h.Failed && line.Failed
		}
	}
	d.settleEstate()
	return nil
}

// admitLate is for a node that was not waited for. If it had been failed over, it follows its successor.
func (d *draft) admitLate(line Heir) {
	d.Estate.Heirs = slices.DeleteFunc(d.Estate.Heirs, func(h Heir) bool { return h.Node == line.Node })
	if len(line.Slots) == 0 || len(d.ShardOf(line.Node).Nodes) > 1 {
		return
	}
	if s := d.Owner(line.Slots[0].First); s != nil && s.ConfigEpoch > line.ConfigEpoch {
		_ = (&Replicate{line.Node, s.Primary}).apply(d) // if it is refused, the node stays as it is
	}
}

// shares returns the slots that each primary is left with.
func (e *Estate) shares() map[NodeID]slot.Set {
	shares, taken := map[NodeID]slot.Set{}, slot.Set(nil)
	for _, h := range slices.SortedStableFunc(slices.Values(e.Heirs), func(a, b Heir) int { return cmp.Compare(b.ConfigEpoch, a.ConfigEpoch) }) {
		if len(h.Slots) > 0 {
			shares[h.Node], taken = h.Slots.Without(taken), taken.Union(h.Slots)
		}
	}
	return shares
}

// Awaited returns the nodes without which the Estate cannot be settled. It does without one that
// has no slots, if a majority has been heard and all of those have given it up.
func (m *Map) Awaited() (awaited []NodeID) {
	if m.Estate == nil || m.Estate.Settled {
		return nil
	}
	var unheard []NodeID
	shares := m.Estate.shares()
	for _, h := range m.Estate.Heirs {
		if h.Copy == nil && m.Node(h.Node) != nil {
			if unheard = append(unheard, h.Node); !h.Failed || len(shares[h.Node]) > 0 {
				awaited = append(awaited, h.Node)
			}
		}
	}
	if 2*len(unheard) >= len(m.Nodes) {
		return unheard
	}
	return awaited
}

// head returns the primary that a node follows, perhaps through others. One that has lost all its
// slots follows the winner. Nodes that only follow each other are each left alone.
func (e *Estate) head(start *Heir, shares map[NodeID]slot.Set) NodeID {
	h := start
	for range e.Heirs {
		next := e.heir(h.Primary)
		if len(h.Slots) > 0 && len(shares[h.Node]) == 0 {
			next = &e.Heirs[slices.IndexFunc(e.Heirs, func(other Heir) bool { return shares[other.Node].Has(h.Slots[0].First) })]
		}
		if next == nil {
			return h.Node
		}
		h = next
	}
	return start.Node
}

// surpasses reports whether there is evidence that a node has more of a shard's writes than another.
func (h *Heir) surpasses(other *Heir) bool {
	a, b := h.Copy, other.Copy
	switch {
	case a == nil || b == nil:
		return a != nil
	case a.Keys == 0 || b.Keys == 0:
		return a.Keys > 0
	case a.History != "" && a.History == b.History:
		return a.Offset > b.Offset
	case h.ConfigEpoch != other.ConfigEpoch:
		return h.ConfigEpoch > other.ConfigEpoch
	}
	return b.SavedAtSeconds != 0 && a.SavedAtSeconds > b.SavedAtSeconds && a.Keys > b.Keys
}

// settleEstate makes the shards, unless a node is awaited.
func (d *draft) settleEstate() {
	e := d.Estate
	if e == nil || e.Settled || len(d.Awaited()) > 0 {
		return
	}
	shares, families := e.shares(), map[NodeID][]*Heir{}
	d.Estate = &Estate{Settled: true}
	for i, h := range e.Heirs {
		if d.Epoch = max(d.Epoch, h.ConfigEpoch); d.Node(h.Node) == nil {
			continue
		}
		head := e.head(&e.Heirs[i], shares)
		if families[head] = append(families[head], &e.Heirs[i]); h.Copy == nil {
			d.Estate.Heirs = append(d.Estate.Heirs, Heir{Node: h.Node})
		}
	}
	leaders := map[NodeID]NodeID{}
	for i, h := range e.Heirs {
		if family := families[h.Node]; family != nil {
			leaders[h.Node] = d.settleShard(&e.Heirs[i], family, shares[h.Node])
		}
	}
	for _, h := range e.Heirs {
		if leader := leaders[h.Node]; leader != "" && h.Copy != nil {
			d.settleLooseEnds(h, leader, leaders)
		}
	}
}

// settleShard returns the shard's primary: the head, unless another has a longer copy.
func (d *draft) settleShard(head *Heir, family []*Heir, slots slot.Set) NodeID {
	best := family[max(slices.Index(family, head), 0)]
	for _, h := range family {
		if h.surpasses(best) {
			best = h
		}
	}
	for _, h := range family {
		_ = (&Replicate{h.Node, best.Node}).apply(d) // refused for itself, and if an operator has given it slots
	}
	s := d.editShard(d.Node(best.Node).Shard)
	// No process has this name, so the shard starts cold, and not without that node.
	s.InSync, s.ConfigEpoch = []Member{{best.Node, "inherited"}}, head.ConfigEpoch
	if best != head {
		d.Epoch++
		s.ConfigEpoch = d.Epoch
	}
	d.give(s.ID, slots)
	return best.Node
}

// settleLooseEnds keeps a primary's open slots, and gives it those of its keys that have no owner.
// A mark is refused, and so dropped, if the other files show that its move has ended.
func (d *draft) settleLooseEnds(h Heir, leader NodeID, leaders map[NodeID]NodeID) {
	d.give(d.Node(leader).Shard, h.Copy.Strays.Without(d.Assigned()))
	for _, mark := range h.Marks {
		if other := d.ShardOf(cmp.Or(leaders[mark.Other], mark.Other)); other != nil && other.Primary != leader {
			mark.Node, mark.Other = leader, other.Primary
			_ = mark.apply(d)
		}
	}
}
