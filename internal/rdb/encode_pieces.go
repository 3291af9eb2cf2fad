package rdb

import (
	"iter"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// Place says where a piece belongs in its value.
type Place struct {
	section int
	id      stream.ID
}

// Before reports whether a piece at p precedes one at other. The zero Place is the first.
func (p Place) Before(other Place) bool {
	return p.section < other.section || p.section == other.section && p.id.Less(other.id)
}

// Pieces receives a value in pieces, under its lock. The value is all of them in
// the order of their places, and within a place in the order of their coming.
//
// The pieces of one step of the Capture share a place. Nothing that comes later
// belongs before it.
type Pieces interface {
	// Begin returns a buffer to append a piece to, and End takes it back.
	Begin() []byte
	End(at Place, buffer []byte)
}

// largeBoxBytes is the most that is worth encoding in one go, under a lock, and
// largeStringBytes the same for what only needs copying.
const (
	largeBoxBytes    = 32 << 10
	largeStringBytes = 64 << 10
)

// IsLarge reports whether an existing key's value is one for Capture.
func IsLarge(e *store.Entry) bool {
	if value := e.Bytes(); value != nil {
		return len(value) >= largeStringBytes && e.Kind() == store.String
	}
	switch box := e.Box().(type) {
	case store.IndexedBox:
		// SizeBytes walks the index's directory.
		return box.Index().Len() > largeBoxBytes/8 || box.SizeBytes() > largeBoxBytes
	default:
		return box.SizeBytes() > largeBoxBytes
	}
}

// Capture is AppendValue for a large value, in a store.Saver.
func (enc Encoder) Capture(out Pieces, e *store.Entry, t Type) store.Capture {
	// end finishes a piece that may go anywhere after the count, and returns its size.
	end := func(before, after []byte) int {
		out.End(Place{}, after)
		return len(after) - len(before)
	}
	count := func(n int) { out.End(Place{}, appendCount(out.Begin(), n)) }
	switch e.Kind() {
	case store.List:
		count(list.Of(e).Len())
		return list.Of(e).Capture(func(number int, elements iter.Seq[[]byte]) {
			dst := out.Begin()
			for element := range elements {
				dst = enc.AppendBytes(dst, element)
			}
			out.End(Place{section: number}, dst)
		})
	case store.Set:
		count(dict.OfNames(e).Len())
		return dict.OfNames(e).Capture(func(member dict.Element) int {
			dst := out.Begin()
			return end(dst, enc.AppendBytes(dst, member.Name))
		})
	case store.ZSet:
		count(zset.Of(e).Len())
		return zset.Of(e).Capture(func(member []byte, score float64) int {
			dst := out.Begin()
			return end(dst, enc.appendMember(dst, member, score, t))
		})
	case store.Hash:
		// Only a walk could find the earliest deadline, and any time before it will do.
		const baseMs = 1
		out.End(Place{}, appendHashHead(out.Begin(), hash.Of(e), baseMs, t))
		return hash.Of(e).Capture(func(field dict.Element) int {
			dst := out.Begin()
			return end(dst, enc.appendField(dst, field, baseMs, t))
		})
	case store.Stream:
		return enc.captureStream(out, e.Tx(), stream.Of(e), t)
	default:
		w := &stringWriter{out: out, sizeBytes: len(e.Bytes())}
		w.packing = enc.Compress && w.sizeBytes <= maxGatheredBytes
		return e.CaptureString(w.add)
	}
}

// maxGatheredBytes is the longest string that is compressed in pieces. The result
// is held in memory, since its length comes before it.
const maxGatheredBytes = 4 << 20

// stringWriter writes a string that comes in pieces.
type stringWriter struct {
	out                 Pieces
	sizeBytes, gotBytes int
	packing             bool
	packed              []byte
}

func (w *stringWriter) add(piece []byte) {
	dst, isFirst := w.out.Begin(), w.gotBytes == 0
	w.gotBytes += len(piece)
	if w.packing {
		// Pieces in LZF can be joined. The first says whether that is worth it.
		before := len(w.packed)
		if w.packed = pack(w.packed, piece); len(w.packed) == before && isFirst {
			w.packing = false
		} else if len(w.packed) == before {
			w.packed = appendLiterals(w.packed, piece)
		}
	}
	switch {
	case !w.packing && isFirst:
		dst = append(appendCount(dst, w.sizeBytes), piece...)
	case !w.packing:
		dst = append(dst, piece...)
	case w.gotBytes == w.sizeBytes:
		dst = append(appendPackedHeader(dst, len(w.packed), w.sizeBytes), w.packed...)
	}
	w.out.End(Place{}, dst)
}

func (enc Encoder) captureStream(out Pieces, tx *store.Tx, s *stream.Stream, t Type) store.Capture {
	w := &streamWriter{Encoder: enc, tx: tx, t: t}
	// The runs take the odd sections, and what comes between them the even.
	var runs []stream.Run
	w.dst = out.Begin()
	w.run = func(r stream.Run) {
		out.End(Place{section: 2 * len(runs)}, w.dst)
		runs, w.dst = append(runs, r), out.Begin()
	}
	w.stream(s)
	out.End(Place{section: 2 * len(runs)}, w.dst)
	return s.Capture(runs, func(run int, first stream.ID, fill func()) {
		w.dst = out.Begin()
		fill()
		out.End(Place{2*run + 1, first}, w.dst)
		w.dst = nil
	})
}
