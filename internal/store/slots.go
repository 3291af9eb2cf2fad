package store

import (
	"bytes"
	"strconv"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/slot"
)

// What is here works on whole slots. Except where it says otherwise, the keyspace must be slotted.

// slotBits is a set of slots, with a word for each partition.
type slotBits [Partitions]atomic.Uint64

func (b *slotBits) has(id slot.ID) bool {
	return b[PartitionOf(id)].Load()>>(id%(1<<partitionShift))&1 != 0
}

func (b *slotBits) store(words [Partitions]uint64) {
	for p, word := range words {
		b[p].Store(word)
	}
}

// tablesOf returns, for each shelf, the tables that hold just the given slots.
func (ks *Keyspace) tablesOf(slots slot.Set) (words [Partitions]uint64) {
	if count := slots.Len(); count != 0 && count != slot.Count {
		ks.mustBeSlotted()
	}
	for id := range slots.All() {
		words[PartitionOf(id)] |= 1 << (id % (1 << partitionShift))
	}
	return words
}

func (ks *Keyspace) mustBeSlotted() {
	if !ks.Slotted() {
		panic("store: the keyspace has no table for each slot")
	}
}

// Hide makes these the hidden slots. Their keys are left out of Scan, RandomKey, Stats and
// RoughKeys, and are kept as those of frozen slots are. What has expired in them seems
// missing to a read, but stays. Snapshots still hold them.
// It never waits, and binds each transaction that locks after it has returned. Calls must not overlap.
func (ks *Keyspace) Hide(slots slot.Set) { ks.hidden.store(ks.tablesOf(slots)) }

// Freeze is Hide for the slots that are visible but must not change by themselves. No key
// in them is evicted or swept. A command that is under way still removes the expired key that
// it opens, even to read: what it journals may depend on that key's absence.
func (ks *Keyspace) Freeze(slots slot.Set) { ks.frozen.store(ks.tablesOf(slots)) }

// Unlist is Hide for Scan, RandomKey and CountListed alone.
func (ks *Keyspace) Unlist(slots slot.Set) { ks.unlisted.store(ks.tablesOf(slots)) }

// omission returns the slots of a partition that a walk passes over.
type omission func(ks *Keyspace, p uint8) uint64

func hiddenOnly(ks *Keyspace, p uint8) uint64 { return ks.hidden[p].Load() }
func notListed(ks *Keyspace, p uint8) uint64  { return ks.hidden[p].Load() | ks.unlisted[p].Load() }

// still returns the slots of a partition that are hidden or frozen.
func (ks *Keyspace) still(p uint8) uint64 { return ks.hidden[p].Load() | ks.frozen[p].Load() }

func (ks *Keyspace) isStill(id slot.ID) bool { return ks.hidden.has(id) || ks.frozen.has(id) }

// RoughKeys counts the visible keys of all databases, in any keyspace. It never waits:
// for a partition that is busy, it repeats what it last saw there.
func (ks *Keyspace) RoughKeys() (keys int64) {
	var databases []int
	for id := range ks.databases {
		if ks.databases[id].Load() != nil {
			databases = append(databases, id)
		}
	}
	for p := range ks.partitions {
		partition := &ks.partitions[p]
		if partition.lock.try() {
			count := 0
			for _, id := range databases {
				if db := ks.databases[id].Load(); db != nil {
					count += db.shelves[p].without(ks.hidden[p].Load()).keys
				}
			}
			partition.lastKeys.Store(int64(count))
			partition.lock.unlock()
		}
		keys += partition.lastKeys.Load()
	}
	return keys
}

// slotTable locks a slot, and returns its table in a database, or nil.
func (tx *Tx) slotTable(db int, id slot.ID) *table {
	tx.ks.mustBeSlotted()
	tx.reach(PartitionOf(id))
	tx.DependOnAll()
	return tx.ks.findTable(db, id)
}

// CountSlot returns how many keys the selected database has in a slot, even if they are
// hidden or have expired. The transaction must be open or hold the slot.
func (tx *Tx) CountSlot(id slot.ID) int {
	if t := tx.slotTable(tx.db, id); t != nil {
		return t.records.Len()
	}
	return 0
}

// KeysInSlot visits up to limit of the keys that CountSlot counts. visit must not open
// keys, and its name is valid only during the call.
func (tx *Tx) KeysInSlot(id slot.ID, limit int, visit func(name []byte)) {
	t := tx.slotTable(tx.db, id)
	if t == nil {
		return
	}
	for ref := range t.records.All() {
		if limit--; limit < 0 {
			return
		}
		tx.Step()
		visit(keyOfRecord(ref))
	}
}

// SlotBytes returns the memory of the keys that CountSlot counts. Beyond a few, it is an estimate.
func (tx *Tx) SlotBytes(id slot.ID) int64 {
	const records, boxes = 16, 64
	if t := tx.slotTable(tx.db, id); t != nil && t.records.Len() > 0 {
		tx.CheckLong()
		return t.estimateBytes(tx.random, records, boxes)
	}
	return 0
}

// DropSlots removes the keys of some slots from every database, and journals nothing.
// Observers hear of it as of a flush, and open Entries become invalid. The transaction must be open.
// In a keyspace that is not slotted, it takes time for each key of the slots' partitions.
func (tx *Tx) DropSlots(slots slot.Set) {
	tx.changeAll()
	dropped := false
	for id := range tx.ks.databases {
		db := tx.ks.databases[id].Load()
		if db == nil {
			continue
		}
		tx.reportInSlots(id, db, slots)
		keys := db.len()
		if tx.ks.Slotted() {
			r := &remains{}
			for s := range slots.All() {
				r.add(db.detach(s))
			}
			tx.dispose(db, r)
		} else {
			tx.dropSingly(id, db, slots)
		}
		dropped = dropped || db.len() < keys
	}
	if dropped {
		tx.hooks.DroppedSlots()
	}
}

// reportInSlots reports a change to each observed key of database id that some contents have in some slots.
func (tx *Tx) reportInSlots(id int, contents *database, slots slot.Set) {
	for _, key := range tx.hooks.ObservedKeys(id) {
		if slots.Has(key.Slot) && contents.lookUp(&key) != 0 {
			tx.report(id, &key, EventSilent)
		}
	}
}

// dropSingly lets a cluster node's log be replayed by a server that is not one.
func (tx *Tx) dropSingly(id int, db *database, slots slot.Set) {
	for p := range db.tables {
		first := slot.ID(p) << partitionShift
		t := db.find(first)
		if t == nil || len(slots.Intersect(slot.Set{{First: first, Last: first + 1<<partitionShift - 1}})) == 0 {
			continue
		}
		var names [][]byte
		for ref := range t.records.All() {
			if tx.Step(); slots.Has(slot.Of(keyOfRecord(ref))) {
				names = append(names, bytes.Clone(keyOfRecord(ref)))
			}
		}
		for _, name := range names {
			key := NewKey(name)
			e := tx.entryAt(id, t, t.records.Find(key.Hash, name))
			e.Writable(EventSilent)
			e.remove()
			tx.Release(e)
		}
	}
}

// TrimCommand returns the command that repeats DropSlots for slots, of which there must be some.
func TrimCommand(slots slot.Set) [][]byte {
	args := [][]byte{[]byte("TRIMSLOTS"), []byte("RANGES"), strconv.AppendInt(nil, int64(len(slots)), 10)}
	for _, r := range slots {
		args = append(args, strconv.AppendInt(nil, int64(r.First), 10), strconv.AppendInt(nil, int64(r.Last), 10))
	}
	return args
}

// AdoptSlots replaces some slots with a staged keyspace's, in every database, and discards
// the rest of that. It copies nothing and journals nothing, so while the journal is being
// written it does nothing and returns false. The transaction must be open.
func (tx *Tx) AdoptSlots(staged *Keyspace, slots slot.Set) bool {
	tx.ks.mustBeSlotted()
	if tx.LockAll(); tx.ks.journal.Writing() {
		return false
	}
	tx.DropSlots(slots)
	for id := range staged.databases {
		from := staged.databases[id].Load()
		if from == nil {
			continue
		}
		tx.reportInSlots(id, from, slots)
		for s := range slots.All() {
			if t := from.detach(s); t != nil {
				tx.ks.database(id).attach(s, t)
			}
		}
	}
	tx.ks.Discard(staged)
	return true
}
