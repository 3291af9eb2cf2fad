package store

import "github.com/quoitdb/quoit/internal/store/arena"

// A hash's fields may have deadlines of their own. Where those are kept is the
// business of the type's package. The store marks the record, schedules it as it
// would for the key's own deadline, and accounts for the fields that expire.

// EventFieldsExpired is raised when fields are removed for their deadlines.
const EventFieldsExpired Event = "hexpired"

// FieldSweep removes some of a value's expired fields, by way of ExpireFields, in
// some tens of microseconds. It returns how many fields it looked at, and a time
// at or before the deadlines of those that remain.
type FieldSweep func(e *Entry) (checked int, earliestMs int64)

// longAgoMs schedules a record for the next sweep, which learns its true time.
const longAgoMs = 1

// HasTimedFields reports whether any field of the value has a deadline.
func (e *Entry) HasTimedFields() bool { return e.rec != 0 && e.rec.flags()&timedFieldsFlag != 0 }

// TimeFields notes that a field has been given a deadline, after which a Sweeper
// is to call sweep. Replacing the whole value implies UntimeFields.
func (e *Entry) TimeFields(deadlineMs int64, sweep FieldSweep) {
	if !e.HasTimedFields() {
		*arena.As[flags](arena.Ref(e.rec)) |= timedFieldsFlag
		e.table.countTimedFields(1)
		e.table.shelf.sweepFields = sweep
	}
	if e.table != &e.tx.scratch {
		e.table.schedule(e.key.Hash, e.rec, deadlineMs)
	}
}

// UntimeFields notes that no field has a deadline any more.
func (e *Entry) UntimeFields() {
	if e.HasTimedFields() {
		*arena.As[flags](arena.Ref(e.rec)) &^= timedFieldsFlag
		e.table.countTimedFields(-1)
	}
}

// ExpireFields accounts for fields whose deadlines have passed, and calls remove
// to take them out of the value, or deletes the key if they are all that it has.
// That is journalled as a command of its own, and is no change by the running
// command, however the key was opened. A command must do it before its own
// changes to the key, which are journalled later, and never if it KeepsExpired.
func (e *Entry) ExpireFields(names [][]byte, all bool, remove func()) {
	tx := e.tx
	if tx.ks.snapshot != nil {
		e.preserve()
	}
	if tx.Journaling() {
		tx.effects.Add(e.db, append([][]byte{[]byte("HDEL"), e.key.Name}, names...)...)
	}
	tx.ExpiredFields += int64(len(names))
	if !e.justReported(EventFieldsExpired) {
		tx.report(e.db, e.key, EventFieldsExpired)
	}
	for _, name := range names {
		e.ReportField(name)
	}
	if all {
		tx.report(e.db, e.key, EventDel)
		e.remove()
		return
	}
	state := e.state
	e.state = reported
	remove()
	e.state = state
}

// justReported says whether the command's latest change is this event of this key.
func (e *Entry) justReported(event Event) bool {
	if len(e.tx.changes) == 0 {
		return false
	}
	last := &e.tx.changes[len(e.tx.changes)-1]
	return last.Event == event && last.DB == e.db && string(last.Key.Name) == string(e.key.Name)
}
