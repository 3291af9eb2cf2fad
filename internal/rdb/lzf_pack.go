package rdb

import "encoding/binary"

// The limits of LZF, whose layout is given at unpack.
const (
	lzfMaxLiterals = 32
	lzfMaxDistance = 8192
	lzfMaxCopy     = 264
	// lzfMinCopy is one more than the format allows, since a shorter copy gains little.
	lzfMinCopy = 4

	// Shorter strings seldom shrink, and trying would take most of a snapshot's time.
	minPackedBytes = 48
)

// appendPacked appends a string in LZF if that is shorter, and otherwise plainly.
func appendPacked(dst, s []byte) []byte {
	start := len(dst)
	dst = pack(dst, s)
	packedBytes := len(dst) - start
	if packedBytes == 0 {
		return appendBytes(dst, s)
	}
	var room [1 + 2*9]byte
	header := appendPackedHeader(room[:0], packedBytes, len(s))
	dst = append(dst, header...)
	copy(dst[start+len(header):], dst[start:start+packedBytes])
	copy(dst[start:], header)
	return dst
}

func appendPackedHeader(dst []byte, packedBytes, sizeBytes int) []byte {
	return appendCount(appendCount(append(dst, tagLZF), packedBytes), sizeBytes)
}

// pack appends s in LZF, or nothing if that would not pay for its header.
func pack(dst, s []byte) []byte {
	// Clearing a table that is larger than the string would take most of the time.
	switch {
	case len(s) <= 128:
		var seen [64]uint16
		return packWith(dst, s, seen[:])
	case len(s) <= 2048:
		var seen [1024]uint16
		return packWith(dst, s, seen[:])
	}
	var seen [8192]uint16
	return packWith(dst, s, seen[:])
}

// packWith takes a power of two of zeroes, in which it keeps the low bits of where
// each hash last occurred.
func packWith(dst, s []byte, seen []uint16) []byte {
	const headerBytes, hashFactor, hasteShift = 6, 2654435761, 4
	start, mask := len(dst), uint32(len(seen)-1)
	literalsAt := 0
	for at := 1; at+lzfMinCopy <= len(s); {
		word := binary.LittleEndian.Uint32(s[at:])
		slot := &seen[word*hashFactor>>19&mask]
		distance := int(uint16(at) - *slot)
		*slot = uint16(at)
		if uint(distance-1) >= lzfMaxDistance || binary.LittleEndian.Uint32(s[at-distance:]) != word {
			// The longer nothing has matched, the less is tried.
			at += 1 + (at-literalsAt)>>hasteShift
			continue
		}
		count := matchBytes(s[at:min(at+lzfMaxCopy, len(s))], s[at-distance:])
		dst = appendCopy(appendLiterals(dst, s[literalsAt:at]), count, distance)
		at += count
		literalsAt = at
	}
	if rest := len(s) - literalsAt; len(dst)-start+rest+rest/lzfMaxLiterals+headerBytes >= len(s) {
		return dst[:start]
	}
	return appendLiterals(dst, s[literalsAt:])
}

// matchBytes returns the length of the common start of a and of b, which is longer.
func matchBytes(a, b []byte) int {
	n := lzfMinCopy
	for n+8 <= len(a) && binary.LittleEndian.Uint64(a[n:]) == binary.LittleEndian.Uint64(b[n:]) {
		n += 8
	}
	for n < len(a) && a[n] == b[n] {
		n++
	}
	return n
}

func appendLiterals(dst, literals []byte) []byte {
	for len(literals) > 0 {
		n := min(len(literals), lzfMaxLiterals)
		dst, literals = append(append(dst, byte(n-1)), literals[:n]...), literals[n:]
	}
	return dst
}

func appendCopy(dst []byte, count, distance int) []byte {
	const longCopy = 7
	count, distance = count-2, distance-1
	if count < longCopy {
		return append(dst, byte(count<<5|distance>>8), byte(distance))
	}
	return append(dst, byte(longCopy<<5|distance>>8), byte(count-longCopy), byte(distance))
}
