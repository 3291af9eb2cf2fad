package hll

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/store/arena/bulk"
)

// Union is the highest value of each register among some counters. The zero Union is empty.
type Union struct {
	// Values holds a byte for each register.
	Values [Registers]uint8
	// Portable forgoes the processor's vector instructions in Include.
	Portable bool

	anyDense bool
}

// Include adds a counter.
func (u *Union) Include(c Counter) error {
	if !c.Dense() {
		return c.walk(func(first int, r run) {
			for i := first; r.value != 0 && i < first+r.length; i++ {
				u.Values[i] = max(u.Values[i], r.value)
			}
		})
	}
	u.anyDense = true
	if packed := c.storage.Bytes()[headerBytes:]; u.Portable {
		bulk.RaiseToSixesPortable(u.Values[:], packed)
	} else {
		bulk.RaiseToSixes(u.Values[:], packed)
	}
	return nil
}

// Count estimates the number of distinct elements.
func (u *Union) Count() int64 {
	// Registers hold few distinct values, and a vector pass for each of them is
	// much faster than one pass that adds to a table. The rare high values end
	// the passes late in only a few of the parts.
	const partBytes = 2048
	var h histogram
	for at := 0; at < Registers; at += partBytes {
		for value, left := uint8(0), partBytes; left > 0; value++ {
			n := bytes.Count(u.Values[at:at+partBytes], []byte{value})
			h[value] += n
			left -= n
		}
	}
	return h.estimate()
}

// Store writes the union to a counter that it includes. That stays sparse if all
// of them were, and it fits in sparseBytes.
func (u *Union) Store(c Counter, sparseBytes int64) error {
	for index := 0; index < Registers && !u.anyDense; index++ {
		if u.Values[index] != 0 {
			if _, err := c.raise(index, u.Values[index], sparseBytes); err != nil {
				return err
			}
		}
	}
	if u.anyDense {
		c.writeDense(u)
	}
	c.MarkStale()
	return nil
}
