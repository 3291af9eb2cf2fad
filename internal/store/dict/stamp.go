package dict

import (
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// MaxDeadlineMs is the latest deadline that a field can have.
const MaxDeadlineMs = 1<<46 - 1

// A stamp is a field's deadline, between its name and its value. It looks like
// the start of a value too long to exist, so other fields spend no bit on it:
//
//	| 0xff | 1<<31 + deadline>>16, 4 | low 16 bits of the deadline, 2 |
const (
	stampBytes = 7
	stampMark  = 0xff
	stampBit   = 1 << 31
)

// stampSize returns the room that putStamp needs.
func stampSize(deadlineMs int64) int {
	if deadlineMs == 0 {
		return 0
	}
	return stampBytes
}

// putStamp writes a stamp, unless the deadline is 0, and returns the offset after it.
func putStamp(dst []byte, at int, deadlineMs int64) int {
	if deadlineMs != 0 {
		dst[at] = stampMark
		binary.LittleEndian.PutUint32(dst[at+1:], stampBit|uint32(deadlineMs>>16))
		binary.LittleEndian.PutUint16(dst[at+5:], uint16(deadlineMs))
	}
	return at + stampSize(deadlineMs)
}

// nextStamp returns the deadline, or 0, at the offset after a field's name, and
// the offset of the value.
func nextStamp(data []byte, at int) (deadlineMs int64, next int) {
	if data[at] == stampMark {
		if high := binary.LittleEndian.Uint32(data[at+1:]); high&stampBit != 0 {
			return int64(high&^stampBit)<<16 | int64(binary.LittleEndian.Uint16(data[at+5:])), at + stampBytes
		}
	}
	return 0, at
}

// stampAt is nextStamp for a block whose size is not known.
func stampAt(block arena.Ref, at int) (deadlineMs int64, next int) {
	if block.Slice(at, 1)[0] != stampMark {
		return 0, at
	}
	deadlineMs, size := nextStamp(block.Slice(at, stampBytes), 0)
	return deadlineMs, at + size
}
