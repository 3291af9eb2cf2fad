package store

import (
	"time"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// stringPieceBytes is the size of each piece of a captured string but the last.
const stringPieceBytes = 64 << 10

// heldString is the part of a heldValue that only a string needs.
type heldString struct {
	// sizeBytes is its length at the cut. savedBytes is how far the steps have come.
	sizeBytes, savedBytes int
	// originals has, by offset, a copy of each piece that was patched while it was owed.
	originals map[int]arena.Ref
}

func (h *heldString) pieceBytes(offset int) int { return min(h.sizeBytes-offset, stringPieceBytes) }

// CaptureString starts a Capture of a string of 64 KB or more, for a Saver to
// return. Its pieces come in order, and only from Step.
func (e *Entry) CaptureString(save func(piece []byte)) Capture {
	return &stringCapture{ks: e.tx.ks, save: save}
}

type stringCapture struct {
	ks   *Keyspace
	save func(piece []byte)
}

// held returns the value that the walk is in.
func (c *stringCapture) held() *heldValue { return c.ks.snapshot.nextValue(c.ks.snapshot.unwalked[0]) }

func (c *stringCapture) Step() (done bool) {
	v := c.held()
	at, size := v.savedBytes, v.pieceBytes(v.savedBytes)
	if original, patched := v.originals[at]; patched {
		c.save(original.Bytes(size))
		c.dropOriginal(v, at)
	} else {
		// Compaction may have moved the record since the last step.
		c.save(v.current().value()[at : at+size])
	}
	v.savedBytes += size
	return v.savedBytes == v.sizeBytes
}

func (c *stringCapture) Skip() (done bool) {
	const piecesPerStep = 16
	v, dropped := c.held(), 0
	for at := range v.originals {
		c.dropOriginal(v, at)
		if dropped++; dropped == piecesPerStep {
			break
		}
	}
	return len(v.originals) == 0
}

func (c *stringCapture) dropOriginal(v *heldValue, offset int) {
	v.key.table.heap.Free(v.originals[offset])
	c.ks.retain(v, -arena.Fit(v.pieceBytes(offset)))
	delete(v.originals, offset)
}

// keepOriginals copies those pieces of a captured string that are owed, and that
// have bytes from one offset up to another.
func (e *Entry) keepOriginals(from, to int) {
	defer e.tx.countSaving(time.Now())
	s := e.tx.ks.snapshot
	s.mu.Lock()
	v := s.held[keyInTable{e.table, string(e.key.Name)}]
	s.mu.Unlock()
	if to = min(to, v.sizeBytes); from >= to {
		return
	}
	if v.originals == nil {
		v.originals = map[int]arena.Ref{}
	}
	for at := max(from-from%stringPieceBytes, v.savedBytes); at < to; at += stringPieceBytes {
		if size := v.pieceBytes(at); v.originals[at] == 0 {
			v.originals[at] = e.table.heap.Alloc(size)
			copy(v.originals[at].Bytes(size), e.rec.value()[at:])
			e.tx.ks.retain(v, arena.Fit(size))
		}
	}
}

// surrenderString gives a captured string's record to the walk, and the key a new
// one with as many of its bytes as are still wanted.
func (e *Entry) surrenderString(keptBytes int) {
	old, name := e.rec, keyOfRecord(arena.Ref(e.rec))
	v := e.detach()
	v.record = old
	e.tx.ks.retain(v, old.blockBytes())
	size := recordHeaderBytes(len(name), keptBytes, old.deadlineMs() != 0) + len(name) + keptBytes
	e.rec = record(e.table.heap.Alloc(size))
	body := arena.Ref(e.rec).Bytes(size)[e.rec.writeHeader(old.flags(), old.access(), len(name), keptBytes, old.deadlineMs()):]
	copy(body[copy(body, name):], old.value())
	e.table.records.Replace(e.key.Hash, arena.Ref(old), arena.Ref(e.rec))
}
