// Package hll is the HyperLogLog counter, kept in a string of Redis's format.
// The same elements in the same order give the same bytes as in Redis.
//
//	0      4          5        8                 16
//	| HYLL | encoding | unused | cached estimate | registers ...
//
// The estimate is little-endian, and stale if its highest bit is set. There are
// 16,384 registers. The dense encoding gives each six bits, filling bytes from
// the lowest bit up. The sparse one is a list of runs of equal registers:
//
//	00nnnnnn           n+1 zeroes
//	01nnnnnn nnnnnnnn  n+1 zeroes
//	1vvvvvnn           n+1 registers that hold v+1
//
// Any client can write any bytes, so nothing past the header is trusted.
package hll

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/quoitdb/quoit/internal/store/arena/bulk"
)

const (
	indexBits = 14
	// Registers is the number of registers in a counter.
	Registers = 1 << indexBits

	encodingAt  = 4
	cacheAt     = 8
	headerBytes = 16
	denseBytes  = headerBytes + Registers*6/8

	magic          = "HYLL"
	denseEncoding  = 0
	sparseEncoding = 1
	staleFlag      = 0x80 // in the header's last byte
)

// The errors are replies.
var (
	ErrNotCounter = errors.New("WRONGTYPE Key is not a valid HyperLogLog string value.")
	ErrCorrupt    = errors.New("INVALIDOBJ Corrupted HLL object detected")
)

// Storage holds a counter's string. Its methods are those of a store.Entry.
type Storage interface {
	Bytes() []byte
	Splice(offset, remove, insert int) []byte
}

// memory is a Storage that belongs to no key.
type memory struct{ value []byte }

func (m *memory) Bytes() []byte { return m.value }

func (m *memory) Splice(offset, remove, insert int) []byte {
	m.value = slices.Replace(m.value, offset+min(remove, insert), offset+remove, make([]byte, max(insert-remove, 0))...)
	return m.value
}

// Counter is a string with a valid header. It is edited only when its bytes must change.
type Counter struct{ storage Storage }

// Open returns the counter in a string.
func Open(s Storage) (Counter, error) {
	b := s.Bytes()
	if len(b) < headerBytes || string(b[:len(magic)]) != magic || b[encodingAt] > sparseEncoding ||
		b[encodingAt] == denseEncoding && len(b) != denseBytes {
		return Counter{}, ErrNotCounter
	}
	return Counter{s}, nil
}

// Create writes an empty counter into empty storage.
func Create(s Storage) Counter {
	var buf [headerBytes + 2]byte
	copy(buf[:], magic)
	buf[encodingAt] = sparseEncoding
	empty := run{length: Registers}.appendTo(buf[:headerBytes])
	copy(s.Splice(0, 0, len(empty)), empty)
	return Counter{s}
}

func (c Counter) edit() []byte { return c.storage.Splice(0, 0, 0) }

// Dense reports whether the counter has the dense encoding.
func (c Counter) Dense() bool { return c.storage.Bytes()[encodingAt] == denseEncoding }

// Add counts an element, and reports whether a register changed. A sparse
// counter becomes dense rather than grow past sparseBytes.
func (c Counter) Add(element []byte, sparseBytes int64) (changed bool, err error) {
	index, value := locate(element)
	return c.raise(index, value, sparseBytes)
}

func (c Counter) raise(index int, value uint8, sparseBytes int64) (changed bool, err error) {
	b := c.storage.Bytes()
	if b[encodingAt] == sparseEncoding {
		return c.raiseSparse(index, value, sparseBytes)
	}
	if dense(b[headerBytes:]).get(index) >= value {
		return false, nil
	}
	b = c.edit()
	dense(b[headerBytes:]).set(index, value)
	b[headerBytes-1] |= staleFlag
	return true, nil
}

// MarkStale makes the next Count work its estimate out again.
func (c Counter) MarkStale() { c.edit()[headerBytes-1] |= staleFlag }

// Cached returns the cached estimate, and whether it is still true.
func (c Counter) Cached() (estimate int64, fresh bool) {
	estimate = int64(binary.LittleEndian.Uint64(c.storage.Bytes()[cacheAt:]))
	return estimate, estimate >= 0
}

// Cache stores an estimate.
func (c Counter) Cache(estimate int64) {
	binary.LittleEndian.PutUint64(c.edit()[cacheAt:], uint64(estimate))
}

// Count estimates the number of distinct elements from the registers.
func (c Counter) Count() (int64, error) {
	if c.Dense() {
		var u Union
		err := u.Include(c)
		return u.Count(), err
	}
	var h histogram
	err := c.walk(func(_ int, r run) { h[r.value] += r.length })
	return h.estimate(), err
}

// MakeDense gives the counter the dense encoding.
func (c Counter) MakeDense() error {
	if c.Dense() {
		return nil
	}
	var u Union
	if err := u.Include(c); err != nil {
		return err
	}
	c.writeDense(&u)
	return nil
}

func (c Counter) writeDense(u *Union) {
	b := c.storage.Splice(headerBytes, len(c.storage.Bytes())-headerBytes, denseBytes-headerBytes)
	b[encodingAt] = denseEncoding
	bulk.PackSixes(b[headerBytes:], u.Values[:])
}
