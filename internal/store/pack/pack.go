// Package pack lays byte strings end to end, for the collections that keep their
// elements inside a record or a block:
//
//	under 255 bytes:  | size 1 | bytes |
//	otherwise:        | 0xff | size 4, little-endian | bytes |
//
// It trusts its input, which is always the store's own.
package pack

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store/arena"
)

const (
	longMark        = 0xff
	longHeaderBytes = 5
)

// Size returns the room that Put needs for an element of n bytes.
func Size(n int) int {
	if n < longMark {
		return 1 + n
	}
	return longHeaderBytes + n
}

// Put writes an element at an offset of dst, and returns the offset after it.
func Put(dst []byte, at int, element []byte) int {
	if len(element) < longMark {
		dst[at] = byte(len(element))
		at++
	} else {
		dst[at] = longMark
		binary.LittleEndian.PutUint32(dst[at+1:], uint32(len(element)))
		at += longHeaderBytes
	}
	return at + copy(dst[at:], element)
}

// Next returns the element at an offset of data, and the offset after it.
func Next(data []byte, at int) (element []byte, next int) {
	n := int(data[at])
	at++
	if n == longMark {
		n = int(binary.LittleEndian.Uint32(data[at:]))
		at += 4
	}
	return data[at : at+n], at + n
}

// At is Next for a block whose size is not known.
func At(block arena.Ref, at int) (element []byte, next int) {
	n := int(*arena.As[byte](block + arena.Ref(at)))
	if n < longMark {
		// The size byte is sliced off afterwards, so that an empty element's
		// address stays inside the block.
		return block.Slice(at, 1+n)[1:], at + 1 + n
	}
	n = int(binary.LittleEndian.Uint32(block.Slice(at+1, 4)))
	return block.Slice(at+longHeaderBytes, n), at + longHeaderBytes + n
}
