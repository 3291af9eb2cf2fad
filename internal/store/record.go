package store

import (
	"encoding/binary"
	"math"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// record is the one block that holds a key and its value. Only the index refers
// to it, so it can move. Numbers are little-endian.
//
//	narrow: | flags 1 | stamp 3 | key size 1 | value size, standing 2 | deadline 8, if timed | key | value |
//	wide:   | flags 1 | stamp 3 | standing 3 | key size 4 | value size 4 | deadline 8        | key | value |
//
// The standing is the top six bits of the seventh byte, which leaves a narrow value's size ten.
// A wide record always has room for a deadline, so that giving it one copies nothing.
type record arena.Ref

type flags uint8

const (
	kindMask  flags = 7
	boxedFlag flags = 1 << 3 // the value is a box's handle
	timedFlag flags = 1 << 4
	wideFlag  flags = 1 << 5
	// capturedFlag says that a snapshot has a Capture of the value.
	capturedFlag flags = 1 << 6
	// timedFieldsFlag says that some field of the value has a deadline.
	timedFieldsFlag flags = 1 << 7

	narrowHeaderBytes = 7
	wideHeaderBytes   = 23
	deadlineBytes     = 8

	stampBits       = 24
	stampMask       = 1<<stampBits - 1
	narrowValueMask = 1<<10 - 1
	// The standing is in byte standingAt, above standingShift bits.
	standingAt    = 6
	standingShift = 2

	// MaxValueBytes is the most that a key, a string or an element can hold.
	MaxValueBytes = math.MaxInt32
)

// recordHeaderBytes returns where the key starts in a record of the given shape.
func recordHeaderBytes(keyBytes, valueBytes int, timed bool) int {
	switch {
	case keyBytes > math.MaxUint8 || valueBytes > narrowValueMask:
		return wideHeaderBytes
	case timed:
		return narrowHeaderBytes + deadlineBytes
	}
	return narrowHeaderBytes
}

// word returns the first eight bytes, which every block has.
func (r record) word() uint64 { return binary.LittleEndian.Uint64(arena.As[[8]byte](arena.Ref(r))[:]) }

func (r record) flags() flags { return *arena.As[flags](arena.Ref(r)) }
func (r record) kind() Kind   { return Kind(r.flags() & kindMask) }

func (r record) layout() (headerBytes, keyBytes, valueBytes int) {
	word := r.word()
	if flags(word)&wideFlag != 0 {
		word = binary.LittleEndian.Uint64(arena.As[[wideHeaderBytes]byte](arena.Ref(r))[narrowHeaderBytes:])
		return wideHeaderBytes, int(uint32(word)), int(word >> 32)
	}
	return narrowHeaderBytes + int(flags(word)&timedFlag)/2, int(uint8(word >> 32)), int(word >> 40 & narrowValueMask)
}

func keyOfRecord(ref arena.Ref) []byte {
	headerBytes, keyBytes, _ := record(ref).layout()
	return ref.Slice(headerBytes, keyBytes)
}

func (r record) value() []byte {
	headerBytes, keyBytes, valueBytes := r.layout()
	if valueBytes == 0 {
		return []byte{} // its address could be past the block's end
	}
	return arena.Ref(r).Slice(headerBytes+keyBytes, valueBytes)
}

func (r record) size() int {
	headerBytes, keyBytes, valueBytes := r.layout()
	return headerBytes + keyBytes + valueBytes
}

func (r record) blockBytes() int { return arena.Fit(r.size()) }

func (r record) deadlineMs() int64 {
	if r.flags()&timedFlag == 0 {
		return 0
	}
	return r.storedDeadlineMs()
}

func (r record) storedDeadlineMs() int64 {
	headerBytes, _, _ := r.layout()
	return int64(binary.LittleEndian.Uint64(arena.Ref(r).Slice(headerBytes-deadlineBytes, deadlineBytes)))
}

func (r record) expired(nowMs int64) bool {
	return r.flags()&timedFlag != 0 && r.storedDeadlineMs() < nowMs
}

// stamp tells when the key was used, as the Usage has it.
func (r record) stamp() uint32 { return uint32(r.word()) >> 8 }

// setStamp leaves the cache line clean if nothing changes.
func (r record) setStamp(stamp uint32) {
	if r.stamp() != stamp {
		binary.LittleEndian.PutUint32(arena.As[[4]byte](arena.Ref(r))[:], stamp<<8|uint32(r.flags()))
	}
}

func (r record) standing() standing {
	return *arena.As[standing](arena.Ref(r) + standingAt) >> standingShift
}

// setStanding leaves the cache line clean if nothing changes.
func (r record) setStanding(s standing) {
	if at := arena.As[standing](arena.Ref(r) + standingAt); *at>>standingShift != s {
		*at = *at&(1<<standingShift-1) | s<<standingShift
	}
}

// access returns the stamp and the standing together, as writeHeader takes them.
func (r record) access() uint32 { return accessOf(r.stamp(), r.standing()) }

func accessOf(stamp uint32, s standing) uint32 { return stamp | uint32(s)<<stampBits }

// writeHeader fills in everything before the key, and returns its size. It sets
// the timed and wide flags itself.
func (r record) writeHeader(f flags, access uint32, keyBytes, valueBytes int, deadlineMs int64) int {
	headerBytes := recordHeaderBytes(keyBytes, valueBytes, deadlineMs != 0)
	header := arena.Ref(r).Bytes(headerBytes)
	f &^= timedFlag | wideFlag
	if deadlineMs != 0 {
		f |= timedFlag
		binary.LittleEndian.PutUint64(header[headerBytes-deadlineBytes:], uint64(deadlineMs))
	}
	if headerBytes == wideHeaderBytes {
		f |= wideFlag
		binary.LittleEndian.PutUint64(header[narrowHeaderBytes:], uint64(keyBytes)|uint64(valueBytes)<<32)
	}
	binary.LittleEndian.PutUint16(header[5:], uint16(valueBytes&narrowValueMask)|uint16(access>>stampBits)<<(8+standingShift))
	header[4] = byte(keyBytes)
	binary.LittleEndian.PutUint32(header, access<<8|uint32(f))
	return headerBytes
}
