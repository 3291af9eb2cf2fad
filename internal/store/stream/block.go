package stream

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// block describes a run of entries, and is filed under the ID of its first:
//
//	block:  | shape | entry | entry | ...
//	shape:  | field count | name | name | ...          of the first entry
//	entry:  | head | ms | seq | body | length |
//	body:   | value | value | ...                      if it has the block's shape
//	        | field count | name | value | ...         otherwise
//
// Strings are packed, and numbers are varints. The head is the body's size over
// two flags. Ms counts from the first ID, as does seq while ms is 0. The length
// of all before it is written backwards, for walking that way. A deleted entry
// stays in place, so offsets never change.
type block struct {
	data           arena.Ref
	last           ID
	used, capacity uint32
	// start is the offset of the first live entry. A block always has one.
	start       uint32
	live, total uint32
	// listpackBytes is what Redis would need for the same entries, less its two
	// counts. That decides where blocks end, and so what a rough trim removes.
	listpackBytes uint32
}

const (
	deletedFlag = 1 << iota
	shapedFlag
	flagBits = iota
)

func (b *block) bytes() []byte { return b.data.Bytes(int(b.used)) }

func (b *block) resize(m *memory, capacity int) {
	data, size := m.alloc(capacity)
	if b.data != 0 {
		copy(data.Bytes(size), b.bytes())
		m.free(b.data)
	}
	b.data, b.capacity = data, uint32(size)
}

// extend adds size undefined bytes, and returns all of them and where those start.
func (b *block) extend(m *memory, size int) (data []byte, at int) {
	at = int(b.used)
	if at+size > int(b.capacity) {
		b.resize(m, at+size+at/2)
	}
	b.used += uint32(size)
	return b.bytes(), at
}

func varintBytes(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }

func varintAt(data []byte, at int) (n uint64, next int) {
	for shift := uint(0); ; shift += 7 {
		c := data[at]
		at++
		if n |= uint64(c&0x7f) << (shift & 63); c < 0x80 {
			return n, at
		}
	}
}

// entryBefore returns the offset of the entry that ends at an offset.
func entryBefore(data []byte, end int) int {
	length := 0
	for shift := 0; ; shift += 7 {
		end--
		if length |= int(data[end]&0x7f) << shift; data[end] < 0x80 {
			return end - length
		}
	}
}

// packedBytes is the room for every stride'th string, from the first.
func packedBytes(strings [][]byte, stride int) (size int) {
	for i := 0; i < len(strings); i += stride {
		size += pack.Size(len(strings[i]))
	}
	return size
}

func putAll(data []byte, at int, strings [][]byte, stride int) int {
	for i := 0; i < len(strings); i += stride {
		at = pack.Put(data, at, strings[i])
	}
	return at
}

// begin writes the shape of a new block, which is likely to need expectedBytes.
func (b *block) begin(m *memory, fields [][]byte, expectedBytes int) {
	count := uint64(len(fields) / 2)
	size := varintBytes(count) + packedBytes(fields, 2)
	const smallFramingBytes = 4
	b.resize(m, max(expectedBytes, size+packedBytes(fields[1:], 2)+smallFramingBytes))
	data, _ := b.extend(m, size)
	b.start = uint32(putAll(data, binary.PutUvarint(data, count), fields, 2))
	b.listpackBytes = uint32(listpackShapeBytes(fields))
}

func (b *block) hasShape(fields [][]byte) bool {
	data := b.bytes()
	count, at := varintAt(data, 0)
	if int(count) != len(fields)/2 {
		return false
	}
	for i := 0; i < len(fields); i += 2 {
		var name []byte
		if name, at = pack.Next(data, at); !bytes.Equal(name, fields[i]) {
			return false
		}
	}
	return true
}

// add appends an entry to the block whose first ID is given.
func (b *block) add(m *memory, first, id ID, fields [][]byte) {
	shaped, count := b.hasShape(fields), uint64(len(fields)/2)
	strings, stride, flags, bodyBytes := fields, 1, 0, varintBytes(count)
	if shaped {
		strings, stride, flags, bodyBytes = fields[1:], 2, shapedFlag, 0
	}
	bodyBytes += packedBytes(strings, stride)
	head, ms, seq := uint64(bodyBytes<<flagBits|flags), id.Ms-first.Ms, id.Seq
	if ms == 0 {
		seq -= first.Seq
	}
	length := varintBytes(head) + varintBytes(ms) + varintBytes(seq) + bodyBytes
	data, at := b.extend(m, length+varintBytes(uint64(length)))
	at += binary.PutUvarint(data[at:], head)
	at += binary.PutUvarint(data[at:], ms)
	at += binary.PutUvarint(data[at:], seq)
	if !shaped {
		at += binary.PutUvarint(data[at:], count)
	}
	at = putAll(data, at, strings, stride)
	for i := len(data) - 1; i >= at; i-- {
		data[i], length = byte(length)|0x80, length>>7
	}
	data[at] &^= 0x80
	b.last, b.live, b.total = id, b.live+1, b.total+1
	b.listpackBytes += uint32(listpackEntryBytes(first, id, fields, shaped))
}

// placed is an entry's framing.
type placed struct {
	id ID
	// The offsets are those of the entry, its body, and the entry after it.
	at, body, next int
}

// decode reads the entry at an offset of the block whose first ID is given.
func (p *placed) decode(data []byte, first ID, at int) {
	head, body := varintAt(data, at)
	ms, body := varintAt(data, body)
	seq, body := varintAt(data, body)
	if ms == 0 {
		seq += first.Seq
	}
	end := body + int(head>>flagBits)
	p.id, p.at, p.body, p.next = ID{first.Ms + ms, seq}, at, body, end+varintBytes(uint64(end-at))
}

// seek returns the offset of the first entry that is not before id, or that of
// the end. It walks from whichever end looks nearer.
func (b *block) seek(first, id ID) int {
	data, at := b.bytes(), int(b.start)
	switch {
	case !first.Less(id):
		return at
	case b.last.Less(id):
		return len(data)
	}
	var p placed
	if id.Ms-first.Ms > b.last.Ms-id.Ms || first.Ms == b.last.Ms && id.Seq-first.Seq > b.last.Seq-id.Seq {
		for at = len(data); at > int(b.start); at = p.at {
			if p.decode(data, first, entryBefore(data, at)); p.id.Less(id) {
				break
			}
		}
		return at
	}
	for p.decode(data, first, at); p.id.Less(id); {
		p.decode(data, first, p.next)
	}
	return p.at
}

// bury marks the live entry at an offset as deleted.
func (b *block) bury(first ID, at int) {
	data := b.bytes()
	data[at] |= deletedFlag
	for b.live--; b.live > 0 && data[b.start]&deletedFlag != 0; {
		var p placed
		p.decode(data, first, int(b.start))
		b.start = uint32(p.next)
	}
}
