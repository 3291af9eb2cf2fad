package rdb

import (
	"encoding/binary"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/store"
)

// A length is big-endian, and its first byte says how long it is. A string is a
// length and as many bytes, or one of the four special forms.
//
//	00xxxxxx                  6 bits
//	01xxxxxx xxxxxxxx         14 bits
//	0x80, 0x81                32 or 64 bits follow
//	0xc0, 0xc1, 0xc2          a string that spells an integer of 1, 2 or 4 bytes, little-endian
//	0xc3                      a string in LZF: its packed length, its full length, the packed bytes
const (
	tagLength14 = 0x40
	tagLength32 = 0x80
	tagLength64 = 0x81
	tagInt8     = 0xc0
	tagInt32    = 0xc2
	tagLZF      = 0xc3
)

// AppendLength appends a length in its shortest form.
func AppendLength(dst []byte, n uint64) []byte {
	switch {
	case n < 1<<6:
		return append(dst, byte(n))
	case n < 1<<14:
		return append(dst, tagLength14|byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, tagLength32), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(dst, tagLength64), n)
}

// AppendString appends a string, uncompressed.
func AppendString(dst []byte, s string) []byte {
	return append(AppendLength(dst, uint64(len(s))), s...)
}

// CutLength reads a length from the start of data.
func CutLength(data []byte) (n uint64, rest []byte, err error) {
	switch {
	case len(data) == 0:
	case data[0] < tagLength14:
		return uint64(data[0]), data[1:], nil
	case data[0] < tagLength32 && len(data) >= 2:
		return uint64(data[0]&^tagLength14)<<8 | uint64(data[1]), data[2:], nil
	case data[0] == tagLength32 && len(data) >= 5:
		return uint64(binary.BigEndian.Uint32(data[1:])), data[5:], nil
	case data[0] == tagLength64 && len(data) >= 9:
		return binary.BigEndian.Uint64(data[1:]), data[9:], nil
	}
	return 0, nil, ErrCorrupt
}

// CutString reads a string from the start of data, which it may borrow.
func CutString(data []byte) (s, rest []byte, err error) { return new(room).cutString(data) }

// room holds the strings that are not spelled out in the input. Each stays valid
// until reset.
type room struct {
	block []byte
	// ofDump lifts maxUnpackedBytes, since a dump's server may have had a higher limit.
	ofDump bool
}

const maxRoomBytes = 64 << 10

func (m *room) reset() { m.block = m.block[:0] }

// take returns undefined bytes.
func (m *room) take(sizeBytes int) []byte {
	if sizeBytes > maxRoomBytes {
		return make([]byte, sizeBytes)
	}
	if len(m.block)+sizeBytes > cap(m.block) {
		m.block = make([]byte, 0, max(sizeBytes, min(2*cap(m.block), maxRoomBytes)))
	}
	start := len(m.block)
	m.block = m.block[:start+sizeBytes]
	return m.block[start:len(m.block):len(m.block)]
}

func (m *room) digits(n int64) []byte {
	return strconv.AppendInt(m.take(len("-9223372036854775808"))[:0], n, 10)
}

func (m *room) cutString(data []byte) (s, rest []byte, err error) {
	switch {
	case len(data) == 0:
		return nil, nil, ErrCorrupt
	case data[0] == tagLZF:
		return m.cutPacked(data[1:])
	case tagInt8 <= data[0] && data[0] <= tagInt32:
		return m.cutInteger(data[1:], 1<<(data[0]-tagInt8))
	}
	size, data, err := CutLength(data)
	if err != nil || size > uint64(len(data)) {
		return nil, nil, ErrCorrupt
	}
	return data[:size], data[size:], nil
}

func (m *room) cutInteger(data []byte, sizeBytes int) (s, rest []byte, err error) {
	if len(data) < sizeBytes {
		return nil, nil, ErrCorrupt
	}
	n := int64(int8(data[sizeBytes-1]))
	for i := sizeBytes - 2; i >= 0; i-- {
		n = n<<8 | int64(data[i])
	}
	return m.digits(n), data[sizeBytes:], nil
}

func (m *room) cutPacked(data []byte) (s, rest []byte, err error) {
	packedSize, data, err := CutLength(data)
	if err != nil {
		return nil, nil, err
	}
	size, data, err := CutLength(data)
	if err != nil || packedSize > uint64(len(data)) || size > min(store.MaxValueBytes, maxExpansion*packedSize) ||
		size > maxUnpackedBytes && !m.ofDump {
		return nil, nil, ErrCorrupt
	}
	s = m.take(int(size))
	return s, data[packedSize:], unpack(s, data[:packedSize])
}
