//go:build linux

package main

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/quoitdb/quoit/internal/resp"
)

const (
	commandSeparator = "; "
	numberDigits     = 8
)

var placeholder = regexp.MustCompile(`#{8}|\?{1,8}`)

// request is commands encoded once, with the places where digits are patched in.
type request struct {
	wire     []byte
	commands int
	// ends is where each command does.
	ends         []int
	itemOffsets  []int
	randomRanges [][]int
}

func encodeRequest(text string) *request {
	r := &request{}
	for command := range strings.SplitSeq(text, commandSeparator) {
		r.wire = resp.AppendCommand(r.wire, bytes.Fields([]byte(command))...)
		r.commands, r.ends = r.commands+1, append(r.ends, len(r.wire))
	}
	for _, span := range placeholder.FindAllIndex(r.wire, -1) {
		if r.wire[span[0]] == '#' {
			r.itemOffsets = append(r.itemOffsets, span[0])
		} else {
			r.randomRanges = append(r.randomRanges, span)
		}
	}
	return r
}

// patch writes the digits into dst, which starts with a copy of the request.
func (r *request) patch(dst []byte, item, random uint32) {
	digits := asciiDigits(item)
	for _, offset := range r.itemOffsets {
		binary.LittleEndian.PutUint64(dst[offset:], digits)
	}
	if len(r.randomRanges) == 0 {
		return
	}
	var text [numberDigits]byte
	binary.LittleEndian.PutUint64(text[:], asciiDigits(10_000_000+scale(random, 90_000_000)))
	for _, span := range r.randomRanges {
		copy(dst[span[0]:span[1]], text[:])
	}
}

// scale maps 32 random bits to a number below the limit, without dividing.
func scale(random, limit uint32) uint32 { return uint32(uint64(random) * uint64(limit) >> 32) }

// asciiDigits spells a number below 10^8 in eight bytes, the first digit lowest.
// It halves the number's lanes three times, dividing all lanes with one multiplication.
func asciiDigits(n uint32) uint64 {
	fours := uint64(n/10_000) | uint64(n%10_000)<<32
	hundreds := fours * 10486 >> 20 & 0x7f_0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-10*tens)<<8 | 0x30303030_30303030
}
