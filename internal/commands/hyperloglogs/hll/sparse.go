package hll

import (
	"encoding/binary"
	"fmt"
)

const (
	valueFlag = 0x80
	longFlag  = 0x40

	maxSparseValue = 32
	maxValueRun    = 4
	maxShortZeroes = 64
)

// run is some registers in a row that hold one value.
type run struct {
	value  uint8
	length int
}

// runAt decodes a run and returns its size in bytes, which is 0 if the string ends too soon.
func runAt(b []byte, at int) (r run, size int) {
	switch {
	case at >= len(b):
	case b[at]&valueFlag != 0:
		return run{b[at]>>2&31 + 1, int(b[at]&3) + 1}, 1
	case b[at]&longFlag == 0:
		return run{0, int(b[at]) + 1}, 1
	case at+1 < len(b):
		return run{0, int(b[at]&63)<<8 + int(b[at+1]) + 1}, 2
	}
	return run{}, 0
}

// appendTo appends nothing for an empty run.
func (r run) appendTo(dst []byte) []byte {
	switch n := r.length - 1; {
	case r.length == 0:
		return dst
	case r.value != 0:
		return append(dst, valueFlag|(r.value-1)<<2|byte(n))
	case r.length <= maxShortZeroes:
		return append(dst, byte(n))
	default:
		return append(dst, longFlag|byte(n>>8), byte(n))
	}
}

// walk visits each run of a sparse counter with the index of its first register.
// It fails unless they cover the registers exactly, and visits none beyond them.
func (c Counter) walk(visit func(first int, r run)) error {
	b, first := c.storage.Bytes(), 0
	for at := headerBytes; at < len(b); {
		r, size := runAt(b, at)
		if size == 0 || first+r.length > Registers {
			return ErrCorrupt
		}
		visit(first, r)
		at, first = at+size, first+r.length
	}
	if first != Registers {
		return ErrCorrupt
	}
	return nil
}

// Describe lists the runs of a sparse counter as PFDEBUG DECODE does. It stops
// after more runs than a sound counter can have.
func (c Counter) Describe() []byte {
	var text []byte
	b, at := c.storage.Bytes(), headerBytes
	for range 2 * Registers {
		r, size := runAt(b, at)
		switch at += size; {
		case r.value != 0:
			text = fmt.Appendf(text, " v:%d,%d", r.value, r.length)
		case size == 1:
			text = fmt.Appendf(text, " z:%d", r.length)
		case size == 2:
			text = fmt.Appendf(text, " Z:%d", r.length)
		}
	}
	return text[min(1, len(text)):]
}

// place is where a register's run is.
type place struct {
	run
	at, size int
	// first is the index of the run's first register.
	first int
	// previousAt is where the run before it starts, or else this one.
	previousAt int
}

// seek finds a register. The size is 0 if the runs end before it.
func seek(b []byte, index int) place {
	at, previousAt, first := headerBytes, headerBytes, 0
	for {
		for at+8 <= len(b) {
			length, ok := lengthOfEight(binary.LittleEndian.Uint64(b[at:]))
			if !ok || first+length > index {
				break
			}
			at, previousAt, first = at+8, at+7, first+length
		}
		for range 8 {
			r, size := runAt(b, at)
			if size == 0 || first+r.length > index {
				return place{r, at, size, first, previousAt}
			}
			at, previousAt, first = at+size, at, first+r.length
		}
	}
}

// lengthOfEight returns how many registers eight bytes cover, if each is a whole run.
func lengthOfEight(x uint64) (length int, ok bool) {
	const each, pairs = 0x0101010101010101, 0x00ff00ff00ff00ff
	isValue := x >> 7 & each
	lengths := x & (63 * each) &^ (isValue * 60)
	sum := (lengths&pairs + lengths>>8&pairs) * 0x0001000100010001 >> 48
	return int(sum) + 8, x>>6&each&^isValue == 0
}

func (c Counter) raiseSparse(index int, value uint8, sparseBytes int64) (changed bool, err error) {
	if value <= maxSparseValue {
		b := c.storage.Bytes()
		p := seek(b, index)
		if p.size == 0 {
			return false, ErrCorrupt
		}
		if p.value >= value {
			return false, nil
		}
		parts := run{p.value, index - p.first}.appendTo(make([]byte, 0, 5))
		parts = run{value, 1}.appendTo(parts)
		parts = run{p.value, p.first + p.length - index - 1}.appendTo(parts)
		if growth := len(parts) - p.size; growth <= 0 || int64(len(b)+growth) <= sparseBytes {
			b = c.storage.Splice(p.at, p.size, len(parts))
			copy(b[p.at:], parts)
			b[headerBytes-1] |= staleFlag
			c.joinRuns(b, p.previousAt)
			return true, nil
		}
	}
	if err := c.MakeDense(); err != nil {
		return false, err
	}
	return c.raise(index, value, sparseBytes)
}

// joinRuns joins neighbours of one value, from the run before a change on. It
// takes the same five steps as Redis, since one more or less gives other bytes.
func (c Counter) joinRuns(b []byte, at int) {
	for range 5 {
		r, size := runAt(b, at)
		next, _ := runAt(b, at+size)
		if r.value == 0 || r.value != next.value || r.length+next.length > maxValueRun {
			at += size
			continue
		}
		b = c.storage.Splice(at, 2, 1)
		run{r.value, r.length + next.length}.appendTo(b[:at])
	}
}
