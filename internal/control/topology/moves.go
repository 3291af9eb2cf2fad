package topology

import (
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// keptMoves is how many of each kind are remembered once they have ended.
const keptMoves = 32

// MoveID names a move.
type MoveID string

// MoveState is how far a move has come.
type MoveState string

// The states. Only the first is ever left.
const (
	Begun     MoveState = "begun"
	Committed MoveState = "committed"
	Aborted   MoveState = "aborted"
)

// Move takes slots from one shard to another in one step. While it is Begun, both keep
// their primaries and their epochs.
type Move struct {
	ID                     MoveID
	Slots                  slot.Set
	Source, Target         ShardID
	SourceNode, TargetNode NodeID
	// Handoff ends a key-by-key move. It carries no data: the source commits it only if its
	// slot is empty.
	Handoff bool `json:",omitempty"`
	State   MoveState
	// Reason is why it was aborted. Cancelled says that an operator asked for that.
	Reason    string `json:",omitempty"`
	Cancelled bool   `json:",omitempty"`
	// BegunMs and EndedMs are by their proposers' clocks, and 0 if unknown.
	BegunMs, EndedMs int64 `json:",omitempty"`
}

// Move returns the one of an id, or nil if it has not begun or has been forgotten.
func (m *Map) Move(id MoveID) *Move {
	return m.findMove(func(move *Move) bool { return move.ID == id })
}

// Moving returns the move that is taking a slot, or nil.
func (m *Map) Moving(id slot.ID) *Move {
	return m.findMove(func(move *Move) bool { return move.State == Begun && move.Slots.Has(id) })
}

func (m *Map) findMove(wanted func(*Move) bool) *Move {
	if at := slices.IndexFunc(m.Moves, wanted); at >= 0 {
		return m.Moves[at]
	}
	return nil
}

func errMoving(id slot.ID) error {
	return refuse("Slot %d is currently in an active atomic slot migration. CLUSTER SETSLOT cannot be used at this time. "+
		"To perform a legacy slot migration instead, first cancel the ongoing task with CLUSTER MIGRATION CANCEL", id)
}

// BeginMove starts an atomic move of one shard's slots to another's primary. If any is in
// the target's Trash, the move waits for Cleared.
type BeginMove struct {
	ID     MoveID
	Slots  slot.Set
	Target NodeID
	NowMs  int64
}

func (c *BeginMove) apply(d *draft) error {
	target, err := d.shardLedBy(c.Target, "ERR Target node is not a master")
	if err != nil {
		return err
	}
	if len(c.Slots) == 0 || d.Move(c.ID) != nil {
		return refuse("A migration needs slots and a new id")
	}
	source := d.Owner(c.Slots[0].First)
	switch free := c.Slots.Without(d.Assigned()); {
	case len(free) > 0:
		return refuse("slot has no owner: %d", free[0].First)
	case len(c.Slots.Without(source.Slots)) > 0:
		return refuse("slots belong to different source nodes")
	case source == target:
		return refuse("this node is already the owner of the slot range")
	}
	if slices.ContainsFunc(slices.Concat(source.Marks, target.Marks), func(m Mark) bool { return c.Slots.Has(m.Slot) }) {
		return refuse("all slot states must be STABLE to start a slot migration task.")
	}
	for _, r := range c.Slots {
		if d.findMove(func(m *Move) bool { return m.State == Begun && len(m.Slots.Intersect(slot.Set{r})) > 0 }) != nil {
			return refuse("overlapping import exists for slot range: %d-%d", r.First, r.Last)
		}
	}
	d.begin(Move{ID: c.ID, Slots: c.Slots, BegunMs: c.NowMs}, source, target)
	return nil
}

func (d *draft) begin(move Move, source, target *Shard) {
	move.Source, move.SourceNode, move.Target, move.TargetNode, move.State = source.ID, source.Primary, target.ID, target.Primary, Begun
	d.Moves, d.changed = append(d.Moves, &move), true
}

// EndMove commits or aborts a move, unless it has ended. Only the source's primary may
// propose to commit, once it has stopped serving the slots.
type EndMove struct {
	ID        MoveID
	Commit    bool
	Reason    string
	Cancelled bool
	NowMs     int64
}

func (c *EndMove) apply(d *draft) error {
	if move := d.Move(c.ID); move != nil && move.State == Begun {
		d.end(move, *c)
	}
	return nil
}

func (d *draft) end(begun *Move, how EndMove) {
	move, leftBehindIn := *begun, begun.Target
	move.State, move.Reason, move.Cancelled, move.EndedMs = Aborted, how.Reason, how.Cancelled, how.NowMs
	if how.Commit {
		move.State, leftBehindIn = Committed, move.Source
		d.give(move.Target, move.Slots)
		d.bump(d.Shard(move.Target))
	}
	if !move.Handoff {
		s := d.editShard(leftBehindIn)
		s.Trash, s.Trashed = s.Trash.Union(move.Slots), s.Trashed+1
	}
	d.Moves, d.changed = append(without(d.Moves, func(m *Move) bool { return m == begun }), &move), true

	excess := -keptMoves
	isPast := func(m *Move) bool { return m.State != Begun && m.Handoff == move.Handoff }
	for _, m := range d.Moves {
		if isPast(m) {
			excess++
		}
	}
	if excess > 0 {
		at := slices.IndexFunc(d.Moves, isPast)
		d.Moves = slices.Delete(d.Moves, at, at+1)
	}
}

func (d *draft) abortMoves(affected func(*Move) bool, reason string) {
	for _, move := range slices.Clone(d.Moves) {
		if move.State == Begun && affected(move) {
			d.end(move, EndMove{Reason: reason})
		}
	}
}

func (d *draft) abortMovesOf(id ShardID, reason string) {
	d.abortMoves(func(m *Move) bool { return m.Source == id || m.Target == id }, reason)
}

// Cleared says that a shard's in-sync set has deleted the keys of its Trash, and is the only
// way out of it. Epoch and Trashed are the shard's when its primary began to delete: a late
// one says nothing of what has been left behind since.
type Cleared struct {
	Shard          ShardID
	Epoch, Trashed uint64
}

func (c *Cleared) apply(d *draft) error {
	if s := d.Shard(c.Shard); s == nil || s.Epoch != c.Epoch || s.Trashed != c.Trashed {
		return ErrOutdated
	} else if len(s.Trash) > 0 {
		d.editShard(s.ID).Trash = nil
	}
	return nil
}

// InDoubt returns the slots that were migrating key by key when the shard's primary failed
// over or restarted. A key of theirs may be on the target too, so they must be held.
func (s *Shard) InDoubt() slot.Set {
	var ranges []slot.Range
	for _, mark := range s.Marks {
		if !mark.Importing && mark.Epoch != s.Epoch {
			ranges = append(ranges, slot.Range{First: mark.Slot, Last: mark.Slot})
		}
	}
	return slot.NewSet(ranges...)
}

// Reconciled says that the target of a slot InDoubt has none of the keys that its source has.
type Reconciled struct {
	Shard ShardID
	Epoch uint64
	Slot  slot.ID
}

func (c *Reconciled) apply(d *draft) error {
	s := d.Shard(c.Shard)
	if s == nil || s.Epoch != c.Epoch {
		return ErrOutdated
	}
	if at, found := s.findMark(c.Slot); found && s.Marks[at].Epoch != s.Epoch {
		s = d.editShard(s.ID)
		s.Marks = slices.Clone(s.Marks)
		s.Marks[at].Epoch = s.Epoch
	}
	return nil
}
