package dict

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store/index"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// ForeignBit is set in the first byte of a value whose layout is not this package's.
const ForeignBit = 1 << 7

const (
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
func (d Dict) next(data []byte, at int) (name, value []byte, end int) {
	name, end = pack.Next(data, at)
	if d.paired {
		value, end = pack.Next(data, end)
	}
	return name, value, end
}

// search returns a name's value and the offsets around its element. End is 0 if
// there is none.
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

func elementBytes(paired bool, name, value []byte) int {
	if paired {
		return pack.Size(len(name)) + pack.Size(len(value))
	}
	return pack.Size(len(name))
}

func putElement(dst []byte, paired bool, name, value []byte) {
	if at := pack.Put(dst, 0, name); paired {
		pack.Put(dst, at, value)
	}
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
	data, size := d.e.Bytes(), elementBytes(d.paired, name, value)
	count, grow := 1, 1+size
	if data != nil {
		count, grow = packedLen(data)+1, size
	}
	flag, ok := d.admit(data, max(len(name), len(value)), count, len(data)+grow)
	if !ok {
		d.unpack(name, value)
		return
	}
	created := data == nil
	if data = d.e.Splice(len(data), 0, grow); created {
		data[0] = 0
	}
	data[0] |= flag
	putElement(data[len(data)-size:], d.paired, name, value)
	d.recount(data, count)
}

func (d Dict) replacePacked(p *Place, value []byte) {
	data, oldSize, size := d.e.Bytes(), pack.Size(len(p.Value)), pack.Size(len(value))
	flag, ok := d.admit(data, len(value), packedLen(data), len(data)-oldSize+size)
	if !ok {
		d.unpack(p.name, value)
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
	d.e.Changed()
	d.e.Delete()
}

// unpack moves a packed or missing value to a box, and sets an element there.
func (d Dict) unpack(name, value []byte) {
	b := newBox(d.e.Heap(), d.paired)
	for other, otherValue := range d.All() {
		if string(other) != string(name) {
			b.insert(index.Hash(other), other, otherValue)
		}
	}
	b.insert(index.Hash(name), name, value)
	d.e.SetBox(b)
}
