package topology

import (
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// ErrSetSlotOnReplica refuses a replica any say in its shard's slots.
const ErrSetSlotOnReplica Refusal = "ERR Please use SETSLOT only with masters."

// Claim gives a primary slots that have no owner.
type Claim struct {
	Node  NodeID
	Slots slot.Set
}

func (c *Claim) apply(d *draft) error {
	s, err := d.shardLedBy(c.Node, "ERR A replica cannot be given slots")
	if err != nil {
		return err
	}
	if busy := c.Slots.Intersect(d.Assigned()); len(busy) > 0 {
		return refuse("Slot %d is already busy", busy[0].First)
	}
	if err := s.checkCleared(c.Slots); err != nil {
		return err
	}
	d.give(s.ID, c.Slots)
	return nil
}

// checkCleared refuses slots whose new keys would be deleted with their old ones.
func (s *Shard) checkCleared(slots slot.Set) error {
	if dirty := slots.Intersect(s.Trash); len(dirty) > 0 {
		return refuse("Slot %d is still being cleared after a migration. Try again.", dirty[0].First)
	}
	return nil
}

// give makes a shard the owner of some slots.
func (d *draft) give(id ShardID, slots slot.Set) {
	d.release(slots)
	s := d.editShard(id)
	s.Slots = s.Slots.Union(slots)
	s.Marks = without(s.Marks, func(m Mark) bool { return slots.Has(m.Slot) })
}

// Release leaves slots without an owner. Their keys stay.
type Release struct {
	Slots slot.Set
	// OnlyOf, unless empty, has the primaries that may lose slots. The others keep theirs.
	OnlyOf []NodeID `json:",omitempty"`
}

func (c *Release) apply(d *draft) error {
	if free := c.Slots.Without(d.Assigned()); len(free) > 0 {
		return refuse("Slot %d is already unassigned", free[0].First)
	}
	slots := c.Slots
	for _, s := range d.Shards {
		if len(c.OnlyOf) > 0 && !slices.Contains(c.OnlyOf, s.Primary) {
			slots = slots.Without(s.Slots)
		}
	}
	d.abortMoves(func(m *Move) bool { return len(m.Slots.Intersect(slots)) > 0 }, "its slots have been deleted")
	d.release(slots)
	return nil
}

func (d *draft) release(slots slot.Set) {
	for _, s := range d.Shards {
		if len(s.Slots.Intersect(slots)) > 0 {
			s = d.editShard(s.ID)
			s.Slots = s.Slots.Without(slots)
			s.Marks = without(s.Marks, func(m Mark) bool { return slots.Has(m.Slot) })
		}
	}
}

func (d *draft) removeMarks(unwanted func(Mark) bool) {
	for _, s := range d.Shards {
		if slices.ContainsFunc(s.Marks, unwanted) {
			d.editShard(s.ID).Marks = without(s.Marks, unwanted)
		}
	}
}

// SetMark marks a primary's slot as migrating to another, or importing from it. With no
// Other, it removes the mark.
type SetMark struct {
	Node, Other NodeID
	Slot        slot.ID
	Importing   bool
}

func (c *SetMark) apply(d *draft) error {
	s, err := d.shardLedBy(c.Node, ErrSetSlotOnReplica)
	if err != nil {
		return err
	}
	if c.Other == "" {
		d.unmark(s, c.Slot)
		return nil
	}
	other, err := c.check(d, s)
	if err != nil {
		return err
	}
	mark := Mark{Slot: c.Slot, Importing: c.Importing, Other: other.ID, Epoch: s.Epoch}
	if old, found := s.Mark(c.Slot); found && old.Importing == mark.Importing && old.Other == mark.Other {
		return nil
	}
	d.unmark(s, c.Slot)
	s = d.editShard(s.ID)
	at, _ := s.findMark(c.Slot)
	s.Marks = slices.Insert(slices.Clone(s.Marks), at, mark)
	return nil
}

func (c *SetMark) check(d *draft, s *Shard) (other *Shard, err error) {
	switch owned := s.Slots.Has(c.Slot); {
	case c.Importing && owned:
		return nil, refuse("I'm already the owner of hash slot %d", c.Slot)
	case !c.Importing && !owned:
		return nil, refuse("I'm not the owner of hash slot %d", c.Slot)
	case d.Node(c.Other) == nil:
		return nil, refuse("I don't know about node %s", c.Other)
	case d.Moving(c.Slot) != nil:
		return nil, errMoving(c.Slot)
	}
	if err := s.checkCleared(slot.Only(c.Slot)); err != nil {
		return nil, err
	}
	return d.shardLedBy(c.Other, "ERR Target node is not a master")
}

func (d *draft) unmark(s *Shard, id slot.ID) {
	if _, found := s.Mark(id); found {
		d.editShard(s.ID).Marks = without(s.Marks, func(m Mark) bool { return m.Slot == id })
	}
}

// Assign names a slot's owner. If another has it, that begins a handoff of the given id.
type Assign struct {
	// Node is the one that was asked.
	Node, To NodeID
	Slot     slot.ID
	Handoff  MoveID
}

func (c *Assign) apply(d *draft) error {
	if _, err := d.shardLedBy(c.Node, ErrSetSlotOnReplica); err != nil {
		return err
	}
	to, err := d.shardLedBy(c.To, "ERR Target node is not a master")
	if err != nil {
		return err
	}
	owner, move, slots := d.Owner(c.Slot), d.Moving(c.Slot), slot.Only(c.Slot)
	switch {
	case move != nil && move.Handoff && move.Target == to.ID:
		return nil
	case move != nil:
		return errMoving(c.Slot)
	case owner == to:
		d.unmark(d.ShardOf(c.Node), c.Slot)
		return nil
	}
	if err := to.checkCleared(slots); err != nil {
		return err
	}
	if owner == nil {
		d.give(to.ID, slots)
	} else {
		d.begin(Move{ID: c.Handoff, Slots: slots, Handoff: true}, owner, to)
	}
	return nil
}

// SetEpoch gives a node that is alone its first ConfigEpoch.
type SetEpoch struct{ ConfigEpoch uint64 }

func (c *SetEpoch) apply(d *draft) error {
	switch {
	case len(d.Nodes) > 1:
		return refuse("The user can assign a config epoch only when the node does not know any other node.")
	case d.Shards[0].ConfigEpoch != 0:
		return refuse("Node config epoch is already non-zero")
	}
	d.editShard(d.Shards[0].ID).ConfigEpoch, d.Epoch = c.ConfigEpoch, max(d.Epoch, c.ConfigEpoch)
	return nil
}

// BumpEpoch makes the ConfigEpoch of a node's shard the highest, unless it is.
type BumpEpoch struct{ Node NodeID }

func (c *BumpEpoch) apply(d *draft) error {
	s := d.ShardOf(c.Node)
	if s == nil {
		return refuse("Unknown node %s", c.Node)
	}
	d.bump(s)
	return nil
}

func (d *draft) bump(s *Shard) {
	if s.ConfigEpoch == 0 || s.ConfigEpoch != d.Epoch {
		d.Epoch++
		d.editShard(s.ID).ConfigEpoch = d.Epoch
	}
}
