// Package bulk does bitwise work on long runs of bytes.
//
// Where the processor has AVX2, a kernel takes the whole blocks at the start of
// a run. Portable Go does the rest, and everything on other processors.
package bulk

import (
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
)

// Op is a bitwise function of a and b.
type Op uint8

// The functions. AndNot is a &^ b, and Not is ^a.
const (
	And Op = iota + 1
	Or
	Xor
	AndNot
	Not
)

// Combine fills dst with op of a and b, which must be at least as long. Each
// of them starts where dst does or lies apart from it.
func Combine(op Op, dst, a, b []byte) {
	a, b = a[:len(dst)], b[:len(dst)]
	done := combineBlocks(op, dst, a, b)
	combinePortable(op, dst[done:], a[done:], b[done:])
}

func combinePortable(op Op, dst, a, b []byte) {
	if op == Xor {
		subtle.XORBytes(dst, a, b)
		return
	}
	for ; len(dst) >= 8; dst, a, b = dst[8:], a[8:], b[8:] {
		binary.LittleEndian.PutUint64(dst, op.of(binary.LittleEndian.Uint64(a), binary.LittleEndian.Uint64(b)))
	}
	for i := range dst {
		dst[i] = byte(op.of(uint64(a[i]), uint64(b[i])))
	}
}

func (op Op) of(a, b uint64) uint64 {
	switch op {
	case And:
		return a & b
	case Or:
		return a | b
	case Xor:
		return a ^ b
	case AndNot:
		return a &^ b
	}
	return ^a
}

// ExactlyOne fills dst with the bits that are set in just one of first and the
// others, which are read from the offset at. Overlap is as for Combine.
func ExactlyOne(dst, first []byte, others [][]byte, at int) {
	first = first[:len(dst)]
	for _, other := range others {
		_ = other[at:][:len(dst)] // the kernel checks no bounds
	}
	done := exactlyOneBlocks(dst, first, others, at)
	exactlyOnePortable(dst[done:], first[done:], others, at+done)
}

func exactlyOnePortable(dst, first []byte, others [][]byte, at int) {
	for i := range dst {
		seen, twice := first[i], byte(0)
		for _, other := range others {
			seen, twice = seen|other[at+i], twice|seen&other[at+i]
		}
		dst[i] = seen &^ twice
	}
}

// OnesCount returns the number of set bits.
func OnesCount(b []byte) int {
	ones, done := countBlocks(b)
	return ones + countPortable(b[done:])
}

func countPortable(b []byte) (ones int) {
	for ; len(b) >= 8; b = b[8:] {
		ones += bits.OnesCount64(binary.LittleEndian.Uint64(b))
	}
	for _, c := range b {
		ones += bits.OnesCount8(c)
	}
	return ones
}

// RaiseToSixes raises each byte of dst to the six-bit number at the same place
// in packed, where four numbers fill three bytes from the lowest bit up. The
// length of dst is a multiple of four.
func RaiseToSixes(dst, packed []byte) {
	packed = packed[:len(dst)/4*3]
	done := raiseBlocks(dst, packed)
	RaiseToSixesPortable(dst[done:], packed[done/4*3:])
}

// RaiseToSixesPortable is RaiseToSixes without vector instructions.
func RaiseToSixesPortable(dst, packed []byte) {
	for ; len(dst) >= 4; dst, packed = dst[4:], packed[3:] {
		low, middle, high := packed[0], packed[1], packed[2]
		dst[0] = max(dst[0], low&63)
		dst[1] = max(dst[1], (low>>6|middle<<2)&63)
		dst[2] = max(dst[2], (middle>>4|high<<4)&63)
		dst[3] = max(dst[3], high>>2)
	}
}

// PackSixes writes numbers below 64 in the form that RaiseToSixes reads. Their
// count is a multiple of four.
func PackSixes(packed, values []byte) {
	packed = packed[:len(values)/4*3]
	done := packBlocks(packed, values)
	packPortable(packed[done/4*3:], values[done:])
}

func packPortable(packed, values []byte) {
	for ; len(values) >= 4; packed, values = packed[3:], values[4:] {
		packed[0], packed[1], packed[2] = values[0]|values[1]<<6, values[1]>>2|values[2]<<4, values[2]>>4|values[3]<<2
	}
}

// Histogram adds to counts how often each number occurs. All are below 64, and
// it is fastest when nearly all are much lower.
func Histogram(counts *[64]int, values []byte) {
	// A pass counts four numbers, and a rare high one prolongs the passes over its own part only.
	const partBytes = 2048
	for ; len(values) > 0; values = values[min(partBytes, len(values)):] {
		part, done := values[:min(partBytes, len(values))], 0
		for first, counted := 0, 0; first < len(counts) && (first == 0 || counted < done); first += 4 {
			var four uint64
			four, done = countFourBlocks(part, uint8(first))
			for i := range 4 {
				n := int(uint16(four >> (16 * i)))
				counts[first+i] += n
				counted += n
			}
		}
		histogramPortable(counts, part[done:])
	}
}

func histogramPortable(counts *[64]int, values []byte) {
	for _, value := range values {
		counts[value&63]++
	}
}
