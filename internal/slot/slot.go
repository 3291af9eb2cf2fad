// Package slot maps keys to Redis Cluster's hash slots.
//
// A key's slot is the CRC-16/XMODEM of its hash tag, or of the whole key if it
// has none, modulo Count. The tag is the text between the first '{' and the
// next '}', provided that there is any.
package slot

import (
	"bytes"
	"encoding/binary"
)

// ID is a hash slot, below Count.
type ID uint16

// Count is the number of hash slots.
const Count = 16384

// Of returns the slot that key belongs to.
func Of(key []byte) ID { return hash(key, true) }

// hash computes the CRC eight bytes a step and looks for a '{' in the same
// pass, so a key without a tag is read once.
func hash(b []byte, mayHaveTag bool) ID {
	t := tables
	var sum uint32
	var braces uint64
	// This CRC ignores leading zero bytes, so the odd bytes are taken first,
	// as a word padded at the front, and no bytewise tail remains.
	i := len(b) & 7
	if len(b) < 8 {
		for j, c := range b {
			sum ^= t[(i-1-j)&7][c]
			if c == '{' {
				braces = highBits
			}
		}
	} else if i != 0 {
		word := binary.LittleEndian.Uint64(b)
		braces = markBraces(word)
		word <<= uint(64-8*i) & 63
		lo, hi := uint32(word), uint32(word>>32)
		sum = t[7][byte(lo)] ^ t[6][byte(lo>>8)] ^ t[5][byte(lo>>16)] ^ t[4][lo>>24] ^
			t[3][byte(hi)] ^ t[2][byte(hi>>8)] ^ t[1][byte(hi>>16)] ^ t[0][hi>>24]
	}
	for ; i <= len(b)-8; i += 8 {
		p := (*[8]byte)(b[i : i+8])
		braces |= markBraces(binary.LittleEndian.Uint64(p[:]))
		sum = t[0][p[7]] ^ t[1][p[6]] ^ t[2][p[5]] ^ t[3][p[4]] ^ t[4][p[3]] ^ t[5][p[2]] ^
			t[6][p[1]^byte(sum)] ^ t[7][p[0]^byte(sum>>8)]
	}
	if braces&highBits != 0 && mayHaveTag {
		rest := b[bytes.IndexByte(b, '{')+1:]
		if end := bytes.IndexByte(rest, '}'); end > 0 {
			return hash(rest[:end], false)
		}
	}
	return ID(sum % Count)
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// markBraces sets one of highBits if, and only if, a byte of word is '{'.
func markBraces(word uint64) uint64 {
	x := word ^ '{'*lowBits
	return (x - lowBits) &^ x
}

// tables[n][c] is the CRC of byte c followed by n zero bytes.
// Behind a pointer, all eight are reached from one register.
var tables = func() *[8][256]uint32 {
	const polynomial = 0x1021
	t := new([8][256]uint32)
	for c := range 256 {
		sum := uint16(c) << 8
		for n := range t {
			for range 8 {
				sum = sum<<1 ^ sum>>15*polynomial
			}
			t[n][c] = uint32(sum)
		}
	}
	return t
}()
