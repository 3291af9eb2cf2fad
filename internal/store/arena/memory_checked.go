//go:build checked || race

package arena

import "bytes"

// Checked reports whether this is a checked build. One backs the arena with Go
// memory, which the race detector can see, and poisons blocks as they are
// handed out and freed, so that a stale or unwritten byte gives a wrong answer.
const Checked = true

const regionShift = 22

const (
	unwrittenByte = 0xab
	freedByte     = 0xdd
)

// mapping is zeroed memory whose start is a multiple of regionBytes.
type mapping struct {
	start   Ref
	size    int
	backing []byte
}

func mapAligned(size int) mapping {
	backing := make([]byte, size+regionBytes)
	return mapping{(AddressOf(&backing[0]) + regionBytes - 1) &^ (regionBytes - 1), size, backing}
}

func (mapping) unmap() {}

func release(start Ref, size int) { fill(start.Bytes(size), freedByte) }

func markLive(block Ref, size int) { fill(block.Bytes(size), unwrittenByte) }

func markFreed(block Ref, size int) {
	// The first word of a freed block links it to the next.
	if rest := block.Bytes(size)[8:]; len(rest) >= 16 && bytes.Count(rest, []byte{freedByte}) == len(rest) {
		panic("arena: block freed twice")
	}
	fill(block.Bytes(size), freedByte)
}

func fill(b []byte, with byte) {
	b[0] = with
	for done := 1; done < len(b); done *= 2 {
		copy(b[done:], b[:done])
	}
}
