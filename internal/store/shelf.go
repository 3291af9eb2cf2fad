package store

import (
	"iter"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store/arena"
)

// partitionShift turns a slot into its partition. A partition's 64 slots are the bits of a word.
const partitionShift = 6

// database is a row of tables, in the order of their slots. Whatever concerns all of
// them asks the shelves, and so costs the same however many tables there are.
type database struct {
	shelves [Partitions]shelf
	// tables are nil until used. shift turns a slot into a table's number.
	tables []atomic.Pointer[table]
	shift  uint8
	arena  *arena.Arena
	// walk is that of the last snapshot that found keys in it.
	walk *databaseWalk
}

// shelf is the tables that one database has in one partition: one or, in a slotted keyspace, 64.
// It fills two cache lines.
type shelf struct {
	counts
	// filled has a bit for each table that holds a key.
	filled uint64
	tables []atomic.Pointer[table]

	// earliestMs is at or before that of every filled table. It is read without the lock.
	earliestMs atomic.Int64
	// sweepFields is what the package of hashes asked to have called.
	sweepFields FieldSweep
	ghosts      ghosts
	hand        hand
	_           [16]byte
}

// counts describes some tables.
type counts struct {
	keys, timed, timedFields int
	deadlineSum              int64
}

func (c *counts) add(other counts, sign int) {
	c.keys += sign * other.keys
	c.timed += sign * other.timed
	c.timedFields += sign * other.timedFields
	c.deadlineSum += int64(sign) * other.deadlineSum
}

func (ks *Keyspace) database(id int) *database {
	if db := ks.databases[id].Load(); db != nil {
		return db
	}
	return ks.createDatabase(id)
}

func (ks *Keyspace) createDatabase(id int) *database {
	db := &database{tables: make([]atomic.Pointer[table], slot.Count>>ks.shift), shift: ks.shift, arena: ks.arena}
	width := len(db.tables) / Partitions
	for p := range db.shelves {
		s := &db.shelves[p]
		s.tables, s.hand = db.tables[p*width:][:width], newHand(id, p)
		s.earliestMs.Store(math.MaxInt64)
	}
	ks.databases[id].CompareAndSwap(nil, db)
	return ks.databases[id].Load()
}

// findTable returns a database's table for a slot, or nil. It needs no lock.
func (ks *Keyspace) findTable(database int, id slot.ID) *table {
	if db := ks.databases[database].Load(); db != nil {
		return db.find(id)
	}
	return nil
}

// find returns the table for a slot, or nil. It needs no lock.
func (db *database) find(id slot.ID) *table { return db.tables[id>>(db.shift%8)].Load() }

// lookUp returns a key's record, expired or not, or 0.
func (db *database) lookUp(key *Key) record {
	if t := db.find(key.Slot); t != nil {
		return record(t.records.Find(key.Hash, key.Name))
	}
	return 0
}

// createTable is for a slot of which find knows none. It needs the slot's lock.
func (db *database) createTable(id slot.ID) *table {
	t := &table{}
	t.init(db.arena.Heap(int(PartitionOf(id))), nil)
	db.attach(id, t)
	return t
}

// table returns the table for a slot, whose lock it needs.
func (db *database) table(id slot.ID) *table {
	if t := db.find(id); t != nil {
		return t
	}
	return db.createTable(id)
}

// attach puts a table where there is none.
func (db *database) attach(id slot.ID, t *table) {
	s := &db.shelves[PartitionOf(id)]
	if t.timedFieldsCount > 0 {
		s.sweepFields = t.shelf.sweepFields
	}
	t.shelf, t.bit = s, uint8(id%(1<<partitionShift)>>db.shift)
	if t.records.Len() > 0 {
		s.filled |= 1 << t.bit
	}
	s.add(t.counts(), 1)
	s.schedule(t.records.EarliestMs())
	s.tables[t.bit].Store(t)
}

// detach takes away the table for a slot, and returns it or nil.
func (db *database) detach(id slot.ID) *table {
	t := db.tables[id>>db.shift].Swap(nil)
	if t != nil {
		t.shelf.add(t.counts(), -1)
		t.shelf.filled &^= 1 << t.bit
	}
	return t
}

// dismantle returns the tables of a database that has left the keyspace.
func (db *database) dismantle() *remains {
	r := &remains{}
	for i := range db.tables {
		r.add(db.tables[i].Load())
	}
	for p := range db.shelves {
		db.shelves[p].ghosts.free(db.arena.Heap(p))
	}
	return r
}

func (db *database) len() (keys int) {
	for p := range db.shelves {
		keys += db.shelves[p].keys
	}
	return keys
}

func (s *shelf) schedule(deadlineMs int64) {
	if deadlineMs < s.earliestMs.Load() {
		s.earliestMs.Store(deadlineMs)
	}
}

// among yields those of some tables that hold keys.
func (s *shelf) among(tables uint64) iter.Seq[*table] {
	return func(yield func(*table) bool) {
		for rest := tables & s.filled; rest != 0 && yield(s.tables[bits.TrailingZeros64(rest)].Load()); {
			rest &= rest - 1
		}
	}
}

// without returns the counts of all but some tables.
func (s *shelf) without(tables uint64) counts {
	if s.filled&^tables == 0 {
		return counts{}
	}
	sum := s.counts
	for t := range s.among(tables) {
		sum.add(t.counts(), -1)
	}
	return sum
}
