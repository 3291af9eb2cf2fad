package dict

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// mayHaveExpired is false if no field has expired.
func (d Dict) mayHaveExpired() bool {
	return d.e.HasTimedFields() && d.earliestMs() < d.e.Tx().ExpiryMs()
}

// countExpired returns the number of fields that are stored but hidden.
func (d Dict) countExpired() (count int) {
	if !d.mayHaveExpired() {
		return 0
	}
	tx := d.e.Tx()
	if data := d.e.Bytes(); data != nil {
		names, _ := d.expiredPacked(data)
		return len(names)
	}
	b := d.box()
	visit := func(ref arena.Ref) int64 {
		tx.Step()
		field := b.element(ref)
		if field.dueBefore(tx.ExpiryMs()) {
			count++
		}
		return field.DeadlineMs
	}
	for cursor := b.table.Sweep(0, tx.ExpiryMs(), visit); cursor != 0; {
		cursor = b.table.Sweep(cursor, tx.ExpiryMs(), visit)
	}
	return count
}

// DropExpired removes every expired field, unless the transaction keeps them.
func (d Dict) DropExpired() {
	for !d.e.KeepsExpired() && d.mayHaveExpired() {
		d.dropSome()
	}
}

// DropExpiredAmong removes those of the named fields that have expired, taking
// every stride-th name. A command that changes many fields calls it first, so
// that no expiry comes between its own changes.
func (d Dict) DropExpiredAmong(names [][]byte, stride int) {
	for i := 0; i < len(names) && d.mayHaveExpired(); i += stride {
		d.Find(names[i])
		d.e.Tx().Step()
	}
}

// findTimed is Find in a hash with deadlines.
func (d Dict) findTimed(name []byte) Place {
	p, tx := d.findStored(name), d.e.Tx()
	switch {
	case !p.element().dueBefore(tx.ExpiryMs()):
		return p
	case d.e.KeepsExpired():
		return Place{}
	case p.box == nil:
		d.dropSome()
	default:
		d.dropBlocks(p.box, []arena.Ref{p.ref})
	}
	return d.Find(name)
}

// findStored looks in a hash with deadlines for a field, expired or not.
func (d Dict) findStored(name []byte) Place {
	p := Place{d: d, name: name}
	data := d.e.Bytes()
	if data == nil {
		p.box, p.hash = d.box(), index.Hash(name)
		if p.ref = p.box.table.Find(p.hash, name); p.ref != 0 {
			field := p.box.element(p.ref)
			p.Value, p.DeadlineMs, p.Found = field.Value, field.DeadlineMs, true
		}
		return p
	}
	for p.start = firstAt(data); p.start < len(data); p.start = p.end {
		var field Element
		if field, p.end = d.next(data, p.start); string(field.Name) == string(name) {
			p.Value, p.DeadlineMs, p.Found = field.Value, field.DeadlineMs, true
			break
		}
	}
	return p
}

// sweep is the store.FieldSweep of hashes.
func sweep(e *store.Entry) (checked int, earliestMs int64) {
	d := OfPairs(e)
	if d.mayHaveExpired() {
		checked = d.dropSome()
	}
	if e.HasTimedFields() {
		earliestMs = d.earliestMs()
	}
	return checked, earliestMs
}

// dropSome removes the expired fields of a packed hash, which must have one, or
// of one segment of a box. It returns how many fields it looked at.
func (d Dict) dropSome() (checked int) {
	if data := d.e.Bytes(); data != nil {
		names, end := d.expiredPacked(data)
		start, left := firstAt(data), packedLen(data)-len(names)
		d.e.ExpireFields(names, left == 0, func() {
			d.recount(d.e.Splice(start, end-start, 0), left)
			d.noteFewerDeadlines()
		})
		return len(names)
	}
	b, tx := d.box(), d.e.Tx()
	var expired []arena.Ref
	b.sweepCursor = b.table.Sweep(b.sweepCursor, tx.ExpiryMs(), func(ref arena.Ref) int64 {
		checked++
		tx.Step()
		field := b.element(ref)
		if field.dueBefore(tx.ExpiryMs()) {
			expired = append(expired, ref)
			return 0
		}
		return field.DeadlineMs
	})
	if len(expired) > 0 {
		d.dropBlocks(b, expired)
	}
	return checked
}

// expiredPacked returns the names of a packed hash's expired fields, which come
// first, and the offset after them.
func (d Dict) expiredPacked(data []byte) (names [][]byte, end int) {
	for end = firstAt(data); end < len(data); {
		field, next := d.next(data, end)
		if !field.dueBefore(d.e.Tx().ExpiryMs()) {
			break
		}
		names, end = append(names, field.Name), next
	}
	return names, end
}

func (d Dict) dropBlocks(b *box, expired []arena.Ref) {
	names := make([][]byte, len(expired))
	for i, ref := range expired {
		names[i] = nameAt(ref)
	}
	d.e.ExpireFields(names, len(names) == b.table.Len(), func() {
		for i, ref := range expired {
			b.remove(index.Hash(names[i]), ref, b.element(ref))
		}
		d.noteFewerDeadlines()
	})
}
