package dict

import (
	"slices"

	"github.com/quoitdb/quoit/internal/store/index"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// Filler gives a missing key all its elements, in the form that adding them one by
// one would, but without moving them for each. It can be used again after Finish.
type Filler struct {
	d        Dict
	expected int
	repeated bool

	// packed is the value so far, with a header of one byte and no count in it.
	packed []byte
	count  int
	seen   index.Sieve

	box    *box
	blocks index.Filler
}

// Start begins on a key. expected is how many elements will come, or 0 if that is unknown.
func (f *Filler) Start(d Dict, expected int) {
	f.d, f.expected, f.repeated = d, expected, false
	f.packed, f.count, f.box = append(f.packed[:0], 0), 0, nil
	clear(f.seen[:])
}

// Add copies an element, which has no deadline.
func (f *Filler) Add(name, value []byte) {
	if f.box == nil {
		size := len(f.packed) + pack.Size(len(name))
		if f.d.paired {
			size += pack.Size(len(value))
		}
		if flag, ok := f.d.admit(f.packed, max(len(name), len(value)), max(f.count+1, f.expected), size); ok {
			f.pack(name, value, size)
			f.packed[0] |= flag
			return
		}
		f.Unpack()
	}
	f.blocks.Add(index.Arrival{Hash: index.Hash(name), Ref: f.box.newBlock(Element{Name: name, Value: value})})
}

func (f *Filler) pack(name, value []byte, size int) {
	if !f.seen.Add(name) {
		_, _, end := f.d.search(f.packed, name)
		f.repeated = f.repeated || end != 0
	}
	at := len(f.packed)
	f.packed = slices.Grow(f.packed, size-at)[:size]
	if at = pack.Put(f.packed, at, name); f.d.paired {
		pack.Put(f.packed, at, value)
	}
	f.count++
}

// Unpack makes a box of a value that is still packed.
func (f *Filler) Unpack() {
	f.box = newBox(f.d.e.Heap(), f.d.paired)
	f.blocks.Start(&f.box.table, f.expected)
	for at := 1; at < len(f.packed); {
		var element Element
		element, at = f.d.next(f.packed, at)
		f.Add(element.Name, element.Value)
	}
}

// Finish stores the value, and reports whether the names were distinct. If not, the
// value is only good for deleting.
func (f *Filler) Finish() (distinct bool) {
	if f.box != nil {
		distinct = f.blocks.Finish()
		f.d.e.SetBox(f.box)
		return distinct
	}
	if f.count > 0 {
		at := headerBytes(f.count)
		data := f.d.e.SetBytes(at + len(f.packed) - 1)
		data[0] = f.packed[0] | byte(min(f.count, countMask))
		f.d.recount(data, f.count)
		copy(data[at:], f.packed[1:])
	}
	return !f.repeated
}
