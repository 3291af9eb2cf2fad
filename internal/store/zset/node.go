package zset

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// fanout is the most entries that fit in a leaf of one kilobyte.
const fanout = 72

// node is a leaf, or the start of a branch. An entry is a member's key and its
// block, kept in separate arrays so that a search reads keys alone:
//
//	leaf:    | len 4 | height 4 | keys 72×8 | blocks 72×6 | spare 8 |
//	branch:  | the same | children 72×8 | counts 72×8 |
type node struct {
	len    int32
	height int32 // 0 for a leaf
	keys   [fanout]uint64
	blocks [fanout][arena.RefBits / 8]byte
	_      [8]byte
}

// branch has, for each entry, a child and the number of members below that. The
// entry is a copy of the child's first.
type branch struct {
	node
	children [fanout]arena.Ref
	counts   [fanout]int
}

var (
	leafBytes   = arena.SizeOf[node]()
	branchBytes = arena.SizeOf[branch]()
)

// keyOf maps scores to integers in the same order. The two zeroes share one.
func keyOf(score float64) uint64 {
	if score == 0 {
		return 1 << 63
	}
	word := math.Float64bits(score)
	return word ^ (uint64(int64(word)>>63) | 1<<63)
}

func nodeAt(ref arena.Ref) *node { return arena.As[node](ref) }

// branch views a node whose height is not 0.
func (n *node) branch() *branch { return arena.As[branch](arena.AddressOf(n)) }

func (n *node) sizeBytes() int {
	if n.height == 0 {
		return leafBytes
	}
	return branchBytes
}

func (n *node) block(i int) block {
	b := &n.blocks[i]
	return block(binary.LittleEndian.Uint32(b[:])) | block(binary.LittleEndian.Uint16(b[4:]))<<32
}

func (n *node) set(i int, key uint64, m block) {
	n.keys[i] = key
	binary.LittleEndian.PutUint32(n.blocks[i][:], uint32(m))
	binary.LittleEndian.PutUint16(n.blocks[i][4:], uint16(m>>32))
}

// below counts the entries with a lesser key. Which way each step goes cannot be
// predicted, so it is computed rather than branched on.
func (n *node) below(key uint64) int {
	at := 0
	for left := int(n.len); left > 0; left /= 2 {
		half := (left + 1) / 2
		_, less := bits.Sub64(n.keys[at+half-1], key, 0)
		at += half & -int(less)
	}
	return at
}

// target is a place in the order. Its block is only ever compared by address,
// so it may already be freed.
type target struct {
	key   uint64
	name  []byte
	block block
}

func targetOf(m block) target { return target{keyOf(m.score()), m.name(), m} }

// through counts the entries that come before the target or are it. Blocks are
// read only to settle ties.
func (n *node) through(t *target) int {
	low := n.below(t.key)
	if low == int(n.len) || n.keys[low] != t.key {
		return low
	}
	for high := n.below(t.key + 1); low < high; {
		middle := (low + high) / 2
		if m := n.block(middle); m == t.block || string(m.name()) < string(t.name) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// indexOf finds the entry of a target that is in this leaf, reading no block.
func (n *node) indexOf(t *target) int {
	i := n.below(t.key)
	for n.block(i) != t.block {
		i++
	}
	return i
}

// copyEntries copies count entries between nodes of one height, or within one.
func copyEntries(dst *node, to int, src *node, from, count int) {
	copy(dst.keys[to:], src.keys[from:from+count])
	copy(dst.blocks[to:], src.blocks[from:from+count])
	if dst.height > 0 {
		copy(dst.branch().children[to:], src.branch().children[from:from+count])
		copy(dst.branch().counts[to:], src.branch().counts[from:from+count])
	}
}

// open makes room for count entries at a position.
func (n *node) open(at, count int) {
	copyEntries(n, at+count, n, at, int(n.len)-at)
	n.len += int32(count)
}

// close removes count entries from a position.
func (n *node) close(at, count int) {
	n.len -= int32(count)
	copyEntries(n, at, n, at+count, int(n.len)-at)
}

func (n *node) insert(t *target) {
	at := n.through(t)
	n.open(at, 1)
	n.set(at, t.key, t.block)
}

// before counts the members under the entries before a position.
func (n *node) before(at int) int {
	if n.height == 0 {
		return at
	}
	sum := 0
	for _, count := range n.branch().counts[:at] {
		sum += count
	}
	return sum
}

func (n *node) total() int { return n.before(int(n.len)) }

func (b *branch) child(i int) *node { return nodeAt(b.children[i]) }

// enter returns a child that is about to be searched. A leaf is seldom cached,
// so all its lines are asked for together.
func (b *branch) enter(i int) *node {
	if ref := b.children[i]; b.height == 1 {
		pairs := [...]arena.Ref{ref, ref + 256, ref + 128, ref + 384, ref + 512, ref + 640, ref + 768, ref + 896}
		arena.PrefetchAll(pairs[:])
	}
	return b.child(i)
}

// childFor returns the child in which a target is or belongs.
func (b *branch) childFor(t *target) int { return max(b.through(t)-1, 0) }

// childAt returns the child that holds a rank, and the rank within it.
func (b *branch) childAt(rank int) (i, within int) {
	for rank >= b.counts[i] {
		rank -= b.counts[i]
		i++
	}
	return i, rank
}

// width returns how many entries a child has, without reading a leaf.
func (b *branch) width(i int) int {
	if b.height == 1 {
		return b.counts[i]
	}
	return int(b.child(i).len)
}

// refresh copies a child's first entry.
func (b *branch) refresh(i int) {
	child := b.child(i)
	b.keys[i], b.blocks[i] = child.keys[0], child.blocks[0]
}

// share moves entries between child i and the next, until the first has keep.
func (b *branch) share(i, keep int) {
	left, right := b.child(i), b.child(i+1)
	if had := int(left.len); keep > had {
		copyEntries(left, had, right, 0, keep-had)
		right.close(0, keep-had)
	} else {
		right.open(0, had-keep)
		copyEntries(right, 0, left, keep, had-keep)
	}
	left.len = int32(keep)
	b.counts[i], b.counts[i+1] = left.total(), right.total()
	b.refresh(i + 1)
}

// level gives child i and the next the same number of entries.
func (b *branch) level(i int) { b.share(i, (b.width(i)+b.width(i+1))/2) }
