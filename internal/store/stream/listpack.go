package stream

import (
	"math/bits"

	"github.com/quoitdb/quoit/internal/number"
)

// Redis ends a block by its size as a listpack. These functions give that size,
// so that stream-node-max-bytes means the same here.

// listpackFrameBytes is a listpack's header and end mark.
const listpackFrameBytes = 7

func listpackIntBytes(n int64) int {
	if uint64(n) < 1<<7 {
		return 2
	}
	switch width := bits.Len64(uint64(n^n>>63)) + 1; {
	case width <= 13:
		return 3
	case width <= 32:
		return 2 + (width+7)/8
	}
	return 10
}

func listpackStringBytes(s []byte) int {
	if len(s) > 0 && s[0] <= '9' {
		if n, ok := number.ParseInt(s); ok {
			return listpackIntBytes(n)
		}
	}
	size := len(s) + 5
	if len(s) < 1<<6 {
		return len(s) + 2
	} else if len(s) < 1<<12 {
		size = len(s) + 2
	}
	return size + varintBytes(uint64(size))
}

func listpackShapeBytes(fields [][]byte) int {
	size := listpackFrameBytes + listpackIntBytes(int64(len(fields)/2)) + listpackIntBytes(0)
	for i := 0; i < len(fields); i += 2 {
		size += listpackStringBytes(fields[i])
	}
	return size
}

func listpackEntryBytes(first, id ID, fields [][]byte, shaped bool) int {
	const leadingElements = 3 // flags, ms and seq
	count := int64(len(fields) / 2)
	elements := leadingElements + count
	size := listpackIntBytes(0) + listpackIntBytes(int64(id.Ms-first.Ms)) + listpackIntBytes(int64(id.Seq-first.Seq))
	if !shaped {
		size += listpackIntBytes(count)
		elements += count + 1
	}
	for i, s := range fields {
		if !shaped || i%2 == 1 {
			size += listpackStringBytes(s)
		}
	}
	return size + listpackIntBytes(elements)
}

// takes reports whether Redis would add an entry to the block.
func (b *block) takes(fields [][]byte, limits BlockLimits) bool {
	if limits.Entries > 0 && int64(b.total) >= limits.Entries {
		return false
	}
	if limits.Bytes == 0 || limits.Bytes > MaxEntryBytes {
		limits.Bytes = MaxEntryBytes
	}
	counts := listpackIntBytes(int64(b.live)) + listpackIntBytes(int64(b.total-b.live))
	return int64(int(b.listpackBytes)+counts+EntryBytes(fields)) < limits.Bytes
}
