package save_test

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	// The first keys of each kind are filled to be large, and are changed most.
	keysPerKind, largeKeys = 60, 2
	largeLen               = 4000
	kinds                  = store.Stream + 1
	// idBaseMs is late enough that no server takes a producer's token to have expired.
	idBaseMs = 1 << 43
)

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

func (w *world) name() []byte { return strconv.AppendInt(nil, w.random.Int64N(2*largeLen), 10) }

func (w *world) text() []byte {
	return []byte(strings.Repeat(strconv.Itoa(w.random.IntN(1000)), 1+w.random.IntN(1<<w.random.IntN(6))))
}

// element is now and then too long for the room in a list's chunk.
func (w *world) element() []byte {
	if w.oneIn(40) {
		return make([]byte, w.random.IntN(5000))
	}
	return w.text()
}

// deadlineMs is soon or, with half the chance, beyond any test.
func (w *world) deadlineMs() int64 {
	return w.tx.NowMs() + 1 + w.random.Int64N(200) + w.random.Int64N(2)*1e9
}

// fill brings the large keys up to size, and makes some of the small.
func (w *world) fill() {
	for kind := range kinds {
		for n := range keysPerKind {
			w.do(func() {
				w.tx.Select(n % 2)
				e := w.write(fmt.Sprint(kind, n), kind)
				for w.grow(e, kind); n < largeKeys && e.SizeBytes() < largeLen*30; {
					for range 100 {
						w.grow(e, kind)
					}
				}
			})
		}
	}
}

func (w *world) pick(kind store.Kind) *store.Entry {
	n := w.random.IntN(largeKeys)
	if w.tx.Select(n % 2); w.oneIn(3) {
		n = w.random.IntN(keysPerKind)
		w.tx.Select(w.random.IntN(databases))
	}
	return w.write(fmt.Sprint(kind, n), kind)
}

// change runs one random command. One in about rarity is a whole key's, and fewer a database's.
func (w *world) change(rarity int) {
	w.do(func() {
		kind := store.Kind(w.random.IntN(int(kinds)))
		switch {
		case w.oneIn(20 * rarity):
			if a, b := w.random.IntN(databases), w.random.IntN(databases); a == b {
				w.tx.Flush(a)
			} else {
				w.tx.Swap(a, b)
			}
		case w.oneIn(5 * rarity):
			first := slot.ID(w.random.IntN(slot.Count / 2))
			w.tx.DropSlots(slot.Set{{First: first, Last: first + slot.ID(w.random.IntN(slot.Count/4))}})
		case w.oneIn(rarity):
			w.changeKey(kind)
		default:
			if e := w.pick(kind); !e.Exists() || w.oneIn(2) {
				w.grow(e, kind)
			} else {
				w.edit(e)
			}
		}
	})
}

func (w *world) changeKey(kind store.Kind) {
	e := w.pick(kind)
	db := w.tx.DB()
	if !e.Exists() {
		return
	}
	switch roll := w.random.IntN(6); roll {
	case 0:
		e.Delete()
	case 1:
		e.SetDeadline(w.deadlineMs())
	case 2:
		if e.SetString(w.text(), 0); kind != store.String {
			e.Delete()
		}
	default:
		if dst := w.pick(kind); string(dst.Name()) == string(e.Name()) && db == w.tx.DB() {
			return
		} else if roll == 3 {
			e.CopyTo(dst)
		} else {
			e.MoveTo(dst)
		}
	}
}

func (w *world) grow(e *store.Entry, kind store.Kind) {
	switch kind {
	case store.List:
		list.Of(e).Push(list.End(w.random.IntN(2)), w.element())
	case store.Set:
		set.Of(e).Add(append(w.name(), w.text()[:w.random.IntN(2)]...))
	case store.ZSet:
		zset.Of(e).Add(w.name(), float64(w.random.IntN(1000))/4, 0)
	case store.Hash:
		hash.Of(e).Set(w.name(), w.text())
	case store.Stream:
		w.growStream(e)
	default:
		at, text := len(e.Bytes()), w.text()
		copy(e.Patch(at, len(text))[at:], text)
	}
}

// many is how much of n a removal takes: seldom more than a little.
func (w *world) many(n int) int {
	if w.oneIn(60) {
		return w.random.IntN(n + 1)
	}
	return min(w.random.IntN(3), n)
}

func (w *world) edit(e *store.Entry) {
	switch e.Kind() {
	case store.List:
		w.editList(list.Of(e))
	case store.Set:
		for range w.many(set.Of(e).Len()) {
			set.Of(e).RemoveAt(set.Of(e).Random())
		}
	case store.ZSet:
		z := zset.Of(e)
		first := w.random.IntN(z.Len())
		z.RemoveSpan(zset.Span{First: first, Count: w.many(z.Len() - first)})
		z.Remove(w.name())
	case store.Hash:
		if place := hash.Of(e).Find(w.name()); place.Found && w.oneIn(2) {
			place.SetDeadline(w.deadlineMs())
		} else {
			place.Remove()
		}
	case store.Stream:
		w.editStream(e, stream.Of(e))
	default:
		if at, text := w.random.IntN(len(e.Bytes())), w.text(); w.oneIn(20) {
			e.Splice(0, 0, 0)[at]++
		} else {
			copy(e.Patch(at, len(text))[at:], text)
		}
	}
}

func (w *world) editList(l list.List) {
	switch end := list.End(w.random.IntN(2)); w.random.IntN(5) {
	case 0:
		l.Set(w.random.IntN(l.Len()), w.element())
	case 1:
		l.Insert(w.random.IntN(l.Len()), w.element())
	case 2:
		l.Remove(end, []byte(string(l.At(w.random.IntN(l.Len())))), 2)
	default:
		l.Drop(end, w.many(l.Len()))
	}
}

func (w *world) growStream(e *store.Entry) {
	if !e.Exists() {
		e.SetBox(stream.New(e.Heap(), stream.DefaultRetention()))
	}
	s := stream.Of(e)
	id := stream.ID{Ms: max(s.Totals().LastID.Ms, idBaseMs) + 1}
	s.Append(id, [][]byte{[]byte("fg")[:1+w.random.IntN(2)], w.text()}, stream.BlockLimits{Entries: 20})
	if w.oneIn(3) {
		w.deliver(w.group(s), id)
	}
}

func (w *world) group(s *stream.Stream) *stream.Group {
	name := fmt.Append(nil, "group", w.random.IntN(2))
	if g := s.Group(name); g != nil {
		return g
	}
	return s.AddGroup(name)
}

func (w *world) consumer(g *stream.Group) *stream.Consumer {
	name := fmt.Append(nil, "consumer", w.random.IntN(2))
	c := g.Consumer(name)
	if c == nil {
		c = g.AddConsumer(name, w.tx.NowMs())
	}
	g.SetTimes(c, w.tx.NowMs(), w.tx.NowMs()-w.random.Int64N(2))
	return c
}

func (w *world) deliver(g *stream.Group, id stream.ID) {
	p := stream.Pending{ID: id, Deliveries: w.random.Int64N(9)}
	if !w.oneIn(4) {
		p.Owner, p.DeliveredMs = w.consumer(g), w.tx.NowMs()
	}
	g.SetPending(p)
}

func (w *world) editStream(e *store.Entry, s *stream.Stream) {
	e.Changed()
	g, id := w.group(s), stream.ID{Ms: idBaseMs + 1 + w.random.Uint64N(s.Totals().LastID.Ms-idBaseMs)}
	switch roll := w.random.IntN(200); {
	case roll == 0:
		s.RemoveGroup(w.tx, g)
	case roll == 1:
		g.RemoveConsumer(w.tx, w.consumer(g))
	case roll == 2:
		s.EnsureProducers().Record([]byte("producer"), fmt.Append(nil, s.EnsureProducers().Added), id, 0)
	case roll < 50:
		s.Trim(w.tx, &stream.Trim{MaxLen: int64(s.Len() - w.many(s.Len())), References: stream.References(w.random.IntN(4) % 3)})
	case roll < 100:
		s.Delete(id)
	case roll < 150:
		w.deliver(g, id)
	default:
		for p := range g.PendingFrom(id, nil) {
			if g.Ack(p.ID); w.oneIn(2) {
				break
			}
		}
	}
}

// tidy does what the janitor would.
func (w *world) tidy(sweeper *store.Sweeper) {
	w.tx.SetClock(w.tx.NowMs() + 1)
	sweeper.Step(w.tx)
	w.tx.Commit()
	w.ks.Reap()
	if w.oneIn(50) {
		w.ks.StartCompaction()
	}
	for range 20 {
		w.tx.Compact()
	}
}

// makeWaste leaves enough holes among blocks of all small sizes to start a compaction.
// work runs while those are filled, so that its blocks are scattered among them.
func (w *world) makeWaste(work func()) {
	heap := w.tx.Scratch(store.String).Heap()
	w.tx.EndCommand()
	var free []func()
	for size := 8; size < 6000; size += 8 + size/32 {
		for i := range (128 << 10) / size {
			if block := heap.Alloc(size); i%4 == 0 {
				heap.Free(block)
			} else {
				free = append(free, func() { heap.Free(block) })
			}
		}
	}
	work()
	for _, f := range free {
		f()
	}
}
