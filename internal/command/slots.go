package command

import (
	"slices"

	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/slot"
)

// The refusals that commands about slots share.
const (
	ErrNoCluster Error = "ERR This instance has cluster support disabled"
	ErrBadSlot   Error = "ERR Invalid or out of range slot"
)

// Slot reads a slot's number.
func Slot(arg []byte) (slot.ID, error) {
	n, ok := number.ParseInt(arg)
	if !ok || n < 0 || n >= slot.Count {
		return 0, ErrBadSlot
	}
	return slot.ID(n), nil
}

// SlotRanges reads an even number of arguments as first and last slots. No two ranges may overlap.
func SlotRanges(args [][]byte) (slot.Set, error) {
	var ranges []slot.Range
	for pair := range slices.Chunk(args, 2) {
		first, err := Slot(pair[0])
		last, lastErr := Slot(pair[1])
		if err != nil || lastErr != nil {
			return nil, ErrBadSlot
		}
		ranges = append(ranges, slot.Range{First: first, Last: last})
	}
	var seen [slot.Count]bool
	for _, r := range ranges {
		if r.First > r.Last {
			return nil, Errorf("ERR start slot number %d is greater than end slot number %d", r.First, r.Last)
		}
		for id := r.First; id <= r.Last; id++ {
			if seen[id] {
				return nil, Errorf("ERR Slot %d specified multiple times", id)
			}
			seen[id] = true
		}
	}
	return slot.NewSet(ranges...), nil
}
