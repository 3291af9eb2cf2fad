package dict

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store/index"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// ForeignBit is set in the first byte of a set whose layout is not this package's.
const ForeignBit = 1 << 7

const (
	timedBit       = ForeignBit // in a hash, which has no foreign layout
	outgrownBit    = 1 << 6
	countMask      = 1<<6 - 1
	longCountBytes = 4

	// A collection with elements too long for Redis's compact encoding stays
	// packed up to this size, since a box costs some 300 bytes.
	maxOutgrownBytes = 4 << 10
	// maxPackedBytes holds whatever the settings say, as it does in Redis.
	maxPackedBytes = 1 << 30
)

func headerBytes(count int) int {
	if count < countMask {
		return 1
	}
	return 1 + longCountBytes
}

// firstAt returns the offset of a packed value's first element.
func firstAt(data []byte) int { return headerBytes(int(data[0] & countMask)) }

func packedLen(data []byte) int {
	if count := int(data[0] & countMask); count < countMask {
		return count
	}
	return int(binary.LittleEndian.Uint32(data[1:]))
}

// recount changes the count in the header, which may move the elements.
func (d Dict) recount(data []byte, count int) {
	if old, size := firstAt(data), headerBytes(count); size != old {
		data = d.e.Splice(1, old-1, size-1)
	}
	data[0] = data[0]&^countMask | byte(min(count, countMask))
	if count >= countMask {
		binary.LittleEndian.PutUint32(data[1:], uint32(count))
	}
}

// next returns the packed element at an offset, and the offset after it.
func (d Dict) next(data []byte, at int) (element Element, end int) {
	element.Name, end = pack.Next(data, at)
	if d.paired {
		element.DeadlineMs, end = nextStamp(data, end)
		element.Value, end = pack.Next(data, end)
	}
	return element, end
}

// search returns a name's value and the offsets around its element. End is 0 if
// there is none. No element may have a deadline.
func (d Dict) search(data, name []byte) (value []byte, start, end int) {
	for start = firstAt(data); start < len(data); start = end {
		var other []byte
		if other, end = pack.Next(data, start); d.paired {
			value, end = pack.Next(data, end)
		}
		// Names often share a prefix, so the last byte spares most comparisons.
		if n := len(other); n == len(name) && (n == 0 || other[n-1] == name[n-1] && string(other) == string(name)) {
			return value, start, end
		}
	}
	return nil, 0, 0
}

// admit says whether a packed value can take an element of the given length and
// so reach the given count and size. If so, flag is to be added to its header.
func (d Dict) admit(data []byte, elementLen, count, sizeBytes int) (flag byte, ok bool) {
	limits := d.e.Tx().Limits()
	maxCount, maxLen := limits.SetEntries, limits.SetValueBytes
	if d.paired {
		maxCount, maxLen = limits.HashEntries, limits.HashValueBytes
	}
	if elementLen > maxLen || data != nil && data[0]&outgrownBit != 0 {
		return outgrownBit, count <= maxCount && sizeBytes <= maxOutgrownBytes
	}
	return 0, count <= maxCount && sizeBytes <= maxPackedBytes
}

// appendPacked adds a new element to a packed or missing value.
func (d Dict) appendPacked(name, value []byte) {
	element := Element{Name: name, Value: value}
	data, size := d.e.Bytes(), element.sizeBytes(d.paired)
	count, grow := 1, 1+size
	if data != nil {
		count, grow = packedLen(data)+1, size
	}
	flag, ok := d.admit(data, max(len(name), len(value)), count, len(data)+grow)
	if !ok {
		d.unpack(element)
		return
	}
	created := data == nil
	if data = d.e.Splice(len(data), 0, grow); created {
		data[0] = 0
	}
	data[0] |= flag
	element.put(data[len(data)-size:], d.paired)
	d.recount(data, count)
}

func (d Dict) replacePacked(p *Place, value []byte) {
	data, oldSize, size := d.e.Bytes(), pack.Size(len(p.Value)), pack.Size(len(value))
	flag, ok := d.admit(data, len(value), packedLen(data), len(data)-oldSize+size)
	if !ok {
		d.unpack(Element{p.name, value, p.DeadlineMs})
		return
	}
	data = d.e.Splice(p.end-oldSize, oldSize, size)
	data[0] |= flag
	pack.Put(data, p.end-oldSize, value)
}

func (d Dict) removePacked(p *Place) {
	if count := packedLen(d.e.Bytes()); count > 1 {
		d.recount(d.e.Splice(p.start, p.end-p.start, 0), count-1)
		return
	}
	d.e.Delete()
}

// unpack moves a packed or missing value to a box, and sets an element there.
func (d Dict) unpack(element Element) {
	b := newBox(d.e.Heap(), d.paired)
	for other := range d.Stored() {
		if string(other.Name) != string(element.Name) {
			b.insert(index.Hash(other.Name), other)
		}
	}
	b.insert(index.Hash(element.Name), element)
	if d.e.SetBox(b); b.timedCount > 0 {
		d.e.TimeFields(b.table.EarliestMs(), sweep)
	}
}
