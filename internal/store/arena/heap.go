package arena

import "sync"

// A heap's count may run ahead of the arena's rough one by a thousandth, within these bounds.
const (
	minUnpublishedBytes = 512
	maxUnpublishedBytes = 4 << 10
)

// populatedBytes is the size from which a heap may have its pages made resident ahead of use.
const populatedBytes = 8 << 20

// Heap hands out blocks. It is safe for concurrent use, and any heap of an
// arena can free or move the blocks of any other.
type Heap struct {
	mu             sync.Mutex
	arena          *Arena
	id             uint16
	lastClass      uint16 // of the span that was added last
	usedBytes      int64
	publishedBytes int64
	slackBytes     int64 // how far those may differ
	bins           [classCount]bin
}

// bin holds a heap's spans of one class. A full span is on neither list.
type bin struct {
	open       spanList
	draining   spanList
	freeBlocks int
}

// Alloc returns a block of Fit(size) bytes, whose contents are undefined. The
// size must be positive. A block whose size is a multiple of 64 starts on a
// cache line.
func (h *Heap) Alloc(size int) Ref {
	if size > maxSpanBytes {
		return h.allocLone(Fit(size))
	}
	id := classOf(size)
	class, bin := &classes[id], &h.bins[id]
	h.mu.Lock()
	if bin.open.head == 0 {
		h.addSpan(id)
	}
	s := bin.open.first()
	block := s.freed
	if block != 0 {
		s.freed = *As[Ref](block)
	} else {
		block = s.start() + Ref(int(s.cut)*class.blockBytes)
		s.cut++
	}
	if s.used++; int(s.used) == class.blocks {
		bin.open.remove(s)
	}
	bin.freeBlocks--
	h.count(class.blockBytes)
	h.mu.Unlock()
	if Checked {
		markLive(block, class.blockBytes)
	}
	return block
}

// Free takes back a live block.
func (h *Heap) Free(block Ref) {
	if size := headerOf(block).loneBytes; size != 0 {
		h.freeLone(block, size)
		return
	}
	s := spanOf(block)
	class := &classes[s.class]
	if Checked {
		markFreed(block, class.blockBytes)
	}
	h = &h.arena.heaps[s.heap]
	bin := &h.bins[s.class]
	h.mu.Lock()
	*As[Ref](block) = s.freed
	s.freed = block
	if int(s.used) == class.blocks {
		bin.open.push(s)
	}
	s.used--
	bin.freeBlocks++
	h.count(-class.blockBytes)
	// A bin's last small span stays until Trim, or a block that comes and
	// goes would take and return a page each time.
	if s.used == 0 && (bin.freeBlocks > class.blocks || class.pages > 1 || s.draining.Load()) {
		h.dropSpan(s)
	}
	h.mu.Unlock()
}

func (h *Heap) count(deltaBytes int) {
	h.usedBytes += int64(deltaBytes)
	if ahead := h.usedBytes - h.publishedBytes; ahead > h.slackBytes || ahead < -h.slackBytes {
		h.arena.roughlyUsedBytes.Add(ahead)
		h.publishedBytes = h.usedBytes
		h.slackBytes = min(max(h.usedBytes>>10, minUnpublishedBytes), maxUnpublishedBytes)
	}
}

func (h *Heap) addSpan(id int) {
	class := &classes[id]
	start := h.arena.pool.take(class.pages)
	// A large heap that takes page after page for one class will fill this one too.
	if class.pages == 1 && h.lastClass == uint16(id) && h.usedBytes > populatedBytes {
		populate(start, pageBytes)
	}
	h.lastClass = uint16(id)
	records := headerOf(start).spans[pageOf(start):][:class.pages]
	for i := range records {
		records[i] = span{back: uint16(i), class: uint16(id), heap: h.id}
	}
	h.bins[id].open.push(&records[0])
	h.bins[id].freeBlocks += class.blocks
}

func (h *Heap) dropSpan(s *span) {
	class, bin := &classes[s.class], &h.bins[s.class]
	if s.draining.Load() {
		bin.draining.remove(s)
	} else {
		bin.open.remove(s)
	}
	bin.freeBlocks -= class.blocks
	h.arena.pool.give(s.start(), class.pages)
}

func (h *Heap) dropEmptySpans() {
	for id := range h.bins {
		if open := &h.bins[id].open; open.head != 0 && open.first().used == 0 {
			h.dropSpan(open.first())
		}
	}
}

func (h *Heap) allocLone(size int) Ref {
	block := h.arena.pool.takeLone(size)
	h.mu.Lock()
	h.count(size)
	h.mu.Unlock()
	return block
}

func (h *Heap) freeLone(block Ref, size int) {
	h.arena.pool.giveLone(block)
	h.mu.Lock()
	h.count(-size)
	h.mu.Unlock()
}
