package list

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
)

const (
	// A chunk that a push adds is an eighth of the list, within these limits, so
	// that the unused room at the ends stays in proportion.
	growthDivisor = 8
	minChunkBytes = 256

	// chunksPerStep is how many chunks one call of Free or Compact handles.
	chunksPerStep = 64
	boxBytes      = 96
)

// box is a large list. Between operations it has chunks and none is empty.
type box struct {
	chunks ring
	heap   *arena.Heap
	// spare is the last block that a pop emptied, kept for the next push that
	// needs one. Its capacity is 0 if there is none.
	spare chunk
	// footprintBytes adds up the elements' footprints, and blockBytes the blocks.
	footprintBytes, blockBytes int
	capture                    *capture // nil unless one is running
}

// newBox copies a run that is not empty.
func newBox(heap *arena.Heap, r run, count int) *box {
	b := &box{heap: heap, footprintBytes: len(r) - 1}
	b.chunks.insert(0, b.newChunk(r, 0, count))
	return b
}

func (b *box) len() int { return b.chunks.edge(Back).limit() - b.chunks.edge(Front).start }

// allocate returns a chunk with room for size bytes and no run yet.
func (b *box) allocate(size int) chunk {
	size = arena.Fit(size)
	b.blockBytes += size
	return chunk{block: b.heap.Alloc(size), capacity: int32(size)}
}

func (b *box) release(c *chunk) {
	if c.capacity != 0 {
		b.heap.Free(c.block)
		b.blockBytes -= int(c.capacity)
		*c = chunk{}
	}
}

// newChunk copies a run into a block that just holds it.
func (b *box) newChunk(r run, start, count int) chunk {
	c := b.allocate(len(r))
	c.start, c.count, c.high = start, int32(count), int32(len(r))
	copy(c.run(), r)
	return c
}

// refit moves a chunk's run to the start of a block of the given size.
func (b *box) refit(c *chunk, size int) {
	b.preserve(c)
	moved := b.allocate(size)
	moved.start, moved.count, moved.high = c.start, c.count, c.high-c.low
	copy(moved.run(), c.run())
	b.release(c)
	*c = moved
}

// find returns which chunk holds an index, and the index within it.
func (b *box) find(index int) (i, within int) {
	number := b.chunks.at(0).start + index
	if number >= b.chunks.at(0).limit() {
		for n := b.chunks.len; n > 1; n -= n / 2 {
			if b.chunks.at(i+n/2).start <= number {
				i += n / 2
			}
		}
	}
	return i, number - b.chunks.at(i).start
}

func (b *box) push(end End, element []byte) {
	c, size := b.chunks.edge(end), footprint(element)
	if !c.takes(end, size) {
		c = b.extend(end, size)
	}
	b.preserve(c)
	c.push(end, element)
	b.footprintBytes += size
}

// extend adds an empty chunk at an end, with room for an element's footprint.
func (b *box) extend(end End, size int) *chunk {
	old := b.chunks.edge(end)
	if old.wasteful() {
		b.refit(old, old.size())
	}
	// A list's elements are often all of a size, and then fill the block.
	target := min(max(b.footprintBytes/growthDivisor, minChunkBytes), chunkBytes-1)
	want := 1 + max(target/size, 1)*size
	c := b.spare
	if int(c.capacity) > max(size, want/2) {
		b.spare = chunk{}
	} else {
		c = b.allocate(want)
	}
	i := b.chunks.len
	c.start, c.low = old.limit(), 0
	if end == Front {
		i, c.start, c.low = 0, old.start, c.capacity-1
	}
	c.high, c.count = c.low+1, 0
	c.run()[0] = 0
	b.chunks.insert(i, c)
	return b.chunks.at(i)
}

// drop removes n elements at an end, which are not all.
func (b *box) drop(tx *store.Tx, end End, n int) {
	c := b.chunks.edge(end)
	for ; n >= int(c.count); c = b.chunks.edge(end) {
		n -= int(c.count)
		b.footprintBytes -= c.size() - 1
		if b.surrender(c); 0 < c.capacity && c.capacity <= chunkBytes {
			b.spare, *c = *c, b.spare
		}
		b.release(c)
		b.chunks.remove(b.chunks.index(end, 0), 1)
		tx.Step()
	}
	if n > 0 {
		b.preserve(c)
		b.footprintBytes -= c.drop(end, n)
	}
}

// Free implements store.Box.
func (b *box) Free() (done bool) {
	b.release(&b.spare)
	for range min(b.chunks.len, chunksPerStep) {
		b.release(b.chunks.edge(Back))
		b.chunks.len--
	}
	return b.chunks.len == 0
}

// Compact implements store.Box.
func (b *box) Compact(cursor uint64) uint64 {
	b.release(&b.spare)
	for range chunksPerStep {
		if cursor >= uint64(b.chunks.len) {
			return 0
		}
		if c := b.chunks.at(int(cursor)); !b.capture.owes(c) {
			c.block = b.heap.Move(c.block)
		}
		cursor++
	}
	return cursor
}

// Clone implements store.Box.
func (b *box) Clone(heap *arena.Heap) store.Box {
	clone := &box{heap: heap, footprintBytes: b.footprintBytes}
	clone.chunks.resize(len(b.chunks.slots))
	for i := range b.chunks.len {
		c := b.chunks.at(i)
		clone.chunks.insert(i, clone.newChunk(c.run(), c.start, int(c.count)))
	}
	return clone
}

// SizeBytes implements store.Box.
func (b *box) SizeBytes() int { return boxBytes + len(b.chunks.slots)*descriptorBytes + b.blockBytes }
