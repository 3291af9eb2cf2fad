package set

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store/dict"
)

// Filler is dict.Filler for a set.
type Filler struct {
	s     Set
	names dict.Filler
	// ints holds the members for as long as they can be kept as Ints.
	ints    []int64
	spelled bool
}

// Start begins on a missing key. expected is how many members will come, or 0 if that
// is unknown.
func (f *Filler) Start(s Set, expected int) {
	f.s, f.ints, f.spelled = s, f.ints[:0], false
	f.names.Start(s.dict(), expected)
}

// KeepOrder has integers treated as any other member. It must precede the first.
func (f *Filler) KeepOrder() { f.spelled = true }

// Add copies a member.
func (f *Filler) Add(member []byte) {
	if !f.spelled {
		if n, isInt := number.ParseInt(member); isInt {
			f.AddInt(n)
			return
		}
		f.spellOut()
	}
	f.names.Add(member, nil)
}

// AddInt is Add for an integer.
func (f *Filler) AddInt(n int64) {
	if f.spelled {
		var room Digits
		f.names.Add(strconv.AppendInt(room[:0], n, 10), nil)
	} else if f.ints = append(f.ints, n); len(f.ints) > min(f.s.e.Tx().Limits().IntSetEntries, maxInts) {
		// As in Add, a set that never was Ints may still be packed.
		if len(f.ints) > 1 {
			f.names.Unpack()
		}
		f.spellOut()
	}
}

func (f *Filler) spellOut() {
	f.spelled = true
	slices.Sort(f.ints)
	for _, n := range f.ints {
		f.AddInt(n)
	}
}

// Finish stores the set, and reports whether the members were distinct. If not, the
// set is only good for deleting.
func (f *Filler) Finish() (distinct bool) {
	if f.spelled || len(f.ints) == 0 {
		return f.names.Finish()
	}
	slices.Sort(f.ints)
	shift := max(shiftFor(f.ints[0]), shiftFor(f.ints[len(f.ints)-1]))
	ints := Ints(f.s.e.SetBytes(1 + len(f.ints)<<shift))
	ints[0] = dict.ForeignBit | byte(shift)
	for rank, n := range f.ints {
		ints.put(rank, n)
	}
	return len(slices.Compact(f.ints)) == ints.Len()
}
