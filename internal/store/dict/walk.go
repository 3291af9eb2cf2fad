package dict

import (
	"iter"

	"github.com/quoitdb/quoit/internal/store/arena"
)

// All yields every name and value, and calls Tx.Step as it goes. The collection
// must not change meanwhile.
func (d Dict) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		d.walk(func(_ Position, name, value []byte) bool { return yield(name, value) })
	}
}

func (d Dict) walk(yield func(p Position, name, value []byte) bool) {
	tx := d.e.Tx()
	if data := d.e.Bytes(); data != nil {
		for at := firstAt(data); at < len(data); {
			name, value, end := d.next(data, at)
			if tx.Step(); !yield(Position(at), name, value) {
				return
			}
			at = end
		}
	} else if d.e.Exists() {
		b := d.box()
		for ref := range b.table.All() {
			name, value := b.element(ref)
			if tx.Step(); !yield(Position(ref), name, value) {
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
	b, next := d.box(), uint32(cursor)
	for {
		next = b.table.Scan(next, count, func(ref arena.Ref) {
			d.e.Tx().Step()
			visit(b.element(ref))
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
	if data := d.e.Bytes(); data != nil {
		name, value, _ = d.next(data, int(p))
		return name, value
	}
	return d.box().element(arena.Ref(p))
}

// Positions yields every element's position, in the order of All.
func (d Dict) Positions() iter.Seq[Position] {
	return func(yield func(Position) bool) {
		d.walk(func(p Position, _, _ []byte) bool { return yield(p) })
	}
}

// Random returns the position of any element, each as likely as another. The
// collection must not be empty.
func (d Dict) Random() Position {
	random, data := d.e.Tx().Rand(), d.e.Bytes()
	if data == nil {
		return Position(d.box().table.Random(random))
	}
	at := firstAt(data)
	for range random.IntN(packedLen(data)) {
		_, _, at = d.next(data, at)
	}
	return Position(at)
}

// Drawer returns Random for use many times over, each in constant time. The
// collection must not change meanwhile.
func (d Dict) Drawer() func() Position {
	if d.e.Bytes() == nil {
		return d.Random
	}
	positions := make([]Position, 0, d.Len())
	for p := range d.Positions() {
		positions = append(positions, p)
	}
	return func() Position { return positions[d.e.Tx().Rand().IntN(len(positions))] }
}
