package list

import "github.com/quoitdb/quoit/internal/store/arena"

const (
	// chunkBytes is the longest run of more than one element.
	chunkBytes = 4096
	// descriptorBytes is the size of a chunk.
	descriptorBytes = 40
)

// chunk describes a run in a block of its own:
//
//	| room to push at the front | run | room to push at the back |
//	0                           low   high                       capacity
type chunk struct {
	block arena.Ref
	// start numbers the first element. Only differences between starts mean
	// anything, so a change at an end of the list touches no other chunk.
	start               int
	low, high, capacity int32
	count               int32
	// piece is its number in a capture, if that has its block there.
	piece int32
}

func (c *chunk) size() int { return int(c.high - c.low) }

// limit is the number after that of the last element.
func (c *chunk) limit() int { return c.start + int(c.count) }

// run returns the elements, with the room at the back as capacity.
func (c *chunk) run() run { return c.block.Bytes(int(c.capacity))[c.low:c.high] }

// wasteful reports whether a smaller block would save an eighth.
func (c *chunk) wasteful() bool { return arena.Fit(c.size()) <= int(c.capacity-c.capacity/8) }

// takes reports whether an element of the given footprint can be pushed at an end.
func (c *chunk) takes(end End, size int) bool {
	room := c.low
	if end == Back {
		room = c.capacity - c.high
	}
	return size <= int(room) && c.capacity <= chunkBytes
}

// push adds an element for which there is room.
func (c *chunk) push(end End, element []byte) {
	block, size := run(c.block.Bytes(int(c.capacity))), int32(footprint(element))
	if end == Front {
		block.put(gap{at: int(c.low - size), right: block[c.low]}, element)
		c.low -= size
		c.start--
	} else {
		block.put(gap{at: int(c.high - 1), left: block[c.high-1]}, element)
		c.high += size
	}
	c.count++
}

// drop removes n elements at an end, and returns their footprint.
func (c *chunk) drop(end End, n int) int {
	size := c.size() - len(c.run().cut(end, n, int(c.count)))
	if end == Front {
		c.low += int32(size)
		c.start += n
	} else {
		c.high -= int32(size)
	}
	c.count -= int32(n)
	return size
}
