package topology

import "slices"

// Group is the part of a Map that concerns the vote itself.
type Group struct {
	// Term is that of the vote's last entry.
	Term uint64
	// Voters are in the order of their seats. LastSeat is the highest that has been given out.
	Voters   []Voter
	LastSeat Seat

	// Weight only grows, chiefly by the nodes that the group takes in.
	Weight uint64
	// KeysWeight is what Weight was after the last merge in which either side held keys.
	KeysWeight uint64 `json:",omitempty"`
	// Absorbed has, in order, the clusters that have become part of this one.
	Absorbed []ClusterID `json:",omitempty"`
	// Declined has the offers that it will never absorb.
	Declined []Rank `json:",omitempty"`
	// Frozen is set while the group waits to be absorbed. Proposals wait with it.
	Frozen *Dissolve `json:",omitempty"`
}

// Seat is an id in raft. None is given out twice in one cluster.
type Seat uint64

// Voter is a seat in the vote, and the node that holds it.
type Voter struct {
	Seat Seat
	// Node is empty if the holder has been reset. The seat still counts towards the quorum.
	Node NodeID
	// Learner is one that is catching up, and does not count yet.
	Learner bool `json:",omitempty"`
}

// LoneGroup returns the group of a node that is alone.
func LoneGroup(node NodeID) Group {
	return Group{Term: 1, Voters: []Voter{{Seat: 1, Node: node}}, LastSeat: 1, Weight: 1}
}

// Voter returns a node's seat, if it has one.
func (g *Group) Voter(id NodeID) (voter Voter, found bool) {
	if at := slices.IndexFunc(g.Voters, func(v Voter) bool { return v.Node == id }); at >= 0 && id != "" {
		return g.Voters[at], true
	}
	return Voter{}, false
}

// Seated returns the voter in a seat, if there is one.
func (g *Group) Seated(seat Seat) (voter Voter, found bool) {
	if at := slices.IndexFunc(g.Voters, func(v Voter) bool { return v.Seat == seat }); at >= 0 {
		return g.Voters[at], true
	}
	return Voter{}, false
}

// GroupChange is the part of a Change that concerns the vote itself.
type GroupChange struct {
	Reseat   *Reseat   `json:",omitempty"`
	Dissolve *Dissolve `json:",omitempty"`
	Absorb   *Absorb   `json:",omitempty"`
	Thaw     *Thaw     `json:",omitempty"`
}

func (c GroupChange) apply(d *draft) error {
	switch {
	case c.Reseat != nil:
		return c.Reseat.apply(d)
	case c.Dissolve != nil:
		return c.Dissolve.apply(d)
	case c.Absorb != nil:
		return c.Absorb.apply(d)
	case c.Thaw != nil:
		return c.Thaw.apply(d)
	}
	return errUnknownChange
}

const errGroupChanged Refusal = "ERR The cluster has changed meanwhile"

// Reseat changes one seat, as raft allows. Exactly one of its fields is set.
type Reseat struct {
	// Add makes a node a learner.
	Add             NodeID `json:",omitempty"`
	Promote, Remove Seat   `json:",omitempty"`
}

func (c *Reseat) apply(d *draft) error {
	voters := slices.Clone(d.Voters)
	at := slices.IndexFunc(voters, func(v Voter) bool { return v.Seat == max(c.Promote, c.Remove) })
	switch _, seated := d.Voter(c.Add); {
	case d.Node(c.Add) != nil && !seated:
		d.LastSeat++
		voters = append(voters, Voter{Seat: d.LastSeat, Node: c.Add, Learner: true})
	case at < 0:
		return errGroupChanged
	case c.Promote != 0:
		voters[at].Learner = false
	default:
		voters = slices.Delete(voters, at, at+1)
	}
	if !slices.ContainsFunc(voters, func(v Voter) bool { return !v.Learner }) {
		return errGroupChanged
	}
	d.Voters, d.changed = voters, true
	return nil
}

// ErrVoting refuses to forget a node that has a seat. The vote's leader takes it as a
// request to hand that seat over, so such a Forget succeeds if it is proposed.
const ErrVoting Refusal = "ERR The node has yet to hand over its vote"

// releases returns why a node may not leave the group yet, or nil.
func (m *Map) releases(id NodeID) error {
	if len(m.Nodes) == 1 {
		return refuse("The last node of a cluster cannot be forgotten")
	}
	if _, seated := m.Voter(id); seated {
		return ErrVoting
	}
	return nil
}

// Forgets returns the nodes that a change would remove.
func (c Change) Forgets() (nodes []NodeID) {
	if c.Forget != nil {
		nodes = append(nodes, c.Forget.Node)
	}
	for _, step := range c.Batch {
		nodes = append(nodes, step.Forgets()...)
	}
	return nodes
}

// recoveryStep is more than any count can have grown since a map that is recovered.
const recoveryStep = 1 << 24

// WasRecovered reports whether the cluster has ever been through a recovery.
func (g *Group) WasRecovered() bool { return g.Weight >= recoveryStep }

// Recovered returns the map of a new cluster that has absorbed this one, with one voter.
// Those who adopt it may have seen later maps, so their shards' counts leap ahead.
func (m *Map) Recovered(cluster ClusterID, voter NodeID) *Map {
	d := newDraft(m)
	d.Cluster, d.Group = cluster, LoneGroup(voter)
	d.Weight, d.Declined = m.Weight+recoveryStep, m.Declined
	d.Absorbed = sortedUnion(m.Absorbed, []ClusterID{m.Cluster})
	d.abortMoves(func(*Move) bool { return true }, "the cluster has been recovered")
	for _, old := range m.Shards {
		s := d.editShard(old.ID)
		// A move that seems to be under way may have committed, and then the target's keys
		// are the only ones. So aborting it here deletes nothing.
		s.Epoch, s.Version, s.Trash = old.Epoch+recoveryStep, old.Version+recoveryStep, old.Trash
	}
	return &d.Map
}
