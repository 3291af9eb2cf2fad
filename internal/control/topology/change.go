package topology

import (
	"fmt"
	"slices"
)

// Refusal is why a change was not made, as a reply to a client.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal("ERR " + fmt.Sprintf(format, args...)) }

const errUnknownChange Refusal = "ERR This node's version does not know that change"

// Change is one step from a Map to the next. Exactly one of its fields is set.
type Change struct {
	// Batch makes all of its changes, or none.
	Batch []Change `json:",omitempty"`

	Announce  *Announce  `json:",omitempty"`
	Replicate *Replicate `json:",omitempty"`
	Forget    *Forget    `json:",omitempty"`
	Testify   *Testify   `json:",omitempty"`

	Promote *Promote `json:",omitempty"`
	Amend   *Amend   `json:",omitempty"`

	Claim     *Claim     `json:",omitempty"`
	Release   *Release   `json:",omitempty"`
	SetMark   *SetMark   `json:",omitempty"`
	Assign    *Assign    `json:",omitempty"`
	SetEpoch  *SetEpoch  `json:",omitempty"`
	BumpEpoch *BumpEpoch `json:",omitempty"`

	BeginMove  *BeginMove  `json:",omitempty"`
	EndMove    *EndMove    `json:",omitempty"`
	Cleared    *Cleared    `json:",omitempty"`
	Reconciled *Reconciled `json:",omitempty"`

	GroupChange
}

func (c Change) apply(d *draft) error {
	switch {
	case c.Batch != nil:
		for _, step := range c.Batch {
			if err := step.apply(d); err != nil {
				return err
			}
		}
		return nil
	case c.Announce != nil:
		return c.Announce.apply(d)
	case c.Replicate != nil:
		return c.Replicate.apply(d)
	case c.Forget != nil:
		return c.Forget.apply(d)
	case c.Testify != nil:
		return c.Testify.apply(d)
	case c.Promote != nil:
		return c.Promote.apply(d)
	case c.Amend != nil:
		return c.Amend.apply(d)
	case c.Claim != nil:
		return c.Claim.apply(d)
	case c.Release != nil:
		return c.Release.apply(d)
	case c.SetMark != nil:
		return c.SetMark.apply(d)
	case c.Assign != nil:
		return c.Assign.apply(d)
	case c.SetEpoch != nil:
		return c.SetEpoch.apply(d)
	case c.BumpEpoch != nil:
		return c.BumpEpoch.apply(d)
	case c.BeginMove != nil:
		return c.BeginMove.apply(d)
	case c.EndMove != nil:
		return c.EndMove.apply(d)
	case c.Cleared != nil:
		return c.Cleared.apply(d)
	case c.Reconciled != nil:
		return c.Reconciled.apply(d)
	}
	return c.GroupChange.apply(d)
}

// Try returns the map that a change would make. That is m itself if the state already holds.
func (m *Map) Try(change Change) (*Map, error) {
	d := newDraft(m)
	if err := change.apply(d); err != nil || !d.changed {
		return m, err
	}
	return &d.Map, nil
}

// draft is a map in the making. It shares its records with the last, so each is copied to
// be edited. A record's own slices stay shared, and must be replaced, not changed.
type draft struct {
	Map
	changed bool
}

func newDraft(m *Map) *draft {
	d := &draft{Map: *m}
	d.Nodes, d.Shards, d.Moves = slices.Clone(m.Nodes), slices.Clone(m.Shards), slices.Clone(m.Moves)
	return d
}

// editNode and editShard need one that exists.
func (d *draft) editNode(id NodeID) *Node {
	at, _ := d.findNode(id)
	d.Nodes[at], d.changed = new(*d.Nodes[at]), true
	return d.Nodes[at]
}

func (d *draft) editShard(id ShardID) *Shard {
	at, _ := d.findShard(id)
	d.Shards[at], d.changed = new(*d.Shards[at]), true
	return d.Shards[at]
}

// shardLedBy returns the shard whose primary a node is, or else the given refusal.
func (d *draft) shardLedBy(id NodeID, ifReplica Refusal) (*Shard, error) {
	switch s := d.ShardOf(id); {
	case s == nil:
		return nil, refuse("Unknown node %s", id)
	case s.Primary != id:
		return nil, ifReplica
	default:
		return s, nil
	}
}

// without returns a copy that lacks some elements.
func without[T any](list []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), unwanted)
}
