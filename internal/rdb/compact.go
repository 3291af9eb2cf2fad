package rdb

// A ziplist's numbers are little-endian, but for the lengths of strings:
//
//	| size 4 | offset of the last element 4 | count 2 | size of the one before, element | ... | 0xff |
//
//	00nnnnnn, 01nnnnnn nnnnnnnn, 0x80 length 4    a string follows
//	0xfe, 0xc0, 0xf0, 0xd0, 0xe0                  an integer of 1, 2, 3, 4 or 8 bytes follows
//	0xf1 to 0xfd                                  0 to 12
const (
	ziplistInt16    = 0xc0
	ziplistInt32    = 0xd0
	ziplistInt64    = 0xe0
	ziplistInt24    = 0xf0
	ziplistZero     = 0xf1
	ziplistInt8     = 0xfe
	ziplistLongSize = 0xfe
)

func openZiplist(r *row) {
	sizeBytes := uint64(len(r.data))
	r.require(r.unsigned(4) == sizeBytes)
	lastOffset := r.unsigned(4)
	r.promise(r.unsigned(2))
	r.dropEndMark()
	r.cut = func(r *row) element {
		e := cutZiplist(r)
		r.require(len(r.data) > 0 || lastOffset+r.previousBytes+1 == sizeBytes)
		return e
	}
}

// shortSize reads a size in a ziplist or a zipmap: one byte, or a mark and four.
func (r *row) shortSize() uint64 {
	size := r.unsigned(1)
	if r.require(size != endMark) && size == ziplistLongSize {
		return r.unsigned(4)
	}
	return size
}

func cutZiplist(r *row) (e element) {
	before := len(r.data)
	r.require(r.shortSize() == r.previousBytes)
	switch tag := r.unsigned(1); {
	case tag < tagLength14:
		e.text = r.take(tag)
	case tag < tagLength32:
		e.text = r.take((tag-tagLength14)<<8 | r.unsigned(1))
	case tag < ziplistInt16:
		e.text = r.take(r.bigEndian(4))
	case tag == ziplistInt8:
		e = integerElement(r.signed(1))
	case tag == ziplistInt16:
		e = integerElement(r.signed(2))
	case tag == ziplistInt24:
		e = integerElement(r.signed(3))
	case tag == ziplistInt32:
		e = integerElement(r.signed(4))
	case tag == ziplistInt64:
		e = integerElement(r.signed(8))
	default:
		r.require(ziplistZero <= tag && tag < ziplistInt8)
		e = integerElement(int64(tag) - ziplistZero)
	}
	r.previousBytes = uint64(before - len(r.data))
	return e
}

// openZipmap reads the oldest form of a small hash:
//
//	| pairs 1, or 254 if unknown | size, name | size, padding's size 1, value, padding | ... | 0xff |
func openZipmap(r *row) {
	pairs := r.unsigned(1)
	r.left, r.counted = 2*int64(pairs), pairs < ziplistLongSize
	r.dropEndMark()
	r.cut = func(r *row) element {
		sizeBytes, paddingBytes := r.shortSize(), uint64(0)
		if isValue := r.left%2 == 0; isValue {
			paddingBytes = r.unsigned(1)
		}
		text := r.take(sizeBytes)
		r.take(paddingBytes)
		return element{text: text}
	}
}

// openIntset reads integers in ascending order. All numbers are little-endian:
//
//	| width 4 | count 4 | integer | ...
func openIntset(r *row) {
	r.widthBytes = r.unsigned(4)
	r.require(r.widthBytes == 2 || r.widthBytes == 4 || r.widthBytes == 8)
	r.left, r.counted, r.cut = int64(r.unsigned(4)), true, cutIntset
}

func cutIntset(r *row) element {
	n := r.signed(r.widthBytes)
	r.require(!r.started || r.last < n)
	r.last, r.started = n, true
	return integerElement(n)
}
