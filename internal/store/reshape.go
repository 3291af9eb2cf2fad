package store

import "github.com/quoitdb/quoit/internal/store/arena"

// This file keeps an Entry's record, its place in the index and the table's
// counts in step. Nothing here reports a change.

func (e *Entry) kindFlags() flags {
	if e.rec != 0 {
		return e.rec.flags() & kindMask
	}
	if e.kind == Any {
		panic("store: creating a key of no kind")
	}
	return flags(e.kind)
}

// overwrite discards the value and returns undefined room for a new one.
func (e *Entry) overwrite(f flags, valueBytes int, deadlineMs int64) []byte {
	name := e.key.Name
	size := recordHeaderBytes(len(name), valueBytes, deadlineMs != 0) + len(name) + valueBytes
	rec, oldDeadlineMs, access := e.rec, int64(0), e.tx.access
	if e.tx.usage.countsUses() {
		access = e.earnedAccess()
	}
	if rec != 0 {
		oldDeadlineMs = rec.deadlineMs()
		e.discardValue()
		rec = e.rec
	}
	if rec == 0 || !sameBlock(rec.size(), size) {
		rec = record(e.table.heap.Alloc(size))
	}
	headerBytes := rec.writeHeader(f, access, len(name), valueBytes, deadlineMs)
	body := arena.Ref(rec).Bytes(size)[headerBytes:]
	copy(body, name)
	if rec != e.rec {
		e.link(rec)
	}
	if oldDeadlineMs != deadlineMs {
		e.trackDeadline(oldDeadlineMs, deadlineMs)
	}
	return body[len(name):]
}

func sameBlock(oldSize, size int) bool {
	return oldSize == size || arena.Fit(oldSize) == arena.Fit(size)
}

// reshape splices the value and writes a deadline, in place if the block allows.
func (e *Entry) reshape(deadlineMs int64, offset, remove, insert int) []byte {
	old := e.rec
	oldHeaderBytes, keyBytes, oldValueBytes := old.layout()
	valueBytes := oldValueBytes - remove + insert
	headerBytes := recordHeaderBytes(keyBytes, valueBytes, deadlineMs != 0)
	oldSize, size := oldHeaderBytes+keyBytes+oldValueBytes, headerBytes+keyBytes+valueBytes
	rec := old
	if headerBytes != oldHeaderBytes || !sameBlock(oldSize, size) {
		rec = record(e.table.heap.Alloc(size))
	}
	from, to := arena.Ref(old).Bytes(oldSize)[oldHeaderBytes:], arena.Ref(rec).Bytes(size)[headerBytes:]
	cut := keyBytes + offset
	copy(to[cut+insert:], from[cut+remove:])
	rec.writeHeader(old.flags(), old.access(), keyBytes, valueBytes, deadlineMs)
	if rec != old {
		copy(to, from[:cut])
		e.link(rec)
	}
	return to[keyBytes:]
}

// link makes rec the key's record, and frees the old one.
func (e *Entry) link(rec record) {
	old := arena.Ref(e.rec)
	e.rec = rec
	switch {
	case e.table == &e.tx.scratch:
	case old == 0:
		e.table.records.Insert(e.key.Hash, arena.Ref(rec))
		e.table.countArrivals(1)
	default:
		e.table.records.Replace(e.key.Hash, old, arena.Ref(rec))
	}
	if old != 0 {
		e.table.heap.Free(old)
	}
}

func (e *Entry) trackDeadline(oldMs, deadlineMs int64) {
	e.table.countDeadline(oldMs, -1)
	e.table.countDeadline(deadlineMs, 1)
	if e.tx.Local && deadlineMs != 0 && deadlineMs != oldMs && e.table != &e.tx.scratch {
		e.tx.ks.local.note(localKey{e.db, string(e.key.Name)}, deadlineMs)
	}
	if deadlineMs != 0 && (oldMs == 0 || deadlineMs < oldMs) && e.table != &e.tx.scratch {
		e.table.schedule(e.key.Hash, e.rec, deadlineMs)
	}
}

// discardValue lets go of what the value has outside the record, and of what a
// snapshot is saving from inside it.
func (e *Entry) discardValue() {
	if e.rec.flags()&(boxedFlag|timedFieldsFlag|capturedFlag) != 0 {
		e.discardUnusual()
	}
}

func (e *Entry) discardUnusual() {
	e.UntimeFields()
	switch e.rec.flags() & (boxedFlag | capturedFlag) {
	case boxedFlag:
		e.tx.ks.reaper.discard(e.table.takeBox(e.rec), inlineBoxSteps)
	case boxedFlag | capturedFlag:
		v := e.detach()
		v.box = e.table.takeBox(e.rec)
		e.tx.ks.retain(v, v.box.SizeBytes())
	case capturedFlag:
		e.surrenderString(0)
	}
}

// remove frees the record and its box.
func (e *Entry) remove() {
	e.discardValue()
	e.unlink()
}

// unlink frees the record alone.
func (e *Entry) unlink() {
	e.kind = e.rec.kind()
	e.table.countDeadline(e.rec.deadlineMs(), -1)
	if e.table != &e.tx.scratch {
		e.table.records.Remove(e.key.Hash, arena.Ref(e.rec))
		e.table.countDeparture()
	}
	e.table.heap.Free(arena.Ref(e.rec))
	e.rec = 0
}

// lapse makes a key that has just been opened, and whose deadline has passed, missing.
func (e *Entry) lapse() {
	if e.KeepsExpired() {
		e.rec, e.state = 0, spared
	} else {
		e.expire()
	}
}

// unspare removes a spared key from a hidden slot that is written to after all.
func (e *Entry) unspare() {
	if e.tx.KeepExpired {
		return
	}
	e.rec = record(e.table.records.Find(e.key.Hash, e.key.Name))
	if e.rec != 0 && e.rec.expired(e.tx.expiryMs) {
		e.expire()
	}
}

// expire removes a key whose deadline has passed.
func (e *Entry) expire() {
	e.tx.Expired++
	e.drop(EventExpired)
}

// drop removes a key that no command asked to. That is journalled as a command of
// its own, whatever command is running.
func (e *Entry) drop(event Event) {
	tx := e.tx
	if tx.ks.snapshot != nil {
		e.preserve()
	}
	if tx.Journaling() {
		tx.effects.Add(e.db, []byte("DEL"), e.key.Name)
	}
	tx.report(e.db, e.key, event)
	e.remove()
}
