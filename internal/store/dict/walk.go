package dict

import (
	"iter"
	"slices"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/pack"
)

// All yields every name and value, and calls Tx.Step as it goes. The collection
// must not change meanwhile.
func (d Dict) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		d.walk(d.e.Tx().ExpiryMs(), func(_ Position, name, value []byte, _ int64) bool { return yield(name, value) })
	}
}

// Stored is All with deadlines, and with the expired fields that are yet to be
// removed. It is what a snapshot saves.
func (d Dict) Stored() iter.Seq[Element] {
	return func(yield func(Element) bool) {
		d.walk(0, func(_ Position, name, value []byte, deadlineMs int64) bool {
			return yield(Element{name, value, deadlineMs})
		})
	}
}

// Capture starts one of a boxed value. Its pieces are the elements that Stored would
// yield, in no order. save returns roughly how much it copied.
func (d Dict) Capture(save func(Element) (sizeBytes int)) store.Capture {
	b := d.box()
	return b.table.Capture(func(ref arena.Ref) int { return save(b.element(ref)) })
}

// walk yields the elements that are not due before nowMs.
func (d Dict) walk(nowMs int64, yield func(p Position, name, value []byte, deadlineMs int64) bool) {
	tx := d.e.Tx()
	if data := d.e.Bytes(); data != nil {
		timed := d.e.HasTimedFields()
		for at := firstAt(data); at < len(data); {
			var value []byte
			var deadlineMs int64
			name, end := pack.Next(data, at)
			if timed {
				deadlineMs, end = nextStamp(data, end)
			}
			if d.paired {
				value, end = pack.Next(data, end)
			}
			if tx.Step(); !dueBefore(deadlineMs, nowMs) && !yield(Position(at), name, value, deadlineMs) {
				return
			}
			at = end
		}
	} else if d.e.Exists() {
		b := d.box()
		for ref := range b.table.All() {
			name := nameAt(ref)
			value, deadlineMs := b.after(ref, name)
			if tx.Step(); !dueBefore(deadlineMs, nowMs) && !yield(Position(ref), name, value, deadlineMs) {
				return
			}
		}
	}
}

// Scan visits about count elements from a cursor, or all of a packed value's,
// and returns the next cursor. The first cursor is 0, and so is the one after the
// last. An element that stays throughout is visited exactly once.
func (d Dict) Scan(cursor uint64, count int, visit func(name, value []byte)) uint64 {
	if d.e.Box() == nil {
		for name, value := range d.All() {
			visit(name, value)
		}
		return 0
	}
	b, tx, next := d.box(), d.e.Tx(), uint32(cursor)
	for {
		next = b.table.Scan(next, count, func(ref arena.Ref) {
			tx.Step()
			name := nameAt(ref)
			if value, deadlineMs := b.after(ref, name); !dueBefore(deadlineMs, tx.ExpiryMs()) {
				visit(name, value)
			}
			count--
		})
		if next == 0 || count <= 0 {
			return uint64(next)
		}
	}
}

// Position identifies an element until the collection next changes.
type Position uint64

// At returns the element at a position.
func (d Dict) At(p Position) (name, value []byte) {
	element := d.elementAt(p)
	return element.Name, element.Value
}

func (d Dict) elementAt(p Position) Element {
	if data := d.e.Bytes(); data != nil {
		element, _ := d.next(data, int(p))
		return element
	}
	return d.box().element(arena.Ref(p))
}

// Positions yields every element's position, in the order of All.
func (d Dict) Positions() iter.Seq[Position] {
	return func(yield func(Position) bool) {
		d.walk(d.e.Tx().ExpiryMs(), func(p Position, _, _ []byte, _ int64) bool { return yield(p) })
	}
}

// Random returns the position of any element, each as likely as another. The
// collection must not be empty.
func (d Dict) Random() Position {
	if !d.mayHaveExpired() {
		return d.randomStored()
	}
	// Listing the live fields is worth its cost only if few of them are.
	const tries = 100
	for range tries {
		if p := d.randomStored(); !d.elementAt(p).dueBefore(d.e.Tx().ExpiryMs()) {
			return p
		}
	}
	return d.listDrawer()()
}

func (d Dict) randomStored() Position {
	random, data := d.e.Tx().Rand(), d.e.Bytes()
	if data == nil {
		return Position(d.box().table.Random(random))
	}
	at := firstAt(data)
	for range random.IntN(packedLen(data)) {
		if _, at = pack.Next(data, at); d.paired {
			_, at = nextStamp(data, at)
			_, at = pack.Next(data, at)
		}
	}
	return Position(at)
}

// Drawer returns Random for use many times over, each in constant time. The
// collection must not change meanwhile.
func (d Dict) Drawer() func() Position {
	if d.e.Bytes() == nil && d.Len() >= d.StoredLen()/4 {
		return d.Random
	}
	return d.listDrawer()
}

func (d Dict) listDrawer() func() Position {
	positions := slices.AppendSeq(make([]Position, 0, d.Len()), d.Positions())
	return func() Position { return positions[d.e.Tx().Rand().IntN(len(positions))] }
}
