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
func Of(key []byte) ID {
	sum, hasBrace := checksum(key)
	if hasBrace {
		_, rest, _ := bytes.Cut(key, []byte{'{'})
		if end := bytes.IndexByte(rest, '}'); end > 0 {
			sum, _ = checksum(rest[:end])
		}
	}
	return ID(sum % Count)
}

// checksum returns the CRC of b and whether b holds a '{', in one pass of
// eight bytes a step. This CRC ignores leading zero bytes, so b is padded at
// the front to whole words and no bytewise tail remains.
func checksum(b []byte) (sum uint16, hasBrace bool) {
	head := (len(b)-1)&7 + 1
	var word uint64
	switch {
	case len(b) >= 8:
		word = binary.BigEndian.Uint64(b) >> (uint(8-head) * 8 & 63)
	case len(b) == 0:
		return 0, false
	default:
		for _, c := range b {
			word = word<<8 | uint64(c)
		}
	}
	const ones = 0x0101010101010101
	var braces uint64
	for b = b[head:]; ; b = b[8:] {
		x := word ^ '{'*ones
		braces |= (x - ones) &^ x
		t := &tables
		sum = t[0][byte(word)] ^ t[1][byte(word>>8)] ^ t[2][byte(word>>16)] ^
			t[3][byte(word>>24)] ^ t[4][byte(word>>32)] ^ t[5][byte(word>>40)] ^
			t[6][byte(word>>48)^byte(sum)] ^ t[7][byte(word>>56)^byte(sum>>8)]
		if len(b) < 8 {
			return sum, braces&(0x80*ones) != 0
		}
		word = binary.BigEndian.Uint64(b)
	}
}

// tables[n][c] is the CRC of byte c followed by n zero bytes.
var tables = func() (t [8][256]uint16) {
	const polynomial = 0x1021
	for c := range 256 {
		sum := uint16(c) << 8
		for n := range t {
			for range 8 {
				sum = sum<<1 ^ sum>>15*polynomial
			}
			t[n][c] = sum
		}
	}
	return t
}()
