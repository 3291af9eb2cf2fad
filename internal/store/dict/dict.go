// Package dict is what hashes and sets share: a key's value seen as distinct
// names, each followed in a hash by its value.
//
// A small collection is packed in the key's record, in the order of insertion.
// Names and values are in the format of package pack:
//
//	| header 1 | count 4, little-endian, if 63 or more | name | value | name | value | ...
//	header bits: | foreign 1 | outgrown 1 | count 6, capped at 63 |
//
// The outgrown bit says that Redis would have left its compact encoding. The
// foreign bit says that a type has put a layout of its own after the header;
// this package never sets it, and must not be asked to read such a value.
//
// A large collection is a box: an index of blocks, each of which holds one
// element and nothing else. Like Redis, it never goes back to being packed.
//
//	| name | value |
//
// A missing key is an empty collection. The first element creates the key,
// removing the last deletes it, and every change is reported to the Entry. Slices
// that are returned are valid until the next change.
package dict

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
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

// box returns the box of a value that is known to have one.
func (d Dict) box() *box { return d.e.Box().(*box) }

// Len returns the number of elements.
func (d Dict) Len() int {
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
	if data := d.e.Bytes(); data != nil && data[0]&outgrownBit == 0 {
		return "listpack"
	}
	return "hashtable"
}

// Get returns the value that goes with a name.
func (d Dict) Get(name []byte) (value []byte, found bool) {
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
	return b.valueAfter(ref, name), true
}

// Place is where a name is or would go, so that reading and then changing an
// element takes one lookup. Any change to the collection ends its use.
type Place struct {
	// Value is the element's value, if it was Found.
	Value []byte
	Found bool

	d    Dict
	name []byte
	// In a box:
	box  *box
	hash uint64
	ref  arena.Ref
	// In a packed value:
	start, end int
}

// Find looks a name up.
func (d Dict) Find(name []byte) (p Place) {
	p.d, p.name = d, name
	if data := d.e.Bytes(); data != nil {
		p.Value, p.start, p.end = d.search(data, name)
		p.Found = p.end != 0
	} else if d.e.Exists() {
		p.box, p.hash = d.box(), index.Hash(name)
		if p.ref = p.box.table.Find(p.hash, name); p.ref != 0 {
			p.Value, p.Found = p.box.valueAfter(p.ref, name), true
		}
	}
	return p
}

// Set adds the element or replaces its value. As in Redis, writing an equal
// value counts as a change. Neither name nor value may be borrowed from the key.
func (p *Place) Set(value []byte) {
	d := p.d
	switch {
	case p.box == nil && p.Found:
		d.replacePacked(p, value)
	case p.box == nil:
		d.appendPacked(p.name, value)
	case p.Found:
		d.e.Changed()
		p.box.replace(p, value)
	default:
		d.e.Changed()
		p.box.insert(p.hash, p.name, value)
	}
}

// Remove removes the element, and reports whether there was one. Its name may
// be borrowed from the key.
func (p *Place) Remove() bool {
	d := p.d
	switch {
	case !p.Found:
		return false
	case p.box == nil:
		d.removePacked(p)
	default:
		d.e.Changed()
		if p.box.remove(p); p.box.table.Len() == 0 {
			d.e.Delete()
		}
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
