package shard

import (
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// Message passes between the nodes of a shard. It has one of its last three fields.
type Message struct {
	Cluster topology.ClusterID
	From    topology.Member
	// These are the shard's, in the sender's map.
	Shard          topology.ShardID
	Epoch, Version uint64

	Heartbeat *Heartbeat `json:",omitempty"`
	Grant     *Grant     `json:",omitempty"`
	Standing  *Standing  `json:",omitempty"`
}

// Heartbeat is a primary's request for a lease.
type Heartbeat struct {
	// SentAt is by the primary's clock.
	SentAt time.Duration
	// Successors, unless nil, says that it will not serve again at this version, and names
	// the next epoch's in-sync set.
	Successors []topology.Member `json:",omitempty"`
}

// Grant answers a Heartbeat.
type Grant struct {
	SentAt time.Duration
	// Promise is how long the replica will not seek promotion. It may be 0.
	Promise time.Duration
	// Priority is 0 if it would rather not be the primary, and Asks says that it has been told to be.
	Priority int
	Asks     bool `json:",omitempty"`
	// Resigns asks to be left out of the in-sync set.
	Resigns bool `json:",omitempty"`
}

// Standing is what a node that hears no primary could offer as one.
type Standing struct {
	Position duty.Position
	Priority int
}
