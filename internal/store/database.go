package store

import (
	"bytes"
	"math"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store/arena"
)

// Everything in this file works on whole databases, and so needs the open transaction.

// DatabaseStats describes a database. Keys that have expired count until they are removed.
type DatabaseStats struct {
	Keys      int
	Timed     int
	MeanTTLMs int64
	// WithTimedFields is the number of hashes in which some field has a deadline.
	WithTimedFields int
}

// Stats describes a database, less its hidden slots. So that it can be reported while the log
// has failed, its reply does not wait for the commit gate unless the caller says DependOnAll.
func (tx *Tx) Stats(id int) DatabaseStats {
	tx.LockAll()
	var sum totals
	if db := tx.ks.databases[id].Load(); db != nil {
		for p := range db.shelves {
			sum.add(db.shelves[p].without(tx.ks.hidden[p].Load()))
		}
	}
	return sum.stats(tx.nowMs)
}

// CountListed is the Keys of the selected database's Stats, less its unlisted slots.
func (tx *Tx) CountListed() (keys int) {
	tx.LockAll()
	db := tx.ks.database(tx.db)
	for p := range db.shelves {
		keys += db.shelves[p].without(notListed(tx.ks, uint8(p))).keys
	}
	return keys
}

// totals is counts for more keys than the sum of their deadlines has room for.
type totals struct {
	DatabaseStats
	deadlineSum float64
}

func (t *totals) add(c counts) {
	t.Keys += c.keys
	t.Timed += c.timed
	t.WithTimedFields += c.timedFields
	t.deadlineSum += float64(c.deadlineSum)
}

func (t *totals) stats(nowMs int64) DatabaseStats {
	if t.Timed > 0 {
		t.MeanTTLMs = max(int64(t.deadlineSum/float64(t.Timed)*64)-nowMs, 0)
	}
	return t.DatabaseStats
}

// Scan visits about count keys of the selected database from a cursor, leaving out
// hidden and unlisted slots and keys that have expired, and returns the next cursor. The first
// cursor is 0, and so is the one after the last; any other is safe. A key that exists for
// a whole scan is visited exactly once. visit must not open keys, and its name
// is valid only during the call.
func (tx *Tx) Scan(cursor uint64, count int, visit func(name []byte, kind Kind)) uint64 {
	return tx.ScanSlots(slot.Range{Last: slot.Count - 1}, cursor, count, visit)
}

// ScanSlots is Scan for the tables of some slots. Unless the keyspace is slotted, those hold others too.
func (tx *Tx) ScanSlots(slots slot.Range, cursor uint64, count int, visit func(name []byte, kind Kind)) uint64 {
	return tx.scan(slots, notListed, cursor, count, visit)
}

func (tx *Tx) scan(slots slot.Range, omit omission, cursor uint64, count int, visit func(name []byte, kind Kind)) uint64 {
	db := tx.ks.database(tx.db)
	var expired [][]byte
	// The cursor is a table's number above a position in its index.
	end := (uint64(slots.Last>>db.shift) + 1) << 32
	for cursor = max(cursor, uint64(slots.First>>db.shift)<<32); cursor < end; {
		t, next := tx.seekFilled(db, omit, cursor)
		if cursor = next; t == nil {
			continue
		}
		// Skipping empty tables first lets a small database finish in one call.
		if count <= 0 || cursor >= end {
			break
		}
		position := t.records.Scan(uint32(cursor), count, func(ref arena.Ref) {
			count--
			tx.Step()
			if !record(ref).expired(tx.expiryMs) {
				visit(keyOfRecord(ref), record(ref).kind())
			} else if !tx.ks.Slotted() { // or one transaction would journal many slots
				expired = append(expired, bytes.Clone(keyOfRecord(ref)))
			}
		})
		if cursor = cursor>>32<<32 | uint64(position); position == 0 {
			cursor += 1 << 32
		}
	}
	tx.DependOnAll()
	for _, name := range expired {
		tx.Release(tx.Peek(name))
	}
	if cursor >= end {
		return 0
	}
	return cursor
}

// seekFilled locks a cursor's partition, and moves on to its next table that has visible
// keys. If there is none, it returns nil and the next partition's first cursor.
func (tx *Tx) seekFilled(db *database, omit omission, cursor uint64) (*table, uint64) {
	number, width := cursor>>32, uint64(len(db.tables)/Partitions)
	p := PartitionOf(slot.ID(number) << db.shift)
	tx.reach(p)
	first := uint64(p) * width
	for t := range db.shelves[p].among(math.MaxUint64 << (number - first) &^ omit(tx.ks, p)) {
		return t, max(cursor, (first+uint64(t.bit))<<32)
	}
	return nil, (first + width) << 32
}

// EachKey opens every key of the selected database in turn, unless it is hidden.
func (tx *Tx) EachKey(visit func(*Entry)) {
	const batchKeys = 256
	var names [][]byte
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		names = names[:0]
		cursor = tx.scan(slot.Range{Last: slot.Count - 1}, hiddenOnly, cursor, batchKeys, func(name []byte, _ Kind) {
			names = append(names, bytes.Clone(name))
		})
		for _, name := range names {
			e := tx.Peek(name)
			visit(e)
			tx.Release(e)
		}
	}
}

// RandomKey returns a key of the selected database, valid until the next change.
func (tx *Tx) RandomKey() (name []byte, found bool) {
	const maxTries = 100
	db := tx.ks.database(tx.db)
	for tries := 1; ; tries++ {
		t := tx.randomTable(db)
		tx.DependOnAll()
		if t == nil {
			return nil, false
		}
		ref := t.records.Random(tx.random)
		switch {
		// Where expired keys stay, all might have, so one is returned in the end.
		case !record(ref).expired(tx.expiryMs), tx.KeepExpired && tries > maxTries:
			return keyOfRecord(ref), true
		case !tx.ks.Slotted():
			tx.Release(tx.Peek(bytes.Clone(keyOfRecord(ref))))
		case tries > maxTries: // to remove them would journal many slots in one transaction
			return tx.anyLiveKey(slot.Of(keyOfRecord(ref)))
		}
	}
}

// anyLiveKey searches a slotted database, all round from a slot.
func (tx *Tx) anyLiveKey(from slot.ID) (name []byte, found bool) {
	const batchKeys = 64
	for _, slots := range []slot.Range{{First: from, Last: slot.Count - 1}, {Last: from}} {
		for cursor, more := uint64(0), true; more && !found; more = cursor != 0 {
			cursor = tx.ScanSlots(slots, cursor, batchKeys, func(live []byte, _ Kind) { name, found = bytes.Clone(live), true })
		}
	}
	return name, found
}

// randomTable picks a visible table in proportion to its keys, or nil if all are empty.
func (tx *Tx) randomTable(db *database) *table {
	tx.LockAll()
	var hidden [Partitions]uint64
	var keys [Partitions]int
	total := 0
	for p := range db.shelves {
		hidden[p] = notListed(tx.ks, uint8(p))
		keys[p] = db.shelves[p].without(hidden[p]).keys
		total += keys[p]
	}
	if total == 0 {
		return nil
	}
	p, rank := 0, tx.random.IntN(total)
	for ; rank >= keys[p]; p++ {
		rank -= keys[p]
	}
	for t := range db.shelves[p].among(^hidden[p]) {
		if rank -= t.records.Len(); rank < 0 {
			return t
		}
	}
	panic("store: a shelf counts more keys than its tables hold")
}

// Flush empties a database. A large one is freed in the background. Entries
// that are open in it become invalid.
func (tx *Tx) Flush(id int) {
	tx.changeAll()
	tx.replace(id, nil)
}

// replace gives a database other contents, or with nil none.
func (tx *Tx) replace(id int, contents *database) {
	db := tx.ks.databases[id].Load()
	tx.reportExisting(id, db, contents)
	tx.ks.databases[id].Store(contents)
	if db != nil {
		tx.dispose(db, db.dismantle())
	}
}

// dispose frees tables that have left a database: at once if they are small and no snapshot needs them.
func (tx *Tx) dispose(db *database, r *remains) {
	if len(r.tables) == 0 || tx.ks.snapshot.adopt(tx, db, r) {
		return
	}
	steps := 0
	if r.keys <= inlineFlushKeys {
		steps = Partitions + inlineBoxSteps*8
	}
	tx.ks.reaper.discard(r, steps)
}

// Swap exchanges the contents of two databases.
func (tx *Tx) Swap(a, b int) {
	tx.changeAll()
	if a == b {
		return
	}
	first, second := tx.ks.database(a), tx.ks.database(b)
	tx.reportExisting(a, first, second)
	tx.reportExisting(b, first, second)
	tx.ks.databases[a].Store(second)
	tx.ks.databases[b].Store(first)
}

func (tx *Tx) changeAll() {
	tx.LockAll()
	tx.ChangedEverything()
}

// reportExisting reports a change to each observed key of database id that is
// alive in one of the given sets of contents, which may be nil.
func (tx *Tx) reportExisting(id int, contents ...*database) {
	if contents = slices.DeleteFunc(contents, func(db *database) bool { return db == nil }); len(contents) == 0 {
		return
	}
	for _, key := range tx.hooks.ObservedKeys(id) {
		for _, db := range contents {
			rec := db.lookUp(&key)
			// A key that expired where it was watched has changed too.
			if rec != 0 && (!rec.expired(tx.expiryMs) || db == tx.ks.databases[id].Load()) {
				tx.report(id, &key, EventSilent)
				break
			}
		}
	}
}
