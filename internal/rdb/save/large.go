package save

import (
	"container/heap"
	"context"
	"sync"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/spool"
	"github.com/quoitdb/quoit/internal/store"
)

// largeValueCostBytes is what starting a capture counts for in a step.
const largeValueCostBytes = 8 << 10

// largeValue puts the pieces of a value in order. It is the store.Capture that the
// walk steps, and the rdb.Pieces of the one that does the work.
type largeValue struct {
	snapshot *Snapshot
	capture  store.Capture

	// The value's lock guards these.
	stepping bool
	buffer   *[]byte // borrowed from Begin to End, by a client

	// These are the walk's. reached is the place of the last piece that a step saved.
	reached rdb.Place
	done    bool

	mu    sync.Mutex
	early pieceHeap
	// latest is the piece that was added to last, unless it has left.
	latest *piece
}

// piece is bytes that were saved before the walk could use them.
type piece struct {
	at rdb.Place
	// number orders the pieces of one place.
	number int
	queue  *spool.Queue
}

func (s *Snapshot) capture(e *store.Entry, t rdb.Type) store.Capture {
	v := &largeValue{snapshot: s}
	v.End(rdb.Place{}, s.encoder.AppendKey(v.Begin(), e, t, s.withUsage))
	v.capture = s.encoder.Capture(v, e, t)
	return v
}

// Begin implements rdb.Pieces.
func (v *largeValue) Begin() []byte {
	if v.stepping {
		return v.snapshot.piece
	}
	v.buffer = v.snapshot.borrow()
	return *v.buffer
}

// End implements rdb.Pieces.
func (v *largeValue) End(at rdb.Place, buffer []byte) {
	if v.stepping {
		v.snapshot.piece, v.reached = buffer, at
		return
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.latest == nil || v.latest.at != at {
		v.early.added++
		v.latest = &piece{at, v.early.added, v.snapshot.spool.NewQueue()}
		heap.Push(&v.early, v.latest)
	}
	*v.buffer = buffer
	v.snapshot.enqueue(v.latest.queue, v.buffer)
	v.buffer = nil
}

// Step implements store.Capture.
func (v *largeValue) Step() (done bool) {
	v.snapshot.value, v.stepping = v, true
	v.done, v.stepping = v.capture.Step(), false
	return v.done
}

// Skip implements store.Capture.
func (v *largeValue) Skip() (done bool) { return v.capture.Skip() }

// gather adds the last step's piece to the dump, among those that were saved early.
func (v *largeValue) gather(ctx context.Context) error {
	s := v.snapshot
	if err := v.drain(ctx, false); err != nil {
		return err
	}
	s.out, s.piece = append(s.out, s.piece...), s.piece[:0]
	if v.done {
		return v.drain(ctx, true)
	}
	return s.flushIfFull(ctx)
}

// drain adds the early pieces up to the place reached, or all.
func (v *largeValue) drain(ctx context.Context, all bool) error {
	for p := v.take(all); p != nil; p = v.take(all) {
		if err := v.snapshot.drain(ctx, p.queue); err != nil {
			return err
		}
	}
	return nil
}

func (v *largeValue) take(all bool) *piece {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.early.Len() == 0 || !all && v.reached.Before(v.early.pieces[0].at) {
		return nil
	}
	p := heap.Pop(&v.early).(*piece)
	if p == v.latest {
		v.latest = nil
	}
	return p
}

// pieceHeap is a heap.Interface with the first piece on top.
type pieceHeap struct {
	pieces []*piece
	added  int
}

func (h *pieceHeap) Len() int      { return len(h.pieces) }
func (h *pieceHeap) Swap(i, j int) { h.pieces[i], h.pieces[j] = h.pieces[j], h.pieces[i] }
func (h *pieceHeap) Push(p any)    { h.pieces = append(h.pieces, p.(*piece)) }

func (h *pieceHeap) Less(i, j int) bool {
	a, b := h.pieces[i], h.pieces[j]
	return a.at.Before(b.at) || a.at == b.at && a.number < b.number
}

func (h *pieceHeap) Pop() any {
	last := len(h.pieces) - 1
	p := h.pieces[last]
	h.pieces[last], h.pieces = nil, h.pieces[:last]
	return p
}
