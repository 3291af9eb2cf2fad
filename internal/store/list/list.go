// Package list is the list type: byte strings in order, cheap to change at both
// ends and to reach by index.
//
// A small list, or one of a single element, is packed in its key's record:
//
//	| count 2, little-endian | run |
//
// A larger one is a box: a ring of chunks, each a run in a block of the arena.
// Chunks are numbered by their first element, so an index is found by binary
// search. A chunk of more than chunkBytes holds exactly one element.
//
// No list is empty: the first push creates the key, and removing the last
// element deletes it. Elements that are returned are valid until the list next
// changes, and those that are passed in must not be borrowed from the same list.
package list

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store"
)

// End is one of a list's two ends.
type End uint8

// The ends, which commands call left and right.
const (
	Front End = iota
	Back
)

func (end End) other() End { return end ^ 1 }

const (
	countBytes = 2
	// A run is boxed above packedBytes, and packed again only at repackBytes, so
	// that a list of steady size does not go back and forth.
	packedBytes = 2048
	repackBytes = packedBytes / 2
)

// List is the list at an open key. A missing key is an empty list.
type List struct{ e *store.Entry }

// Of returns the list in an Entry that was opened as store.List.
func Of(e *store.Entry) List { return List{e} }

// box returns nil unless the list is boxed.
func (l List) box() *box {
	b, _ := l.e.Box().(*box)
	return b
}

func unpack(value []byte) (r run, count int) {
	return value[countBytes:], int(binary.LittleEndian.Uint16(value))
}

// repack sets a packed value's count and returns its run.
func repack(value []byte, count int) run {
	binary.LittleEndian.PutUint16(value, uint16(count))
	return value[countBytes:]
}

// Len returns the number of elements.
func (l List) Len() int {
	if value := l.e.Bytes(); value != nil {
		_, count := unpack(value)
		return count
	}
	if b := l.box(); b != nil {
		return b.len()
	}
	return 0
}

// Encoding returns the name that OBJECT ENCODING gives to a list of this size.
func (l List) Encoding() string {
	const listpackHeaderBytes, defaultLimitBytes = 7, 8192
	count, size := l.Len(), len(l.e.Bytes())-countBytes-1
	if b := l.box(); b != nil {
		size = b.footprintBytes
	}
	size += listpackHeaderBytes + count // a listpack spends a byte more on each
	setting := l.e.Tx().Limits().ListSize
	fits := count <= max(setting, 1) && size <= defaultLimitBytes
	if setting < 0 {
		fits = size <= 2048<<min(-setting, 5)
	}
	if fits {
		return "listpack"
	}
	return "quicklist"
}

// PushBack is Push at the back.
func (l List) PushBack(element []byte) { l.Push(Back, element) }

// Push adds an element at an end, and returns the new length.
func (l List) Push(end End, element []byte) int {
	if !l.e.Exists() {
		repack(l.e.SetBytes(countBytes+1+footprint(element)), 1).put(gap{}, element)
		return 1
	}
	if value := l.e.Bytes(); value != nil {
		r, count := unpack(value)
		g := gap{right: r[0]}
		if end == Back {
			g = gap{at: len(r) - 1, left: r[len(r)-1]}
		}
		if l.putPacked(r, g, element, count+1) {
			return count + 1
		}
	}
	b := l.editBox()
	b.push(end, element)
	return b.len()
}

// Duplicate pushes a copy of the element at one end of a list that is not empty.
func (l List) Duplicate(from, to End) {
	element := l.Peek(from)
	block := l.e.Heap().Alloc(len(element) + 1)
	copied := block.Bytes(len(element))
	copy(copied, element)
	l.Push(to, copied)
	l.e.Heap().Free(block)
}

// Set replaces the element at an index, which must exist.
func (l List) Set(index int, element []byte) { l.splice(index, 1, element) }

// Insert adds an element so that it has the given index, from 0 to Len.
func (l List) Insert(index int, element []byte) {
	switch index {
	case 0:
		l.Push(Front, element)
	case l.Len():
		l.Push(Back, element)
	default:
		l.splice(index, 0, element)
	}
}

func (l List) splice(index, drop int, element []byte) {
	if value := l.e.Bytes(); value != nil {
		r, count := unpack(value)
		if l.putPacked(r, r.gapAt(index, drop, count), element, count+1-drop) {
			return
		}
	}
	b := l.editBox()
	b.splice(index, drop, element)
	l.packIfSmall(b)
}

// putPacked fills a gap, unless the list, then of count elements, would need a box.
func (l List) putPacked(r run, g gap, element []byte, count int) bool {
	size := footprint(element)
	if count > 1 && len(r)-g.size+size > packedBytes {
		return false
	}
	repack(l.e.Splice(countBytes+g.at, g.size, size), count).put(g, element)
	return true
}

// editBox reports a change to an existing list and returns its box, new if need be.
func (l List) editBox() *box {
	l.e.Changed()
	b := l.box()
	if b == nil {
		r, count := unpack(l.e.Bytes())
		b = newBox(l.e.Heap(), r, count)
		l.e.SetBox(b)
	}
	return b
}

func (l List) packIfSmall(b *box) {
	if b.footprintBytes < repackBytes {
		l.pack(b)
	}
}

func (l List) pack(b *box) {
	// SetBytes frees the box, so the elements wait here.
	var buffer [repackBytes]byte
	r, count := run(buffer[:1]), b.len()
	for i := range b.chunks.len {
		r = r.join(b.chunks.at(i).run())
	}
	copy(repack(l.e.SetBytes(countBytes+len(r)), count), r)
}

// Drop removes n elements at an end, or all if there are no more.
func (l List) Drop(end End, n int) {
	count := l.Len()
	if n = min(n, count); n == 0 {
		return
	}
	l.e.Changed()
	if n == count {
		l.e.Delete()
	} else if value := l.e.Bytes(); value != nil {
		r, _ := unpack(value)
		size, offset := len(r.cut(end, n, count)), countBytes
		if end == Back {
			offset += size
		}
		repack(l.e.Splice(offset, len(r)-size, 0), count-n)
	} else {
		b := l.box()
		b.drop(l.e.Tx(), end, n)
		l.packIfSmall(b)
	}
}

// Remove deletes up to limit copies of an element, those nearest to an end
// first, and returns how many.
func (l List) Remove(from End, element []byte, limit int) int {
	if value := l.e.Bytes(); value != nil {
		return l.removePacked(value, from, element, limit)
	}
	b := l.box()
	if b == nil {
		return 0
	}
	removed := b.remove(l.e.Tx(), from, element, limit)
	if removed == 0 {
		return 0
	}
	if l.e.Changed(); b.chunks.len == 0 {
		l.e.Delete()
	} else {
		l.packIfSmall(b)
	}
	return removed
}

func (l List) removePacked(value []byte, from End, element []byte, limit int) int {
	r, count := unpack(value)
	matches := r.matches(l.e.Tx(), element)
	removed := min(matches, limit)
	if removed == 0 {
		return 0
	}
	if l.e.Changed(); removed == count {
		l.e.Delete()
	} else {
		size := len(r.filter(element, from, removed, matches))
		repack(l.e.Splice(countBytes+size, len(r)-size, 0), count-removed)
	}
	return removed
}
