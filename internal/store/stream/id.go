package stream

import (
	"math"
	"strconv"
)

// ID names an entry. IDs are ordered by Ms, then by Seq.
type ID struct{ Ms, Seq uint64 }

// MaxIDBytes is the length of the longest ID as text.
const MaxIDBytes = 41

// MaxID returns the greatest ID. The least is the zero ID, which no entry has.
func MaxID() ID { return ID{math.MaxUint64, math.MaxUint64} }

// Less reports whether id comes before other.
func (id ID) Less(other ID) bool {
	return id.Ms < other.Ms || id.Ms == other.Ms && id.Seq < other.Seq
}

// Next returns the following ID, and false for the greatest.
func (id ID) Next() (ID, bool) {
	if id.Seq < math.MaxUint64 {
		return ID{id.Ms, id.Seq + 1}, true
	}
	return ID{id.Ms + 1, 0}, id.Ms < math.MaxUint64
}

// Prev returns the preceding ID, and false for the least.
func (id ID) Prev() (ID, bool) {
	if id.Seq > 0 {
		return ID{id.Ms, id.Seq - 1}, true
	}
	return ID{id.Ms - 1, math.MaxUint64}, id.Ms > 0
}

// Append appends the ID as text.
func (id ID) Append(dst []byte) []byte {
	return strconv.AppendUint(append(strconv.AppendUint(dst, id.Ms, 10), '-'), id.Seq, 10)
}
