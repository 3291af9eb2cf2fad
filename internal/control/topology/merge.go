package topology

// Rank orders groups.
type Rank struct {
	Weight  uint64
	Cluster ClusterID
}

// Dissolve freezes a group, to be absorbed by a higher one.
type Dissolve struct{}

// Absorb takes in frozen groups.
type Absorb struct{}

// Thaw ends the wait of a group whose offer was declined.
type Thaw struct{}

// Entry is a place in the vote's log.
type Entry struct {
	Index, Term uint64
	Proposal    *Proposal `json:",omitempty"`
}
