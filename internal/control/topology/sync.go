package topology

import (
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// ErrOutdated refuses a change to a shard that has changed since its proposer looked.
const ErrOutdated Refusal = "ERR The shard has changed meanwhile"

// Promote starts an epoch. It ends the shard's moves, of which the new primary knows nothing.
type Promote struct {
	Shard   ShardID
	Version uint64
	// InSync starts with the new primary.
	InSync []Member
	// Former is set if that one's data is still a copy of another shard, which it has left.
	Former ShardID `json:",omitempty"`
}

func (c *Promote) apply(d *draft) error {
	if len(c.InSync) == 0 {
		return ErrOutdated
	}
	s, err := d.setInSync(c.Shard, c.Version, c.InSync)
	if err != nil {
		return err
	}
	s.Epoch++
	if primary := c.InSync[0].Node; primary != s.Primary {
		d.Epoch++
		s.Primary, s.ConfigEpoch = primary, d.Epoch
	}
	d.abortMovesOf(c.Shard, "a primary has failed over or restarted")
	if d.Shard(c.Former) != nil { // data from before a node was in this cluster is its own
		d.discardForeign(c.Shard)
	}
	return nil
}

// discardForeign has a shard delete whatever keys it has in the slots of others.
func (d *draft) discardForeign(id ShardID) {
	s := d.editShard(id)
	foreign := d.Assigned().Without(s.Slots)
	for _, mark := range s.Marks {
		foreign = foreign.Without(slot.Only(mark.Slot))
	}
	s.Trash, s.Trashed = s.Trash.Union(foreign), s.Trashed+1
}

// Amend replaces a shard's in-sync set. Even the same set rules out what was proposed at that version.
type Amend struct {
	Shard   ShardID
	Version uint64
	InSync  []Member
}

func (c *Amend) apply(d *draft) error {
	_, err := d.setInSync(c.Shard, c.Version, c.InSync)
	return err
}

// setInSync is the compare-and-set behind both.
func (d *draft) setInSync(id ShardID, version uint64, members []Member) (*Shard, error) {
	s := d.Shard(id)
	if s == nil || s.Version != version || slices.ContainsFunc(members, func(m Member) bool { return !slices.Contains(s.Nodes, m.Node) }) {
		return nil, ErrOutdated
	}
	s = d.editShard(id)
	s.Version, s.InSync = version+1, members
	return s, nil
}
