package zset

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// block is one member of a large set:
//
//	| score 8 | member, as package pack lays it out |
type block arena.Ref

func blockBytes(member []byte) int { return floatBytes + pack.Size(len(member)) }

func (m block) score() float64 { return *arena.As[float64](arena.Ref(m)) }

func (m block) setScore(score float64) { *arena.As[float64](arena.Ref(m)) = score }

func (m block) ref() arena.Ref { return arena.Ref(m) }

func (m block) name() []byte { return nameOf(arena.Ref(m)) }

func nameOf(ref arena.Ref) []byte {
	name, _ := pack.At(ref, floatBytes)
	return name
}

// box is a large set. Every block is in both the table and the tree.
type box struct {
	members     index.Table
	order       tree
	blocksBytes int
}

var _ store.IndexedBox = (*box)(nil)

func newBox(heap *arena.Heap) *box {
	b := &box{}
	b.members.Init(heap, nameOf)
	b.order.init(heap)
	return b
}

func (b *box) find(hash uint64, member []byte) block { return block(b.members.Find(hash, member)) }

// insert adds a member that is not in the set.
func (b *box) insert(hash uint64, member []byte, score float64) {
	m := b.newBlock(member, score)
	b.members.Insert(hash, m.ref())
	b.order.insert(m)
}

func (b *box) newBlock(member []byte, score float64) block {
	size := blockBytes(member)
	ref := b.order.heap.Alloc(size)
	b.blocksBytes += arena.Fit(size)
	block(ref).setScore(score)
	pack.Put(ref.Bytes(size), floatBytes, member)
	return block(ref)
}

// drop takes a member out of the table, and frees it.
func (b *box) drop(hash uint64, m block) {
	b.members.Preserve(hash, arena.Ref(m))
	b.members.Remove(hash, arena.Ref(m))
	b.blocksBytes -= arena.Fit(blockBytes(m.name()))
	b.order.heap.Free(arena.Ref(m))
}

// removeSpan frees the blocks first, since the tree reads none to go by rank.
func (b *box) removeSpan(s Span, tx *store.Tx) {
	b.order.walk(s, Ascending, func(m block) bool {
		b.drop(index.Hash(m.name()), m)
		tx.Step()
		return true
	})
	b.order.removeSpan(s)
}

func (b *box) scan(cursor uint32, want int, visit func([]byte, float64)) uint32 {
	return b.members.Scan(cursor, want, func(ref arena.Ref) { visit(nameOf(ref), block(ref).score()) })
}

// Capture starts one of a boxed set. Its pieces are the members, in no order. save
// returns roughly how much it copied.
func (z ZSet) Capture(save func(member []byte, score float64) (sizeBytes int)) store.Capture {
	return z.box().members.Capture(func(ref arena.Ref) int { return save(nameOf(ref), block(ref).score()) })
}

// Index returns the table of members.
func (b *box) Index() *index.Table { return &b.members }

// Free frees the table with the blocks, and then the tree.
func (b *box) Free() (done bool) { return b.members.Free() && b.order.free() }

// treeCursor is where a compaction's cursor stops being the table's and starts
// to count the tree's ranks.
const treeCursor = 1 << 32

// Compact goes through the table with the blocks, and then the tree.
func (b *box) Compact(cursor uint64) uint64 {
	if cursor < treeCursor {
		next := b.members.Compact(uint32(cursor), func(old, ref arena.Ref) { b.order.replace(block(old), block(ref)) })
		if next == 0 {
			return treeCursor
		}
		return uint64(next)
	}
	if rank := int(cursor - treeCursor); rank < b.members.Len() {
		if rank = b.order.compact(rank); rank < b.members.Len() {
			return treeCursor + uint64(rank)
		}
	}
	return 0
}

// Clone inserts in ascending order, which leaves the copy's nodes nearly full.
func (b *box) Clone(heap *arena.Heap) store.Box {
	clone := newBox(heap)
	b.order.walk(Span{0, b.members.Len()}, Ascending, func(m block) bool {
		clone.insert(index.Hash(m.name()), m.name(), m.score())
		return true
	})
	return clone
}

// SizeBytes returns the memory of the blocks, the table and the tree.
func (b *box) SizeBytes() int {
	return arena.SizeOf[box]() + b.blocksBytes + b.members.SizeBytes() + b.order.sizeBytes
}
