package rdb

import (
	"iter"
	"math"

	"github.com/quoitdb/quoit/internal/number"
)

// endMark closes a listpack, a ziplist and a zipmap.
const endMark = 0xff

// element is a string or, if text is nil, an integer, which stands for its digits. One
// more field would keep it out of registers.
type element struct {
	text    []byte
	integer int64
}

func integerElement(n int64) element { return element{integer: n} }

// row reads the elements in one of the compact encodings, each of which is a
// string to the format around it.
type row struct {
	reader
	cut func(*row) element
	// left is how many more elements the header promises, if it is counted.
	left    int64
	counted bool
	// previousBytes is the size of a ziplist's last element.
	previousBytes uint64
	// An intset has a width, and a last integer once it is started.
	widthBytes uint64
	last       int64
	started    bool
}

// encoding checks a compact encoding's frame, and leaves the row inside.
type encoding func(r *row)

// row reads a string in an encoding. The row is valid until the next.
func (d *Decoder) row(open encoding) *row {
	d.lastRow = row{reader: reader{data: d.string(), room: d.room}}
	open(&d.lastRow)
	return &d.lastRow
}

// promise takes a header's count, of which the greatest means that it is unknown.
func (r *row) promise(count uint64) { r.left, r.counted = int64(count), count != math.MaxUint16 }

func (r *row) dropEndMark() {
	if last := len(r.data) - 1; r.require(last >= 0 && r.data[last] == endMark) {
		r.data = r.data[:last]
	}
}

func (r *row) next() element {
	r.left--
	return r.cut(r)
}

func (r *row) text() []byte {
	e := r.next()
	if e.text == nil {
		return r.room.digits(e.integer)
	}
	return e.text
}

func (r *row) integer() int64 {
	e := r.next()
	if e.text == nil {
		return e.integer
	}
	n, ok := number.ParseInt(e.text)
	r.require(ok)
	return n
}

// whole reports whether all of the row has been read, and was as promised.
func (r *row) whole() bool { return !r.failed && len(r.data) == 0 && (!r.counted || r.left == 0) }

// rounds reads a string in an encoding, and yields its row for as long as it has elements.
func (d *Decoder) rounds(open encoding) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		r := d.row(open)
		for len(r.data) > 0 && !d.failed && yield(r) {
			d.tx.Step()
		}
		d.require(r.whole())
	}
}
