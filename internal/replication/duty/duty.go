// Package duty is what passes between a server's replication and the state machine that
// decides its part in a shard: orders one way, and reports the other.
package duty

import (
	"cmp"
	"slices"
)

// Incarnation names a process. One whose log proves that it holds all that its
// predecessor acknowledged keeps that one's name.
type Incarnation string

// Role is a server's part in a shard.
type Role uint8

// The roles.
const (
	// Idle changes no data, follows nobody, acknowledges nothing and feeds no replica.
	Idle Role = iota
	Primary
	Replica
)

// Orders is all that a server is to be doing. Each replaces the last.
type Orders struct {
	// Seq tells them from earlier ones that asked for the same.
	Seq  uint64
	Role Role
	// Shard and Epoch name the stream that a primary writes, or that a replica follows. A
	// primary starts each epoch with a marker in its stream.
	Shard string
	Epoch uint64

	// Required lists the replicas that must have a write before anything reveals it. One
	// that is added is waited for from then on. One that leaves holds nothing back.
	Required []Incarnation
	// HoldsWrites makes a primary's writers wait, and its stream stand still.
	HoldsWrites bool

	// Host and Port are where the shard's primary is, or empty if that is this server.
	Host, Port string
	// Source is the only process that a replica may follow, and only in Epoch.
	Source Incarnation
	// KeepsData makes a replica refuse a full sync, and report NeedsCopy.
	KeepsData bool
}

// Equal reports whether they are the same.
func (o Orders) Equal(other Orders) bool {
	return o.Seq == other.Seq && o.Role == other.Role && o.Shard == other.Shard && o.Epoch == other.Epoch &&
		slices.Equal(o.Required, other.Required) && o.HoldsWrites == other.HoldsWrites &&
		o.Host == other.Host && o.Port == other.Port && o.Source == other.Source && o.KeepsData == other.KeepsData
}

// Position is how much of a shard's stream a copy holds. The zero Position is none.
type Position struct {
	// Shard and Epoch are those of the last marker that it has applied.
	Shard  string
	Epoch  uint64
	Offset int64
}

// Compare orders two positions in one shard.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Epoch, other.Epoch), cmp.Compare(p.Offset, other.Offset))
}

// Ack is how much of the present epoch's stream a connected replica vouches for.
type Ack struct {
	Replica Incarnation
	Offset  int64
}

// Report is a server's state.
type Report struct {
	// Orders are the last that are wholly in force. The rest was read after that.
	Orders   Orders
	Position Position
	// Acks has a primary's replicas that have acknowledged anything in its epoch.
	Acks []Ack
	// Settled says that no reply waits for the disk or for a replica.
	Settled bool
	// NeedsCopy says that the replica cannot go on without a full sync.
	NeedsCopy bool
	// DiskFailing says that the log's last write or sync failed, or that one has taken 5 s.
	DiskFailing bool
}

func (r Role) String() string {
	return [...]string{Idle: "idle", Primary: "primary", Replica: "replica"}[r]
}
