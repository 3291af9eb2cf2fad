// Package dict is what hashes and sets share: a key's value seen as distinct
// names, each followed in a hash by its value.
//
// A small collection is packed in the key's record, in the order of insertion.
// Names and values are in the format of package pack:
//
//	| header 1 | count 4, little-endian, if 63 or more | name | value | name | value | ...
//	header bits: | foreign 1 | outgrown 1 | count 6, capped at 63 |
//
// The outgrown bit says that Redis would have left its compact encoding. In a
// set, the foreign bit says that the type has put a layout of its own after the
// header, which this package must not be asked to read. In a hash it says that a
// field has at some time had a deadline.
//
// A large collection is a box: an index of blocks, each of which holds one
// element and nothing else. Like Redis, it never goes back to being packed.
//
//	| name | value |
//
// In either form, a hash's field that has a deadline has a stamp between its name
// and its value. As in Redis, such fields come first in a packed hash, soonest
// first. A box schedules them in its index. An expired field is never seen, but
// by Stored. Looking it up removes it, which is a change even in a key that was
// opened for reading; counting and walking change nothing.
//
// A missing key is an empty collection. The first element creates the key,
// removing the last deletes it, and every change is reported to the Entry. Slices
// that are returned are valid until the next change.
package dict

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// Dict is a view of an open key. It holds no state of its own.
type Dict struct {
	e      *store.Entry
	paired bool // each name has a value
}

// OfPairs views a hash.
func OfPairs(e *store.Entry) Dict { return Dict{e, true} }

// OfNames views a set. Its values are all nil.
func OfNames(e *store.Entry) Dict { return Dict{e, false} }

// Element is a name with what goes with it.
type Element struct {
	Name, Value []byte
	// DeadlineMs is when a hash's field expires, in Unix milliseconds, or 0 for never.
	DeadlineMs int64
}

func dueBefore(deadlineMs, timeMs int64) bool { return deadlineMs != 0 && deadlineMs < timeMs }

func (el Element) dueBefore(timeMs int64) bool { return dueBefore(el.DeadlineMs, timeMs) }

func (el Element) sizeBytes(paired bool) int {
	if paired {
		return pack.Size(len(el.Name)) + stampSize(el.DeadlineMs) + pack.Size(len(el.Value))
	}
	return pack.Size(len(el.Name))
}

func (el Element) put(dst []byte, paired bool) {
	if at := pack.Put(dst, 0, el.Name); paired {
		pack.Put(dst, putStamp(dst, at, el.DeadlineMs), el.Value)
	}
}

// box returns the box of a value that is known to have one.
func (d Dict) box() *box { return d.e.Box().(*box) }

// Len returns the number of elements.
func (d Dict) Len() int {
	if d.e.HasTimedFields() {
		return d.StoredLen() - d.countExpired()
	}
	return d.StoredLen()
}

// StoredLen returns the number of elements that Stored yields.
func (d Dict) StoredLen() int {
	if data := d.e.Bytes(); data != nil {
		return packedLen(data)
	}
	if !d.e.Exists() {
		return 0
	}
	return d.box().table.Len()
}

// Encoding returns the name that Redis would give the form of an existing value.
func (d Dict) Encoding() string {
	switch data := d.e.Bytes(); {
	case data == nil || data[0]&outgrownBit != 0:
		return "hashtable"
	case data[0]&timedBit != 0:
		return "listpackex"
	}
	return "listpack"
}

// Get returns the value that goes with a name.
func (d Dict) Get(name []byte) (value []byte, found bool) {
	if d.e.HasTimedFields() {
		p := d.findTimed(name)
		return p.Value, p.Found
	}
	if data := d.e.Bytes(); data != nil {
		value, _, end := d.search(data, name)
		return value, end != 0
	}
	if !d.e.Exists() {
		return nil, false
	}
	b := d.box()
	ref := b.table.Find(index.Hash(name), name)
	if ref == 0 {
		return nil, false
	}
	value, _ = b.after(ref, name)
	return value, true
}

// Place is where a name is or would go, so that reading and then changing an
// element takes one lookup. Any change to the collection ends its use.
type Place struct {
	// Value is the element's value, if it was Found.
	Value []byte
	Found bool
	// DeadlineMs is the field's deadline, or 0.
	DeadlineMs int64

	d    Dict
	name []byte
	// In a box:
	box  *box
	hash uint64
	ref  arena.Ref
	// In a packed value:
	start, end int
}

func (p *Place) element() Element { return Element{p.name, p.Value, p.DeadlineMs} }

// Find looks a name up.
func (d Dict) Find(name []byte) (p Place) {
	if d.e.HasTimedFields() {
		return d.findTimed(name)
	}
	p.d, p.name = d, name
	if data := d.e.Bytes(); data != nil {
		p.Value, p.start, p.end = d.search(data, name)
		p.Found = p.end != 0
	} else if d.e.Exists() {
		p.box, p.hash = d.box(), index.Hash(name)
		if p.ref = p.box.table.Find(p.hash, name); p.ref != 0 {
			p.Value, _ = p.box.after(p.ref, name)
			p.Found = true
		}
	}
	return p
}

// Set adds the element or replaces its value, keeping any deadline. As in Redis,
// writing an equal value counts as a change. Neither name nor value may be
// borrowed from the key.
func (p *Place) Set(value []byte) {
	p.report()
	switch d := p.d; {
	case p.box == nil && p.Found:
		d.replacePacked(p, value)
	case p.box == nil:
		d.appendPacked(p.name, value)
	case p.Found:
		p.box.replace(p, value)
	default:
		p.box.insert(p.hash, Element{Name: p.name, Value: value})
	}
}

// report tells the Entry of a change to the element.
func (p *Place) report() {
	if p.d.e.Changed(); p.d.paired {
		p.d.e.ReportField(p.name)
	}
}

// Remove removes the element, and reports whether there was one. Its name may
// be borrowed from the key.
func (p *Place) Remove() bool {
	if !p.Found {
		return false
	}
	p.report()
	if p.box == nil {
		p.d.removePacked(p)
	} else if p.box.remove(p.hash, p.ref, p.element()); p.box.table.Len() == 0 {
		p.d.e.Delete()
	}
	if p.DeadlineMs != 0 {
		p.d.noteFewerDeadlines()
	}
	return true
}

// Reset replaces the value with an empty one, in a box or packed, which the
// caller must go on to fill. It is how a type leaves a foreign layout.
func (d Dict) Reset(boxed bool) {
	if boxed {
		d.e.SetBox(newBox(d.e.Heap(), d.paired))
	} else {
		d.e.SetBytes(1)[0] = 0
	}
}
