package hll

import "github.com/quoitdb/quoit/internal/store/arena/bulk"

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
	var h histogram
	bulk.Histogram((*[64]int)(&h), u.Values[:])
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
