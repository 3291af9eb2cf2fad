package netloop

import (
	"math/bits"
	"sync"
)

const (
	minBufferShift = 9
	// maxPooledShift is the largest size that is worth keeping for reuse.
	maxPooledShift = 22
)

// buffer is pooled memory. Its capacity is a power of two if it is to be reused.
type buffer struct{ bytes []byte }

var pools [maxPooledShift + 1]sync.Pool

// newBuffer returns an empty buffer with room for size bytes.
func newBuffer(size int) *buffer {
	shift := max(bits.Len(uint(size-1)), minBufferShift)
	if shift > maxPooledShift {
		return &buffer{make([]byte, 0, size)}
	}
	if b, ok := pools[shift].Get().(*buffer); ok {
		return b
	}
	return &buffer{make([]byte, 0, 1<<shift)}
}

// release gives up a buffer, which may be nil.
func (b *buffer) release() {
	if b != nil && cap(b.bytes) > 0 && cap(b.bytes) <= 1<<maxPooledShift {
		b.bytes = b.bytes[:0]
		pools[bits.Len(uint(cap(b.bytes)-1))].Put(b)
	}
}
