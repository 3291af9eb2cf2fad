package topology

import (
	"cmp"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// IsWhole reports whether a map from another node can be followed: its lists are in order,
// and each slot, node and shard that it names exists. It may be nil.
func (m *Map) IsWhole() bool {
	return m != nil && len(m.Nodes) > 0 &&
		!slices.Contains(m.Nodes, nil) && !slices.Contains(m.Shards, nil) && !slices.Contains(m.Moves, nil) &&
		ascends(m.Nodes, func(n *Node) NodeID { return n.ID }) && ascends(m.Shards, func(s *Shard) ShardID { return s.ID }) &&
		all(m.Nodes, m.isWholeNode) && all(m.Shards, m.isWholeShard) && all(m.Moves, m.isWholeMove) && m.isWholeGroup()
}

func (m *Map) isWholeNode(n *Node) bool {
	s := m.Shard(n.Shard)
	return s != nil && slices.Contains(s.Nodes, n.ID)
}

func (m *Map) isWholeShard(s *Shard) bool {
	return s.Slots.IsValid() && s.Trash.IsValid() && slices.Contains(s.Nodes, s.Primary) &&
		all(s.Nodes, func(id NodeID) bool { return m.ShardOf(id) == s }) &&
		all(s.Marks, func(mark Mark) bool { return mark.Slot < slot.Count && m.Shard(mark.Other) != nil })
}

func (m *Map) isWholeMove(move *Move) bool {
	return len(move.Slots) > 0 && move.Slots.IsValid() &&
		(move.State != Begun || m.Shard(move.Source) != nil && m.Shard(move.Target) != nil)
}

func (g *Group) isWholeGroup() bool {
	return slices.ContainsFunc(g.Voters, func(v Voter) bool { return !v.Learner }) &&
		ascends(g.Voters, func(v Voter) Seat { return v.Seat }) && g.Voters[0].Seat != 0 &&
		(g.Frozen == nil || len(g.Frozen.Contacts) > 0)
}

// IsWhole reports whether a change from another node can be tried. One that is stored is
// tried again at each start, so it must never crash its reader.
func (c Change) IsWhole() bool {
	return all(c.Batch, func(step Change) bool { return step.IsWhole() && step.GroupChange == GroupChange{} }) &&
		(c.Claim == nil || c.Claim.Slots.IsValid()) &&
		(c.Release == nil || c.Release.Slots.IsValid()) &&
		(c.BeginMove == nil || c.BeginMove.Slots.IsValid()) &&
		(c.SetMark == nil || c.SetMark.Slot < slot.Count) &&
		(c.Assign == nil || c.Assign.Slot < slot.Count) &&
		(c.Absorb == nil || all(c.Absorb.Offers, func(o Offer) bool { return o.Map.IsWhole() }))
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

// ascends reports whether a list is in the order of its keys, with none twice.
func ascends[T any, K cmp.Ordered](list []T, key func(T) K) bool {
	for i := 1; i < len(list); i++ {
		if key(list[i-1]) >= key(list[i]) {
			return false
		}
	}
	return true
}
