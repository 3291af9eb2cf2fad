package store

import (
	"errors"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// ErrWrongType is the reply to opening a key that holds another kind of value.
var ErrWrongType = errors.New("WRONGTYPE Operation against a key holding the wrong kind of value")

// Read opens a key for reading, and counts a hit or a miss. A missing key is no
// error: its Entry does not exist and is empty.
func (tx *Tx) Read(name []byte, kind Kind) (*Entry, error) {
	e := tx.Peek(name)
	if e.kind = kind; e.rec == 0 {
		tx.Misses++
		tx.tell(e.db, e.key, EventKeyMiss)
		return e, nil
	}
	tx.Hits++
	return e, e.use(kind)
}

// Write opens a key for changing. Each change is reported as the given event. A
// missing key is created, with the given kind, by the first change; opening
// alone changes nothing. The name must not be borrowed from the store.
func (tx *Tx) Write(name []byte, kind Kind, event Event) (*Entry, error) {
	e := tx.Peek(name)
	e.kind = kind
	if e.rec != 0 {
		if err := e.use(kind); err != nil {
			return e, err
		}
	}
	e.Writable(event)
	return e, nil
}

// Overwrite is Write for a key whose kind does not matter.
func (tx *Tx) Overwrite(name []byte, event Event) *Entry {
	e, _ := tx.Write(name, Any, event) // no key has the wrong kind for Any
	return e
}

// Peek opens a key for reading, without counting that as use. Like every way of
// opening a key, it first deletes one that has expired.
func (tx *Tx) Peek(name []byte) *Entry {
	e := tx.newEntry()
	if e.key = tx.declaredKey(name); e.key == nil {
		e.key = &e.ownKey
		e.key.Locate(name)
	}
	tx.reach(PartitionOf(e.key.Slot))
	db := tx.ks.database(tx.db)
	if e.table = db.find(e.key.Slot); e.table == nil {
		e.table = db.createTable(e.key.Slot)
	}
	e.rec = record(e.table.records.Find(e.key.Hash, name))
	if tx.Journaling() {
		tx.dependOn(e.key.Hash)
	}
	if e.rec != 0 && e.rec.expired(tx.expiryMs) {
		e.lapse()
	}
	return e
}

// LookupString reads a string without keeping an Entry. The value is valid
// until the key changes or the command ends.
func (tx *Tx) LookupString(name []byte) (value []byte, found bool, err error) {
	e, err := tx.Read(name, String)
	tx.entriesUsed--
	if e.rec == 0 || err != nil {
		return nil, false, err
	}
	return e.rec.value(), true, nil
}

// Scratch returns a writable Entry that belongs to no key, for building a result
// that MoveTo then stores, or that is dropped when the command ends.
func (tx *Tx) Scratch(kind Kind) *Entry {
	e := tx.newEntry()
	e.key, e.ownKey, e.table, e.rec = &e.ownKey, Key{}, &tx.scratch, 0
	e.kind, e.state = kind, reported
	tx.hasScratch = true
	return e
}

// Release closes an Entry early, if it is the last one opened and not scratch. A
// command that opens keys without number, one at a time, releases each.
func (tx *Tx) Release(e *Entry) {
	if tx.entries[tx.entriesUsed-1] == e && e.table != &tx.scratch {
		tx.entriesUsed--
	}
	tx.Step()
}

func (tx *Tx) newEntry() *Entry {
	if tx.entriesUsed == len(tx.entries) {
		tx.entries = append(tx.entries, &Entry{tx: tx})
	}
	e := tx.entries[tx.entriesUsed]
	tx.entriesUsed++
	e.db, e.state = tx.db, readOnly
	return e
}

// declaredKey returns the next declared key if it is this very argument, which
// then need not be hashed again.
func (tx *Tx) declaredKey(name []byte) *Key {
	if tx.nextKey < len(tx.declared) && len(name) > 0 {
		if next := &tx.declared[tx.nextKey]; len(next.Name) == len(name) && &next.Name[0] == &name[0] {
			tx.nextKey++
			return next
		}
	}
	return nil
}

// entryAt opens a record that a walk has found. Its name borrows from the record.
func (tx *Tx) entryAt(db int, t *table, ref arena.Ref) *Entry {
	e := tx.newEntry()
	e.db, e.key, e.table, e.rec = db, &e.ownKey, t, record(ref)
	e.key.Locate(keyOfRecord(ref))
	return e
}
