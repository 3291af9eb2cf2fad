package list

import (
	"iter"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
)

// capture is a store.Capture whose pieces are the chunks that a box had. A chunk
// that is still owed neither changes nor moves, so a copy of its description will do.
type capture struct {
	box    *box
	pieces []piece
	next   int
	save   func(number int, elements iter.Seq[[]byte])
}

type piece struct {
	block     arena.Ref // 0 once it is no longer owed
	low, high int32
	// dropped is set if the list has let go of the block, for the capture to free.
	dropped bool
}

// Capture starts one of a boxed list. Each piece has a number, which gives its
// place. Those that steps save ascend, and one that a writer saves is after them.
func (l List) Capture(save func(number int, elements iter.Seq[[]byte])) store.Capture {
	b := l.box()
	b.capture = &capture{box: b, pieces: make([]piece, b.chunks.len), save: save}
	for i := range b.chunks.len {
		c := b.chunks.at(i)
		c.piece, b.capture.pieces[i] = int32(i), piece{block: c.block, low: c.low, high: c.high}
	}
	return b.capture
}

// owes reports whether a chunk is yet to be saved. The receiver may be nil.
func (k *capture) owes(c *chunk) bool {
	return k != nil && int(c.piece) < len(k.pieces) && k.pieces[c.piece].block == c.block
}

// preserve must be called before a chunk's block changes or is freed.
func (b *box) preserve(c *chunk) {
	if b.capture != nil {
		b.capture.preserve(c)
	}
}

func (k *capture) preserve(c *chunk) {
	if k.owes(c) {
		k.savePiece(int(c.piece))
	}
}

// surrender gives a chunk's block to the capture, if it is owed, in place of freeing it.
func (b *box) surrender(c *chunk) {
	if b.capture.owes(c) {
		b.capture.pieces[c.piece].dropped = true
		b.blockBytes -= int(c.capacity)
		*c = chunk{}
	}
}

func (k *capture) savePiece(number int) {
	p := &k.pieces[number]
	r := run(p.block.Bytes(int(p.high))[p.low:])
	k.save(number, func(yield func([]byte) bool) {
		for j := (joint{}); j.at < len(r)-1; {
			var element []byte
			if element, j = r.next(j); !yield(element) {
				return
			}
		}
	})
	k.forget(p)
}

func (k *capture) forget(p *piece) {
	if p.dropped {
		k.box.heap.Free(p.block)
	}
	*p = piece{}
}

// Step implements store.Capture.
func (k *capture) Step() (done bool) {
	for k.next < len(k.pieces) && k.pieces[k.next].block == 0 {
		k.next++
	}
	if k.next < len(k.pieces) {
		k.savePiece(k.next)
	}
	return k.ended()
}

// Skip implements store.Capture.
func (k *capture) Skip() (done bool) {
	for end := min(k.next+chunksPerStep, len(k.pieces)); k.next < end; k.next++ {
		k.forget(&k.pieces[k.next])
	}
	return k.ended()
}

func (k *capture) ended() bool {
	if k.next == len(k.pieces) {
		k.box.capture = nil
	}
	return k.box.capture == nil
}
