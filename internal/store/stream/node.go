package stream

import "github.com/quoitdb/quoit/internal/store/arena"

// memory is where a stream allocates, and how much it has.
type memory struct {
	heap  *arena.Heap
	bytes int
}

// alloc returns a block of at least size bytes, and its true size.
func (m *memory) alloc(size int) (arena.Ref, int) {
	size = arena.Fit(size)
	m.bytes += size
	return m.heap.Alloc(size), size
}

func (m *memory) free(block arena.Ref) {
	if block != 0 {
		m.bytes -= arena.Size(block)
		m.heap.Free(block)
	}
}

// nodeItems is the most that a node holds.
const nodeItems = 64

// node describes a sorted array of items in the arena, each of which starts with
// an ID. The array floats in its block, so either end can shrink without a copy,
// and the block follows its length, so a sparse node wastes little:
//
//	| low unused items | len items | unused, up to capacity |
type node struct {
	block              arena.Ref
	low, len, capacity uint16
	itemBytes          uint16
}

func (n *node) size() int { return int(n.len) }

func (n *node) at(i int) arena.Ref {
	return n.block + arena.Ref((int(n.low)+i)*int(n.itemBytes))
}

func (n *node) key(i int) ID { return *arena.As[ID](n.at(i)) }

// span returns the memory of the items from i up to j.
func (n *node) span(i, j int) []byte {
	if i == j {
		return nil
	}
	return n.at(i).Bytes((j - i) * int(n.itemBytes))
}

// floor returns the position of the last item that is not after key, or -1. The
// ends are tried first, since queues live there.
func (n *node) floor(key ID) int {
	high := n.size() - 1
	if high < 0 || !key.Less(n.key(high)) {
		return high
	}
	if key.Less(n.key(0)) {
		return -1
	}
	if key.Less(n.key(1)) {
		return 0
	}
	low := 1
	for high-low > 1 {
		if middle := (low + high) / 2; key.Less(n.key(middle)) {
			high = middle
		} else {
			low = middle
		}
	}
	return low
}

// copyOf returns a new node with the items from i on, and room for capacity.
func (n *node) copyOf(m *memory, i, capacity int) node {
	block, size := m.alloc(capacity * int(n.itemBytes))
	other := node{block: block, len: n.len - uint16(i), capacity: uint16(min(size/int(n.itemBytes), nodeItems)), itemBytes: n.itemBytes}
	copy(other.span(0, other.size()), n.span(i, n.size()))
	return other
}

func (n *node) resize(m *memory, capacity int) {
	old := n.block
	*n = n.copyOf(m, 0, capacity)
	m.free(old)
}

// insert adds a zeroed item at position i of a node that is not full.
func (n *node) insert(m *memory, i int, key ID) arena.Ref {
	switch {
	case n.len == n.capacity:
		n.resize(m, min(max(2*n.size(), 1), nodeItems))
	case n.low+n.len == n.capacity:
		items := n.span(0, n.size())
		n.low = 0
		copy(n.span(0, n.size()), items)
	}
	copy(n.span(i+1, n.size()+1), n.span(i, n.size()))
	n.len++
	clear(n.span(i, i+1))
	*arena.As[ID](n.at(i)) = key
	return n.at(i)
}

// split moves the upper items of a full node to a new one, to make room at
// position i. It returns that node, which is empty if i is the end: items that
// arrive in order then leave full nodes behind.
func (n *node) split(m *memory, i int) node {
	kept := nodeItems / 2
	if i == nodeItems {
		kept = nodeItems
	}
	upper := n.copyOf(m, kept, nodeItems)
	n.len = uint16(kept)
	return upper
}

// remove drops an item. An emptied node keeps its block, which is by then small.
func (n *node) remove(m *memory, i int) {
	const sparseRatio = 8
	if i == 0 {
		n.low++
	} else {
		copy(n.span(i, n.size()-1), n.span(i+1, n.size()))
	}
	if n.len--; n.len == 0 {
		n.low = 0
	} else if n.len*sparseRatio < n.capacity && n.capacity > 2*sparseRatio {
		n.resize(m, 2*n.size())
	}
}
