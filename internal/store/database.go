package store

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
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

// Stats describes a database. So that it can be reported while the log has failed,
// its reply does not wait for the commit gate unless the caller says DependOnAll.
func (tx *Tx) Stats(id int) DatabaseStats {
	tx.LockAll()
	if db := tx.ks.databases[id].Load(); db != nil {
		return db.stats(tx.nowMs)
	}
	return DatabaseStats{}
}

func (db *database) stats(nowMs int64) (stats DatabaseStats) {
	sum := 0.0
	for i := range db.tables {
		t := &db.tables[i]
		stats.Keys += t.records.Len()
		stats.Timed += t.timedCount
		stats.WithTimedFields += t.timedFieldsCount
		sum += float64(t.deadlineSum)
	}
	if stats.Timed > 0 {
		stats.MeanTTLMs = max(int64(sum/float64(stats.Timed)*64)-nowMs, 0)
	}
	return stats
}

// Scan visits about count keys of the selected database from a cursor, leaving
// out those that have expired, and returns the next cursor. The first cursor is
// 0, and so is the one after the last; any other is safe. A key that exists for
// a whole scan is visited exactly once. visit must not open keys, and its name
// is valid only during the call.
func (tx *Tx) Scan(cursor uint64, count int, visit func(name []byte, kind Kind)) uint64 {
	db := tx.ks.database(tx.db)
	var expired [][]byte
	// The cursor is a partition above a position in that partition's index.
	p, position := int(min(cursor>>32, Partitions)), uint32(cursor)
	for p < Partitions {
		tx.reach(uint8(p))
		records := &db.tables[p].records
		// Skipping empty tables first lets a small database finish in one call.
		if count <= 0 && records.Len() > 0 {
			break
		}
		position = records.Scan(position, max(count, 1), func(ref arena.Ref) {
			count--
			tx.Step()
			if record(ref).expired(tx.expiryMs) {
				expired = append(expired, bytes.Clone(keyOfRecord(ref)))
			} else {
				visit(keyOfRecord(ref), record(ref).kind())
			}
		})
		if position == 0 {
			p++
		}
	}
	tx.DependOnAll()
	for _, name := range expired {
		tx.Release(tx.Peek(name))
	}
	if p == Partitions {
		return 0
	}
	return uint64(p)<<32 | uint64(position)
}

// EachKey opens every key of the selected database in turn.
func (tx *Tx) EachKey(visit func(*Entry)) {
	const batchKeys = 256
	var names [][]byte
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		names = names[:0]
		cursor = tx.Scan(cursor, batchKeys, func(name []byte, _ Kind) { names = append(names, bytes.Clone(name)) })
		for _, name := range names {
			e := tx.Peek(name)
			visit(e)
			tx.Release(e)
		}
	}
}

// RandomKey returns a key of the selected database, valid until the next change.
func (tx *Tx) RandomKey() (name []byte, found bool) {
	db := tx.ks.database(tx.db)
	for tries := 0; ; {
		records := tx.randomTable(db)
		tx.DependOnAll()
		if records == nil {
			return nil, false
		}
		ref := records.Random(tx.random)
		// Where expired keys stay, all might have, so one is returned in the end.
		if tries++; !record(ref).expired(tx.expiryMs) || tx.KeepExpired && tries > 100 {
			return keyOfRecord(ref), true
		}
		tx.Release(tx.Peek(bytes.Clone(keyOfRecord(ref))))
	}
}

// randomTable picks a table in proportion to its keys, or nil if all are empty.
func (tx *Tx) randomTable(db *database) *index.Table {
	tx.LockAll()
	total := db.len()
	if total == 0 {
		return nil
	}
	for p, rank := 0, tx.random.IntN(total); ; p++ {
		if rank -= db.tables[p].records.Len(); rank < 0 {
			return &db.tables[p].records
		}
	}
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
	if db == nil || tx.ks.snapshot.adopt(tx, db) {
		return
	}
	steps := 0
	if db.len() <= inlineFlushKeys {
		steps = Partitions + inlineBoxSteps*8
	}
	tx.ks.reaper.discard(db, steps)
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
			rec := record(db.tables[PartitionOf(key.Slot)].records.Find(key.Hash, key.Name))
			// A key that expired where it was watched has changed too.
			if rec != 0 && (!rec.expired(tx.expiryMs) || db == tx.ks.databases[id].Load()) {
				tx.report(id, &key, EventSilent)
				break
			}
		}
	}
}
