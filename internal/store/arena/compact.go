package arena

import (
	"cmp"
	"slices"
)

// A compaction has three steps. BeginCompaction picks the emptiest spans and
// stops allocating from them. The owners of the data then offer every block to
// Move, since only they know what refers to it. A span goes back to the pool
// when its last block leaves, and EndCompaction reopens any that did not empty.

// BeginCompaction picks as many spans as the others have room to take in.
func (a *Arena) BeginCompaction() {
	var spans []*span
	for i := range a.heaps {
		h := &a.heaps[i]
		for id := range h.bins {
			h.mu.Lock()
			spans = h.pickSpans(id, spans[:0])
			h.mu.Unlock()
		}
	}
}

// maxCandidates bounds the time that one bin's choice holds the heap's mutex.
const maxCandidates = 1 << 14

func (h *Heap) pickSpans(id int, spans []*span) []*span {
	bin, blocks := &h.bins[id], classes[id].blocks
	if bin.freeBlocks < blocks {
		return spans
	}
	freeBlocks := 0
	for r := bin.open.head; r != 0 && len(spans) < maxCandidates; r = As[span](r).next {
		spans = append(spans, As[span](r))
		freeBlocks += blocks - int(As[span](r).used)
	}
	slices.SortFunc(spans, func(a, b *span) int { return cmp.Compare(a.used, b.used) })
	for _, s := range spans[:freeBlocks/blocks] {
		if s.used == 0 {
			h.dropSpan(s)
			continue
		}
		bin.open.remove(s)
		bin.draining.push(s)
		s.draining.Store(true)
	}
	return spans
}

// EndCompaction reopens the spans that still hold blocks.
func (a *Arena) EndCompaction() {
	a.eachHeap(func(h *Heap) {
		for id := range h.bins {
			for bin := &h.bins[id]; bin.draining.head != 0; {
				s := bin.draining.first()
				bin.draining.remove(s)
				s.draining.Store(false)
				bin.open.push(s)
			}
		}
	})
}

// Move returns where a live block is to be from now on. If a compaction wants
// it out of its span, that is a copy, and the block is freed. Otherwise it is
// the block itself, whose memory is not touched.
func (h *Heap) Move(block Ref) Ref {
	// A lone block's span record is all zeroes, so it is never draining.
	s := spanOf(block)
	if !s.draining.Load() {
		return block
	}
	size := classes[s.class].blockBytes
	moved := h.arena.heaps[s.heap].Alloc(size)
	copy(moved.Bytes(size), block.Bytes(size))
	h.Free(block)
	return moved
}
