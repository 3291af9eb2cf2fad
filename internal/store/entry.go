package store

import "github.com/quoitdb/quoit/internal/store/arena"

// Entry is an open key, which may not exist. It is valid until the command ends,
// or until the same key is changed through another Entry.
//
// A value is either bytes inside the key's record or a Box. What the bytes of a
// collection mean is the business of its type's package. Slices of them are
// valid until the Entry next changes.
type Entry struct {
	tx     *Tx
	table  *table
	key    *Key
	ownKey Key    // what key points to, unless it was declared
	rec    record // 0 if the key does not exist
	event  Event
	db     int
	kind   Kind // what a change to a missing key creates
	state  entryState
}

type entryState uint8

const (
	// spared is readOnly, for a key that seems missing only because it has expired.
	spared entryState = iota
	readOnly
	writable
	reported // changed, and its event has been reported
)

// Tx returns the transaction that the key was opened in.
func (e *Entry) Tx() *Tx { return e.tx }

// Heap returns where a new Box for this key should allocate.
func (e *Entry) Heap() *arena.Heap { return e.table.heap }

// Name returns the key.
func (e *Entry) Name() []byte { return e.key.Name }

// Exists reports whether the key has a value.
func (e *Entry) Exists() bool { return e.rec != 0 }

// Kind returns the value's type, or Any if there is none.
func (e *Entry) Kind() Kind {
	if e.rec == 0 {
		return Any
	}
	return e.rec.kind()
}

// Bytes returns the value for reading. It is nil if the key is missing or boxed.
func (e *Entry) Bytes() []byte {
	if e.rec == 0 || e.rec.flags()&boxedFlag != 0 {
		return nil
	}
	return e.rec.value()
}

// Box returns the value's box, or nil if the key is missing or not boxed.
// Whoever changes a box must call Changed.
func (e *Entry) Box() Box {
	if e.rec == 0 || e.rec.flags()&boxedFlag == 0 {
		return nil
	}
	box := e.table.box(e.rec)
	e.tx.noteBox(e.key.Hash, box)
	return box
}

// DeadlineMs returns when the key expires, in Unix milliseconds, or 0 for never.
func (e *Entry) DeadlineMs() int64 {
	if e.rec == 0 {
		return 0
	}
	return e.rec.deadlineMs()
}

// SizeBytes returns the memory that an existing key and its value take.
func (e *Entry) SizeBytes() int {
	size := e.rec.blockBytes()
	if box := e.Box(); box != nil {
		size += box.SizeBytes()
	}
	return size
}

func (e *Entry) use(kind Kind) error {
	if !e.tx.NoTouch {
		e.touch()
	}
	if kind != e.rec.kind() && kind != Any {
		return ErrWrongType
	}
	return nil
}

// Writable allows changes to an Entry however it was opened, and reports the
// next one as the given event. Only Write says what kind of collection to create.
func (e *Entry) Writable(event Event) {
	if e.state == spared {
		e.unspare()
	}
	e.event, e.state = event, writable
	if e.tx.ks.snapshot != nil {
		e.preserve()
	}
}

// KeepsExpired reports whether what has expired in the value must seem missing, but stay.
func (e *Entry) KeepsExpired() bool {
	return e.tx.KeepExpired || e.state <= readOnly && e.tx.ks.hidden.has(e.key.Slot)
}

// Changed reports that the value has changed. The Entry's own methods call it.
func (e *Entry) Changed() {
	if e.state != reported {
		e.reportChange()
	}
}

func (e *Entry) reportChange() {
	if e.rec == 0 && e.table != &e.tx.scratch {
		e.tx.tell(e.db, e.key, EventNew)
	} else if e.tx.usage == LastChange && e.rec != 0 {
		e.rec.setStamp(e.tx.access)
		e.rec.setStanding(0)
	}
	e.Report(e.event)
	e.state = reported
}

// Report reports a change as some other event than the Entry's own.
func (e *Entry) Report(event Event) {
	if e.state <= readOnly {
		panic("store: change to a key that was opened for reading")
	}
	if e.table != &e.tx.scratch {
		e.tx.Changes++
		e.tx.report(e.db, e.key, event)
	}
}

// KeepDeadline makes SetString leave the deadline as it is.
const KeepDeadline = -1

// SetString replaces whatever the key holds with a copy of value, which must not
// be borrowed from it. deadlineMs is in the future, 0 for none, or KeepDeadline.
func (e *Entry) SetString(value []byte, deadlineMs int64) {
	e.reportReplacing(String)
	if deadlineMs > 0 {
		e.Report(EventExpire)
	} else if deadlineMs == KeepDeadline {
		deadlineMs = e.DeadlineMs()
	}
	copy(e.overwrite(flags(String), len(value), deadlineMs), value)
}

// SetBytes replaces the value, boxed or not, with size undefined bytes and
// returns them. The kind and the deadline stay.
func (e *Entry) SetBytes(size int) []byte {
	e.Changed()
	return e.overwrite(e.kindFlags(), size, e.DeadlineMs())
}

// SetBox replaces the value with a box. The kind and the deadline stay.
func (e *Entry) SetBox(box Box) {
	e.Changed()
	e.table.putBox(box, e.overwrite(e.kindFlags()|boxedFlag, handleBytes, e.DeadlineMs()))
}

// Splice replaces remove bytes at an offset of an unboxed value with insert
// undefined ones, and returns the whole value for the caller to fill in. It
// creates a missing key. Splice(0, 0, 0) returns the value for editing in place.
func (e *Entry) Splice(offset, remove, insert int) []byte {
	e.Changed()
	if e.rec == 0 {
		return e.overwrite(e.kindFlags(), insert, 0)
	}
	if e.isCaptured() {
		e.surrenderString(len(e.rec.value()))
	}
	if remove == insert {
		return e.rec.value()
	}
	return e.reshape(e.rec.deadlineMs(), offset, remove, insert)
}

// Patch returns a string, in which the caller may change only size bytes at an offset.
// It creates a missing key, and lengthens the string with undefined bytes to hold them.
// Unlike Splice, it never makes a snapshot copy the rest.
func (e *Entry) Patch(offset, size int) []byte {
	e.Changed()
	if e.rec == 0 {
		return e.overwrite(e.kindFlags(), offset+size, 0)
	}
	if e.isCaptured() {
		e.keepOriginals(offset, offset+size)
	}
	value := e.rec.value()
	if growth := offset + size - len(value); growth > 0 {
		return e.reshape(e.rec.deadlineMs(), len(value), 0, growth)
	}
	return value
}

// SetDeadline gives an existing key a deadline, or with 0 takes it away. The
// caller deletes a key whose new deadline has passed.
func (e *Entry) SetDeadline(deadlineMs int64) {
	if deadlineMs == 0 {
		e.Report(EventPersist)
	} else {
		e.Report(EventExpire)
	}
	old := e.rec.deadlineMs()
	e.reshape(deadlineMs, len(e.rec.value()), 0, 0)
	e.trackDeadline(old, deadlineMs)
}

// Delete removes the key if it exists, and reports EventDel. A collection's
// package calls Changed and then Delete when it removes the last element.
func (e *Entry) Delete() {
	if e.rec == 0 {
		return
	}
	// Going with its last element is part of that change.
	if e.state == reported && e.table != &e.tx.scratch {
		e.tx.report(e.db, e.key, EventDel)
	} else {
		e.Report(EventDel)
	}
	e.remove()
}

// Expire is Delete for a key that is given a deadline in the past.
func (e *Entry) Expire() {
	if e.rec != 0 {
		e.Report(EventExpired)
		e.remove()
	}
}

// MoveTo gives the value and deadline of an existing key to another, replacing
// what that held, and removes the first. Each reports its own event.
func (e *Entry) MoveTo(dst *Entry) {
	e.Changed()
	var box Box
	if e.rec.flags()&boxedFlag != 0 {
		box = e.table.takeBox(e.rec)
	}
	e.copyInto(dst, box)
	if box == nil {
		e.discardValue()
	} else if e.UntimeFields(); e.isCaptured() {
		e.followBox(dst)
	}
	e.unlink()
}

// CopyTo gives a copy of an existing key's value and deadline to another,
// replacing what that held.
func (e *Entry) CopyTo(dst *Entry) {
	box := e.Box()
	if box != nil {
		box = box.Clone(dst.Heap())
	}
	e.copyInto(dst, box)
}

func (e *Entry) copyInto(dst *Entry, box Box) {
	dst.reportReplacing(e.rec.kind())
	value := e.rec.value()
	room := dst.overwrite(e.rec.flags()&(kindMask|boxedFlag), len(value), e.rec.deadlineMs())
	if box != nil {
		dst.table.putBox(box, room)
	} else {
		copy(room, value)
	}
	if e.HasTimedFields() {
		dst.TimeFields(longAgoMs, e.table.shelf.sweepFields)
	}
}
