// Package store is the keyspace: numbered databases of typed values, kept in an
// arena and reached only through a transaction.
//
// Keys are split by hash slot into partitions, each with one lock for all the
// databases. An ordinary transaction names its keys first, and takes all their
// locks or none. An open transaction locks partitions as it reaches them, and
// only one runs at a time. Only it ever waits while holding a lock, so nothing
// deadlocks.
//
// A slotted keyspace, which cluster mode needs, has a table for each slot instead of
// one for each partition. The two differ only by a shift.
//
// Every change passes through an Entry, which saves the old value for a running
// snapshot and reports the change, so that no command can forget either.
//
// Lock order: the open lock, partitions, then the journal's, the reaper's or the
// arena's mutexes.
package store

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// Partitions is the number of locks. Each covers a run of slots.
const Partitions = 256

// PartitionOf returns the partition that a slot belongs to.
func PartitionOf(s slot.ID) uint8 { return uint8(s >> partitionShift) }

// Key is a key's name and where it lives. The name is borrowed.
type Key struct {
	Name []byte
	Hash uint64
	Slot slot.ID
}

// NewKey locates a key.
func NewKey(name []byte) (key Key) {
	key.Locate(name)
	return key
}

// Locate is NewKey in place, which spares the hot path a copy.
func (k *Key) Locate(name []byte) {
	k.Name = name
	k.Hash = index.Hash(name)
	k.Slot = slot.Of(name)
}

// Limits holds the settings that the store and its value types obey. Below the packing limits,
// Redis keeps elements in an order that applications can see.
type Limits struct {
	HashEntries, HashValueBytes int
	SetEntries, SetValueBytes   int
	IntSetEntries               int
	ZSetEntries, ZSetValueBytes int
	// ListSize is list-max-listpack-size.
	ListSize int
	// StringBytes is the longest that a string may grow.
	StringBytes int

	Policy
	Usage                                     Usage
	FrequencyLogFactor, FrequencyDecayMinutes int
}

// DefaultLimits returns Redis's defaults.
func DefaultLimits() Limits {
	return Limits{
		HashEntries: 512, HashValueBytes: 64,
		SetEntries: 128, SetValueBytes: 64, IntSetEntries: 512,
		ZSetEntries: 128, ZSetValueBytes: 64,
		ListSize: -2, StringBytes: 512 << 20,
	}
}

// Keyspace holds all of one server's data.
type Keyspace struct {
	partitions [Partitions]partition
	open       partition // only its lock is used
	arena      *arena.Arena
	databases  []atomic.Pointer[database] // nil until used
	limits     atomic.Pointer[Limits]
	// shift turns a slot into the number of its table.
	shift                    uint8
	hidden, frozen, unlisted slotBits

	journal *journal.Journal

	// These change only under every lock, so any one lock guards a read.
	snapshot *Snapshot

	reaper    reaper
	compactor compactor
	local     localKeys
	// retainedBytes is roughly the size of what has been deleted, and a snapshot still needs.
	retainedBytes atomic.Int64
}

// partition fills a cache line, so that its lock shares one with no other.
type partition struct {
	lock Lock
	// observers counts those who must hear of changes to its keys.
	observers atomic.Int32
	// lastKeys is how many keys RoughKeys last saw in it.
	lastKeys atomic.Int64
	_        [8]byte
}

// New returns an empty keyspace, tuned for the given number of busy threads.
func New(databases, threads int) *Keyspace {
	return newKeyspace(databases, partitionShift, newArena(threads))
}

// NewSlotted is New with a table for each slot.
func NewSlotted(databases, threads int) *Keyspace {
	return newKeyspace(databases, 0, newArena(threads))
}

// Slotted reports whether there is a table for each slot.
func (ks *Keyspace) Slotted() bool { return ks.shift == 0 }

func newArena(threads int) *arena.Arena { return arena.New(min(2*threads-1, 32)) }

func newKeyspace(databases int, shift uint8, memory *arena.Arena) *Keyspace {
	ks := &Keyspace{
		shift:     shift,
		arena:     memory,
		databases: make([]atomic.Pointer[database], databases),
		journal:   journal.New(),
	}
	ks.SetLimits(DefaultLimits())
	return ks
}

// Close releases all memory. No transaction may be running or start.
func (ks *Keyspace) Close() { ks.arena.Close() }

// SetLimits applies to changes from now on.
func (ks *Keyspace) SetLimits(limits Limits) { ks.limits.Store(&limits) }

// Journal returns the stream of the keyspace's changes.
func (ks *Keyspace) Journal() *journal.Journal { return ks.journal }

// Databases returns the number of databases.
func (ks *Keyspace) Databases() int { return len(ks.databases) }

// emptyBytes is the memory of a keyspace with no data.
const emptyBytes = Partitions * 64

// Memory returns exact figures.
func (ks *Keyspace) Memory() arena.Stats {
	stats := ks.arena.Stats()
	stats.UsedBytes += emptyBytes
	return stats
}

// RoughlyUsedBytes is cheap enough to ask before every write.
func (ks *Keyspace) RoughlyUsedBytes() int64 { return ks.arena.RoughlyUsedBytes() + emptyBytes }

// Observe adds to, or takes from, the number of observers of a slot's keys.
// While there are any, its changes reach Hooks.Changed. An observer must be
// added under the slot's lock, and may leave at any time.
func (ks *Keyspace) Observe(s slot.ID, delta int32) {
	ks.partitions[PartitionOf(s)].observers.Add(delta)
}

// ObserveAll is Observe for every slot. It needs no lock.
func (ks *Keyspace) ObserveAll(delta int32) {
	for i := range ks.partitions {
		ks.partitions[i].observers.Add(delta)
	}
}
