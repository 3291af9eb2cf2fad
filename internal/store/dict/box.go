package dict

import (
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// boxOverheadBytes is about what a box and its index's directory take on the Go heap.
const boxOverheadBytes = 160

// box is the large form. It is a store.IndexedBox.
type box struct {
	table      index.Table
	heap       *arena.Heap
	blockBytes int // of all elements
	paired     bool
}

func newBox(heap *arena.Heap, paired bool) *box {
	b := &box{heap: heap, paired: paired}
	b.table.Init(heap, nameAt)
	return b
}

func nameAt(ref arena.Ref) []byte {
	name, _ := pack.At(ref, 0)
	return name
}

// valueAfter returns the value in a block whose name is known.
func (b *box) valueAfter(ref arena.Ref, name []byte) (value []byte) {
	if b.paired {
		value, _ = pack.At(ref, pack.Size(len(name)))
	}
	return value
}

func (b *box) element(ref arena.Ref) (name, value []byte) {
	name = nameAt(ref)
	return name, b.valueAfter(ref, name)
}

func (b *box) newBlock(name, value []byte) arena.Ref {
	size := elementBytes(b.paired, name, value)
	ref := b.heap.Alloc(size)
	putElement(ref.Bytes(size), b.paired, name, value)
	b.blockBytes += arena.Fit(size)
	return ref
}

func (b *box) freeBlock(p *Place) {
	b.blockBytes -= arena.Fit(elementBytes(b.paired, p.name, p.Value))
	b.heap.Free(p.ref)
}

func (b *box) insert(hash uint64, name, value []byte) {
	b.table.Insert(hash, b.newBlock(name, value))
}

// replace gives a hash's field another value, in place if its block allows.
func (b *box) replace(p *Place, value []byte) {
	if len(value) == len(p.Value) {
		copy(p.Value, value)
		return
	}
	size := elementBytes(true, p.name, value)
	if arena.Fit(size) == arena.Fit(elementBytes(true, p.name, p.Value)) {
		pack.Put(p.ref.Bytes(size), pack.Size(len(p.name)), value)
		return
	}
	b.table.Replace(p.hash, p.ref, b.newBlock(p.name, value))
	b.freeBlock(p)
}

func (b *box) remove(p *Place) {
	b.table.Remove(p.hash, p.ref)
	b.freeBlock(p)
}

func (b *box) Index() *index.Table { return &b.table }

func (b *box) Free() (done bool) { return b.table.Free() }

func (b *box) Compact(cursor uint64) uint64 { return uint64(b.table.Compact(uint32(cursor), nil)) }

func (b *box) SizeBytes() int { return boxOverheadBytes + b.table.SizeBytes() + b.blockBytes }

func (b *box) Clone(heap *arena.Heap) store.Box {
	clone := newBox(heap, b.paired)
	for ref := range b.table.All() {
		name, value := b.element(ref)
		clone.insert(index.Hash(name), name, value)
	}
	return clone
}
