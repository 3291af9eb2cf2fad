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
	table       index.Table
	heap        *arena.Heap
	blockBytes  int // of all elements
	timedCount  int // elements that have deadlines
	sweepCursor uint32
	paired      bool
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

// after returns what follows the name in a block.
func (b *box) after(ref arena.Ref, name []byte) (value []byte, deadlineMs int64) {
	if b.paired {
		at := pack.Size(len(name))
		if b.timedCount > 0 {
			deadlineMs, at = stampAt(ref, at)
		}
		value, _ = pack.At(ref, at)
	}
	return value, deadlineMs
}

func (b *box) element(ref arena.Ref) Element {
	name := nameAt(ref)
	value, deadlineMs := b.after(ref, name)
	return Element{name, value, deadlineMs}
}

func (b *box) newBlock(element Element) arena.Ref {
	size := element.sizeBytes(b.paired)
	ref := b.heap.Alloc(size)
	element.put(ref.Bytes(size), b.paired)
	b.blockBytes += arena.Fit(size)
	if element.DeadlineMs != 0 {
		b.timedCount++
	}
	return ref
}

func (b *box) freeBlock(ref arena.Ref, element Element) {
	b.blockBytes -= arena.Fit(element.sizeBytes(b.paired))
	if element.DeadlineMs != 0 {
		b.timedCount--
	}
	b.heap.Free(ref)
}

func (b *box) insert(hash uint64, element Element) {
	ref := b.newBlock(element)
	if b.table.Insert(hash, ref); element.DeadlineMs != 0 {
		b.table.Schedule(hash, ref, element.DeadlineMs)
	}
}

// replace gives a hash's field another value, in place if its block allows.
func (b *box) replace(p *Place, value []byte) {
	b.table.Preserve(p.hash, p.ref)
	if len(value) == len(p.Value) {
		copy(p.Value, value)
		return
	}
	element := Element{p.name, value, p.DeadlineMs}
	if size := element.sizeBytes(true); arena.Fit(size) == arena.Fit(p.element().sizeBytes(true)) {
		pack.Put(p.ref.Bytes(size), size-pack.Size(len(value)), value)
		return
	}
	b.table.Replace(p.hash, p.ref, b.newBlock(element))
	b.freeBlock(p.ref, p.element())
}

func (b *box) remove(hash uint64, ref arena.Ref, element Element) {
	b.table.Preserve(hash, ref)
	b.table.Remove(hash, ref)
	b.freeBlock(ref, element)
}

func (b *box) Index() *index.Table { return &b.table }

func (b *box) Free() (done bool) { return b.table.Free() }

func (b *box) Compact(cursor uint64) uint64 { return uint64(b.table.Compact(uint32(cursor), nil)) }

func (b *box) SizeBytes() int { return boxOverheadBytes + b.table.SizeBytes() + b.blockBytes }

func (b *box) Clone(heap *arena.Heap) store.Box {
	clone := newBox(heap, b.paired)
	for ref := range b.table.All() {
		element := b.element(ref)
		clone.insert(index.Hash(element.Name), element)
	}
	return clone
}
