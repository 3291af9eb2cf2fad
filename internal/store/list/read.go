package list

import (
	"iter"

	"github.com/quoitdb/quoit/internal/resp"
)

// Peek returns the element at an end of a list that is not empty.
func (l List) Peek(end End) []byte {
	var r run
	if value := l.e.Bytes(); value != nil {
		r, _ = unpack(value)
	} else {
		r = l.box().chunks.edge(end).run()
	}
	element, _ := r.pass(end, r.edge(end))
	return element
}

// At returns the element at an index, which must exist.
func (l List) At(index int) (element []byte) {
	l.stretches(Front, index, 1, func(r run, j joint, _ int) bool {
		element, _ = r.next(j)
		return false
	})
	return element
}

// All yields every element from the front. The list must not change meanwhile.
func (l List) All() iter.Seq[[]byte] { return l.From(Front) }

// From yields every element from an end. The list must not change meanwhile.
func (l List) From(end End) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { l.walk(end, yield) }
}

func (l List) walk(from End, yield func([]byte) bool) {
	tx := l.e.Tx()
	l.stretches(from, 0, l.Len(), func(r run, j joint, n int) bool {
		for range n {
			var element []byte
			if element, j = r.pass(from, j); !yield(element) {
				return false
			}
			tx.Step()
		}
		return true
	})
}

// Reply writes an array of the count elements that a walk from an end meets
// after skipping some. They must exist.
func (l List) Reply(w *resp.Writer, from End, skip, count int) {
	tx := l.e.Tx()
	w.Array(count)
	l.stretches(from, skip, count, func(r run, j joint, n int) bool {
		for range n {
			var element []byte
			if from == Front { // this is pass by hand, which saves a call
				element, j = r.next(j)
			} else {
				element, j = r.previous(j)
			}
			w.Bulk(element)
			tx.Step()
		}
		return !w.Overflowed()
	})
}

// stretches cuts a walk into its parts in each run: n elements from a joint.
func (l List) stretches(from End, skip, count int, visit func(r run, j joint, n int) bool) {
	if count == 0 {
		return
	}
	if value := l.e.Bytes(); value != nil {
		r, total := unpack(value)
		visit(r, r.seek(from, skip, total), count)
		return
	}
	b := l.box()
	index, step := skip, 1
	if from == Back {
		index, step = b.len()-1-skip, -1
	}
	i, skip := b.find(index)
	if from == Back {
		skip = int(b.chunks.at(i).count) - 1 - skip
	}
	for ; count > 0; i, skip = i+step, 0 {
		c := b.chunks.at(i)
		r, n := c.run(), min(count, int(c.count)-skip)
		if !visit(r, r.seek(from, skip, int(c.count)), n) {
			return
		}
		count -= n
	}
}
