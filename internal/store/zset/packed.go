package zset

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// packed is a small set's value, or nil for an empty set. Members are in order,
// each as package pack lays it out, and numbers are little-endian:
//
//	| count 2 | member | score | member | score | ...
//
// A score takes one of three forms:
//
//	0 to 239:        | the score |
//	other integers:  | 0xf0 + n | two's complement in n bytes, 1 to 7 |
//	anything else:   | 0xf8 | IEEE 754 in 8 bytes |
//
// Negative zero counts as the integer 0, as it does in Redis's small sets.
type packed []byte

const (
	countBytes       = 2
	maxPackedMembers = math.MaxUint16

	wideMark   = 0xf0
	floatBytes = 8
)

// encodeScore returns the bits of a score, and how many bytes of them follow its first.
func encodeScore(score float64) (word uint64, size int) {
	n := int64(score)
	switch {
	case math.Abs(score) >= 1<<55 || float64(n) != score:
		return math.Float64bits(score), floatBytes
	case uint64(n) < wideMark:
		return uint64(n), 0
	}
	return uint64(n), bits.Len64(uint64(n^n>>63))/8 + 1
}

func packedSize(member []byte, score float64) int {
	_, size := encodeScore(score)
	return pack.Size(len(member)) + 1 + size
}

func (p packed) len() int {
	if len(p) == 0 {
		return 0
	}
	return int(binary.LittleEndian.Uint16(p))
}

func (p packed) setLen(count int) { binary.LittleEndian.PutUint16(p, uint16(count)) }

// put writes a member at an offset, and returns the offset after it.
func (p packed) put(at int, member []byte, score float64) int {
	at = pack.Put(p, at, member)
	word, size := encodeScore(score)
	if size == 0 {
		p[at] = byte(word)
		return at + 1
	}
	p[at] = wideMark + byte(size)
	var buf [floatBytes]byte
	binary.LittleEndian.PutUint64(buf[:], word)
	return at + 1 + copy(p[at+1:], buf[:size])
}

// next returns the member at an offset, and the offset after it.
func (p packed) next(at int) (member []byte, score float64, next int) {
	member, at = pack.Next(p, at)
	size := int(p[at]) - wideMark
	if size < 0 {
		return member, float64(p[at]), at + 1
	}
	next = at + 1 + size
	if size == floatBytes {
		return member, math.Float64frombits(binary.LittleEndian.Uint64(p[at+1:])), next
	}
	n := int64(int8(p[next-1]))
	for i := next - 2; i > at; i-- {
		n = n<<8 | int64(p[i])
	}
	return member, float64(n), next
}

// nextName is next without the work of reading the score.
func (p packed) nextName(at int) (member []byte, next int) {
	member, at = pack.Next(p, at)
	if p[at] > wideMark {
		at += int(p[at] - wideMark)
	}
	return member, at + 1
}

// skip returns the offset that lies count members after another.
func (p packed) skip(at, count int) int {
	for range count {
		_, at = p.nextName(at)
	}
	return at
}

// find returns a member's offset, or 0, and its rank.
func (p packed) find(member []byte) (at, rank int) {
	last := len(member) - 1
	for at = countBytes; at < len(p); rank++ {
		name, next := p.nextName(at)
		// Names in one set tend to share their length and their start.
		if len(name) == len(member) && (last < 0 || name[last] == member[last]) && string(name) == string(member) {
			return at, rank
		}
		at = next
	}
	return 0, 0
}

// seek returns the offset and rank of the first member that stop accepts, or of the end.
func (p packed) seek(stop func(member []byte, score float64) bool) (at, rank int) {
	for at = countBytes; at < len(p); rank++ {
		member, score, next := p.next(at)
		if stop(member, score) {
			break
		}
		at = next
	}
	return at, rank
}

// place returns the offset at which a member belongs, searching from another.
func (p packed) place(at int, member []byte, score float64) int {
	for at < len(p) {
		other, otherScore, next := p.next(at)
		if otherScore > score || otherScore == score && string(other) > string(member) {
			break
		}
		at = next
	}
	return at
}

func (p packed) walk(s Span, d Direction, yield func([]byte, float64) bool) {
	at := p.skip(countBytes, s.First)
	if d == Descending && s.Count > 1 {
		p.walkBack(at, s.Count, yield)
		return
	}
	for range s.Count {
		member, score, next := p.next(at)
		if !yield(member, score) {
			return
		}
		at = next
	}
}

func (p packed) walkBack(at, count int, yield func([]byte, float64) bool) {
	offsets := make([]int, 0, 128) // on the stack, under the default limit
	for range count {
		offsets = append(offsets, at)
		_, at = p.nextName(at)
	}
	for _, at := range slices.Backward(offsets) {
		if member, score, _ := p.next(at); !yield(member, score) {
			return
		}
	}
}

func insertPacked(e *store.Entry, member []byte, score float64) {
	p, size := packed(e.Bytes()), packedSize(member, score)
	count, at := p.len(), p.place(countBytes, member, score)
	if count == 0 {
		p = e.SetBytes(countBytes + size)
	} else {
		p = e.Splice(at, 0, size)
	}
	p.setLen(count + 1)
	p.put(at, member, score)
}

// rescorePacked moves the member that lies at an offset. It resizes the member
// where it is and slides its neighbours over, so the record rarely moves.
func rescorePacked(e *store.Entry, at int, member []byte, score float64) {
	p, from := packed(e.Bytes()), countBytes
	_, old, end := p.next(at)
	if score > old {
		from = end
	}
	to, size := p.place(from, member, score), packedSize(member, score)
	p = e.Splice(at, end-at, size)
	if to <= at {
		copy(p[to+size:], p[to:at])
	} else {
		to -= end - at
		copy(p[at:to], p[at+size:])
	}
	p.put(to, member, score)
}

func removePacked(e *store.Entry, s Span) {
	p := packed(e.Bytes())
	at := p.skip(countBytes, s.First)
	p = e.Splice(at, p.skip(at, s.Count)-at, 0)
	p.setLen(p.len() - s.Count)
}
