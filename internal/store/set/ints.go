package set

import (
	"encoding/binary"
	"iter"
	"strconv"

	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
)

// Ints is a set of integers in ascending order, valid until the set changes. All
// have the width, of 1, 2, 4 or 8 bytes, that the widest ever added needed:
//
//	| header 1 | integer, little-endian | integer | ...
//	header bits: | dict.ForeignBit 1 | unused 5 | log2 of the width 2 |
//
// The nil Ints is empty.
type Ints []byte

const (
	shiftMask = 3
	// maxInts keeps the value within a gigabyte, whatever the settings say.
	maxInts = 1 << 27
)

// shift returns the log2 of the width.
func (v Ints) shift() int { return int(v[0] & shiftMask) }

func shiftFor(n int64) int {
	switch n {
	case int64(int8(n)):
		return 0
	case int64(int16(n)):
		return 1
	case int64(int32(n)):
		return 2
	}
	return 3
}

// Len returns the number of integers.
func (v Ints) Len() int {
	if v == nil {
		return 0
	}
	return (len(v) - 1) >> v.shift()
}

// At returns the integer that has rank smaller ones before it.
func (v Ints) At(rank int) int64 { return v.load(v.shift(), rank) }

func (v Ints) load(shift, rank int) int64 {
	switch shift {
	case 0:
		return int64(int8(v[1+rank]))
	case 1:
		return int64(int16(binary.LittleEndian.Uint16(v[1+2*rank:])))
	case 2:
		return int64(int32(binary.LittleEndian.Uint32(v[1+4*rank:])))
	}
	return int64(binary.LittleEndian.Uint64(v[1+8*rank:]))
}

func (v Ints) put(rank int, n int64) {
	var whole [8]byte
	binary.LittleEndian.PutUint64(whole[:], uint64(n))
	copy(v[1+rank<<v.shift():], whole[:1<<v.shift()])
}

// search returns the rank that n has or would have.
func (v Ints) search(n int64) (rank int, found bool) {
	count := v.Len()
	for end := count; rank < end; {
		if middle := (rank + end) >> 1; v.load(v.shift(), middle) < n {
			rank = middle + 1
		} else {
			end = middle
		}
	}
	return rank, rank < count && v.At(rank) == n
}

func (v Ints) find(member []byte) (rank int, found bool) {
	if n, ok := number.ParseInt(member); ok {
		return v.search(n)
	}
	return 0, false
}

// texts yields each integer spelled out, in one reused buffer.
func (v Ints) texts(tx *store.Tx) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var room Digits
		for rank := range v.Len() {
			if tx.Step(); !yield(strconv.AppendInt(room[:0], v.At(rank), 10)) {
				return
			}
		}
	}
}

func (s Set) insertInt(ints Ints, rank int, n int64) {
	if shift := shiftFor(n); ints == nil {
		ints = s.e.SetBytes(1 + 1<<shift)
		ints[0] = dict.ForeignBit | byte(shift)
	} else {
		if shift > ints.shift() {
			ints = s.widen(ints, shift)
		}
		ints = s.e.Splice(1+rank<<ints.shift(), 0, 1<<ints.shift())
	}
	ints.put(rank, n)
}

func (s Set) widen(ints Ints, shift int) Ints {
	count, oldShift := ints.Len(), ints.shift()
	ints = s.e.Splice(len(ints), 0, count<<shift-count<<oldShift)
	ints[0] = dict.ForeignBit | byte(shift)
	// From the end, so that no integer is overwritten before it has moved.
	for rank := count - 1; rank >= 0; rank-- {
		ints.put(rank, ints.load(oldShift, rank))
	}
	return ints
}

func (s Set) removeInt(ints Ints, rank int) {
	if ints.Len() > 1 {
		s.e.Splice(1+rank<<ints.shift(), 1<<ints.shift(), 0)
		return
	}
	s.e.Changed()
	s.e.Delete()
}
