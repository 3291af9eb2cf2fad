package rdb

import (
	"encoding/binary"
	"iter"

	"github.com/quoitdb/quoit/internal/store"
)

// reader takes pieces from the front of its data, which they may borrow. After a
// failure it has no data and returns zero values, so callers check once, at the end.
type reader struct {
	data   []byte
	failed bool
	// more, unless nil, brings the data that follows. No length, string or
	// number is split between two pieces.
	more <-chan []byte
	room *room
}

func (r *reader) refill() {
	if len(r.data) == 0 && r.more != nil {
		r.data = <-r.more
	}
}

// require fails the reader unless a condition holds, and reports whether all is still well.
func (r *reader) require(condition bool) bool {
	if !condition {
		r.data, r.more, r.failed = nil, nil, true
	}
	return !r.failed
}

func (r *reader) take(sizeBytes uint64) (taken []byte) {
	if sizeBytes > 0 {
		r.refill()
	}
	if r.require(sizeBytes <= uint64(len(r.data))) {
		taken, r.data = r.data[:sizeBytes], r.data[sizeBytes:]
	}
	return taken
}

// unsigned reads a little-endian number of up to 8 bytes.
func (r *reader) unsigned(sizeBytes uint64) (n uint64) {
	if data := r.data; len(data) >= 8 {
		r.data = data[sizeBytes:]
		return binary.LittleEndian.Uint64(data) & (1<<(8*sizeBytes) - 1)
	}
	for i, b := range r.take(sizeBytes) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (r *reader) signed(sizeBytes uint64) int64 {
	spareBits := 64 - 8*sizeBytes
	return int64(r.unsigned(sizeBytes)<<spareBits) >> spareBits
}

func (r *reader) bigEndian(sizeBytes uint64) (n uint64) {
	for _, b := range r.take(sizeBytes) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) length() uint64 {
	r.refill()
	n, rest, err := CutLength(r.data)
	r.data = rest
	r.require(err == nil)
	return n
}

// count reads a length that is to fit a signed number.
func (r *reader) count() int64 {
	n := int64(r.length())
	r.require(n >= 0)
	return n
}

func (r *reader) string() []byte {
	if data := r.data; len(data) > 0 && data[0] < tagLength14 && int(data[0]) < len(data) {
		end := 1 + int(data[0])
		r.data = data[end:]
		return data[1:end]
	}
	r.refill()
	s, rest, err := r.room.cutString(r.data)
	if r.data = rest; !r.require(err == nil && len(s) <= store.MaxValueBytes) {
		return nil
	}
	return s
}

// each reads a length and counts up to it, or until the reader fails. Every round
// must read something, so that the data and not the length bounds the work.
func (r *reader) each(tx *store.Tx) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i, n := uint64(0), r.length(); i < n && !r.failed && yield(i); i++ {
			tx.Step()
		}
	}
}
