package resp

// Item is one reply, or the start of an aggregate whose elements follow it.
type Item struct {
	// Kind is the type byte that the reply would have in the writer's protocol.
	// A RESP2 null is '$' or '*' with an Int of -1.
	Kind byte
	// Int is an integer, a boolean's 1 or 0, or an aggregate's length: for a
	// map, its number of pairs.
	Int int64
	// Float is a double's value.
	Float float64
	// start and end place its text, if it has any, in the tape.
	start, end int
}

// itemBytes is what an Item counts towards the writer's limit.
const itemBytes = 40

// Tape holds replies as values rather than encoded, for a caller in the same process.
type Tape struct {
	Items []Item
	text  []byte
}

// Text returns an item's text, valid until the tape is next recorded on. A
// verbatim string's has no format prefix.
func (t *Tape) Text(item *Item) []byte { return t.text[item.start:item.end] }

// Record empties a tape and sends it all that is written from now on. Len then
// counts items, Bytes is empty, and Raw may not be used.
func (w *Writer) Record(t *Tape) {
	const keptBytes = 1 << 20
	if cap(t.text)+cap(t.Items)*itemBytes > keptBytes {
		*t = Tape{}
	}
	t.Items, t.text = t.Items[:0], t.text[:0]
	// With no buffer, every write takes its slow path, which comes here.
	w.buf, w.tape, w.overflowed = nil, t, false
}

// record adds an item, if the writer is recording and within its limit.
func record[T string | []byte](w *Writer, kind byte, n int64, text T) {
	t := w.tape
	if t == nil {
		return
	}
	if w.Expect(len(t.text) + len(t.Items)*itemBytes + len(text)); !w.overflowed {
		start := len(t.text)
		t.text = append(t.text, text...)
		t.Items = append(t.Items, Item{Kind: kind, Int: n, start: start, end: len(t.text)})
	}
}
