// Package arena allocates memory outside the Go heap, where the collector never
// sees it. Blocks must hold no Go pointers.
//
// Memory is mapped in aligned regions and cut into pages. A span is a run of
// pages holding blocks of one size class. The region's first page describes the
// others, so a block's address alone leads to its span:
//
//	region:  | header | span (1 page) | span (3 pages)     | free | ...
//	header:  | size | one span record for each page |
//
// A block too large for a span gets a mapping of its own, with the same header.
// Those apart, nothing is unmapped before Close: free pages are only released
// to the system, so an address that once held a block can always be read.
//
// Lock order: a Heap's mutex, then the page pool's. Both are held briefly.
package arena

import "sync/atomic"

// Arena is a set of heaps that draw on one pool of pages.
type Arena struct {
	heaps []Heap
	pool  pool
	// roughlyUsedBytes trails the heaps' own counts by at most maxUnpublishedBytes each.
	roughlyUsedBytes atomic.Int64
}

// New returns an arena with the given number of heaps. More heaps mean less
// contention, and more partly filled spans.
func New(heaps int) *Arena {
	a := &Arena{heaps: make([]Heap, heaps)}
	for i := range a.heaps {
		a.heaps[i].arena, a.heaps[i].id = a, uint16(i)
	}
	return a
}

// Heap returns one of the heaps; any i will do.
func (a *Arena) Heap(i int) *Heap { return &a.heaps[i%len(a.heaps)] }

// Heaps returns how many there are.
func (a *Arena) Heaps() int { return len(a.heaps) }

// Close unmaps everything. No block may be used afterwards.
func (a *Arena) Close() { a.pool.close() }

// Stats describes an arena's memory.
type Stats struct {
	// UsedBytes is the size of all live blocks.
	UsedBytes int64
	// ReclaimableBytes is what a compaction would give back.
	ReclaimableBytes int64
	// ActiveBytes is the size of all spans.
	ActiveBytes int64
	// MappedBytes is the address space taken.
	MappedBytes int64
}

// Stats returns exact figures. It visits every heap.
func (a *Arena) Stats() Stats {
	stats := Stats{ActiveBytes: a.ActiveBytes(), MappedBytes: a.pool.mappedBytes.Load()}
	a.eachHeap(func(h *Heap) {
		stats.UsedBytes += h.usedBytes
		for id := range h.bins {
			class := &classes[id]
			stats.ReclaimableBytes += int64(h.bins[id].freeBlocks / class.blocks * class.pages * pageBytes)
		}
	})
	return stats
}

// RoughlyUsedBytes is UsedBytes to within a few kilobytes a heap, or less if it is small, in one load.
func (a *Arena) RoughlyUsedBytes() int64 { return a.roughlyUsedBytes.Load() }

// ActiveBytes is Stats().ActiveBytes in one load.
func (a *Arena) ActiveBytes() int64 { return a.pool.activeBytes.Load() }

// IdleBytes is the memory that is free and has not yet been given to the system.
func (a *Arena) IdleBytes() int64 { return a.pool.idleBytes.Load() }

// ReleaseIdle gives the system some megabytes of that memory now.
func (a *Arena) ReleaseIdle() { a.pool.releaseIdle() }

// Trim gives the system the pages that have been free since the last Trim.
func (a *Arena) Trim() {
	a.eachHeap((*Heap).dropEmptySpans)
	a.pool.trim()
}

func (a *Arena) eachHeap(visit func(*Heap)) {
	for i := range a.heaps {
		h := &a.heaps[i]
		h.mu.Lock()
		visit(h)
		h.mu.Unlock()
	}
}
