package list

import "github.com/quoitdb/quoit/internal/store"

// This file changes the middle of a box.

// splice puts an element at an existing index, in place of drop others: 0 or 1.
func (b *box) splice(index, drop int, element []byte) {
	i, within := b.find(index)
	c := b.chunks.at(i)
	b.preserve(c)
	g, size := c.run().gapAt(within, drop, int(c.count)), footprint(element)
	b.footprintBytes += size - g.size
	switch {
	case size == g.size:
		c.run().put(g, element)
	case c.size()+size-g.size <= chunkBytes:
		b.resizeGap(c, g, size)
		c.run().put(g, element)
		c.count += int32(1 - drop)
		b.tidy(i, i+1)
	default:
		// The element gets a chunk to itself, which tidy may join to a neighbour.
		own := b.allocate(1 + size)
		own.start, own.high, own.count = c.start, int32(1+size), 1
		own.run().put(gap{}, element)
		at := b.split(i, within)
		if drop == 1 {
			b.chunks.at(at).drop(Front, 1)
		}
		b.chunks.insert(at, own)
		b.tidy(i, at+2)
	}
}

// resizeGap moves what follows a gap, so that the gap has the given size.
func (b *box) resizeGap(c *chunk, g gap, size int) {
	growth := size - g.size
	if int(c.high)+growth > int(c.capacity) {
		b.refit(c, c.size()+max(growth, 0))
	}
	tail := c.run()[g.at+g.size:]
	c.high += int32(growth)
	copy(c.run()[g.at+size:], tail)
}

// split makes an element of chunk i the first of a chunk, and returns which.
func (b *box) split(i, within int) int {
	if within == 0 {
		return i
	}
	c := b.chunks.at(i)
	tail := b.newChunk(c.run(), c.start, int(c.count))
	tail.drop(Front, within)
	c.drop(Back, int(tail.count))
	b.chunks.insert(i+1, tail)
	return i + 1
}

// remove deletes up to limit copies of an element, nearest to an end first, and
// returns how many. It may leave the box without chunks.
func (b *box) remove(tx *store.Tx, from End, element []byte, limit int) (removed int) {
	low, high := b.chunks.len, 0
	for n := 0; n < b.chunks.len && removed < limit; n++ {
		i := b.chunks.index(from, n)
		c := b.chunks.at(i)
		matches := c.run().matches(tx, element)
		if matches == 0 {
			continue
		}
		b.preserve(c)
		taken := min(matches, limit-removed)
		c.high = c.low + int32(len(c.run().filter(element, from, taken, matches)))
		c.count -= int32(taken)
		removed += taken
		low, high = min(low, i), max(high, i+1)
	}
	if removed > 0 {
		b.footprintBytes -= removed * footprint(element)
		b.tidy(low, high)
	}
	return removed
}

// tidy restores order after the chunks from low up to high have changed. It
// drops the empty, joins neighbours that fit in one, and frees wasted room.
func (b *box) tidy(low, high int) {
	low, high = max(low-1, 0), min(high+1, b.chunks.len)
	start, kept := b.chunks.at(low).start, low
	for i := low; i < high; i++ {
		c := b.chunks.at(i)
		if c.count == 0 || kept > low && b.absorb(b.chunks.at(kept-1), c) {
			b.release(c)
			continue
		}
		*b.chunks.at(kept) = *c
		kept++
	}
	b.chunks.remove(kept, high-kept)
	for i := low; i < kept; i++ {
		c := b.chunks.at(i)
		// The room in a chunk at an end is for pushes.
		if inner := i > 0 && i < b.chunks.len-1; c.wasteful() && (inner || c.capacity > chunkBytes) {
			b.refit(c, c.size())
		}
		c.start = start
		start = c.limit()
	}
	if kept < b.chunks.len {
		b.renumber(kept, b.chunks.at(kept).start-start)
	}
}

// absorb appends the next chunk's elements to c, if they fit in one chunk.
func (b *box) absorb(c, next *chunk) bool {
	size := c.size() + next.size() - 1
	if size > chunkBytes {
		return false
	}
	b.preserve(c)
	b.preserve(next)
	if int(c.low)+size > int(c.capacity) {
		b.refit(c, size)
	}
	c.high = c.low + int32(len(c.run().join(next.run())))
	c.count += next.count
	return true
}

// renumber closes a jump in the numbering before chunk i, from the shorter side.
func (b *box) renumber(i, jump int) {
	if jump == 0 {
		return
	}
	low, high := 0, i
	if i > b.chunks.len-i {
		low, high, jump = i, b.chunks.len, -jump
	}
	for k := low; k < high; k++ {
		b.chunks.at(k).start += jump
	}
}
