package slot

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Range is the slots from First to Last, both included.
type Range struct{ First, Last ID }

// Len returns the number of its slots.
func (r Range) Len() int { return int(r.Last-r.First) + 1 }

// String is "7" or "0-5460".
func (r Range) String() string {
	if r.First == r.Last {
		return strconv.Itoa(int(r.First))
	}
	return strconv.Itoa(int(r.First)) + "-" + strconv.Itoa(int(r.Last))
}

// Set is ranges in order, no two of which overlap or touch. It is never changed in place.
type Set []Range

// NewSet returns the slots of some ranges, which may be in any order and may overlap.
func NewSet(ranges ...Range) (s Set) {
	for _, r := range slices.SortedFunc(slices.Values(ranges), func(a, b Range) int { return cmp.Compare(a.First, b.First) }) {
		if last := len(s) - 1; last >= 0 && r.First <= s[last].Last+1 {
			s[last].Last = max(s[last].Last, r.Last)
		} else {
			s = append(s, r)
		}
	}
	return s
}

// Only returns the set of one slot.
func Only(id ID) Set { return Set{{id, id}} }

// Every returns the set of all slots.
func Every() Set { return Set{{0, Count - 1}} }

// Len returns the number of its slots.
func (s Set) Len() (count int) {
	for _, r := range s {
		count += r.Len()
	}
	return count
}

// IsValid reports whether a set that has been decoded is one.
func (s Set) IsValid() bool {
	for i, r := range s {
		if r.First > r.Last || r.Last >= Count || i > 0 && r.First <= s[i-1].Last+1 {
			return false
		}
	}
	return true
}

// Has reports whether a slot is in the set.
func (s Set) Has(id ID) bool {
	at, _ := slices.BinarySearchFunc(s, id, func(r Range, id ID) int { return cmp.Compare(r.Last, id) })
	return at < len(s) && s[at].First <= id
}

// All yields its slots in order.
func (s Set) All() iter.Seq[ID] {
	return func(yield func(ID) bool) {
		for _, r := range s {
			for id := r.First; id <= r.Last; id++ {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// Union returns the slots that are in either.
func (s Set) Union(other Set) Set { return NewSet(slices.Concat(s, other)...) }

// Without returns the slots that the other lacks.
func (s Set) Without(other Set) Set { return s.complement().Union(other).complement() }

// Intersect returns the slots that are in both.
func (s Set) Intersect(other Set) Set { return s.Without(other.complement()) }

func (s Set) complement() (gaps Set) {
	next := ID(0)
	for _, r := range s {
		if r.First > next {
			gaps = append(gaps, Range{next, r.First - 1})
		}
		next = r.Last + 1
	}
	if next < Count {
		gaps = append(gaps, Range{next, Count - 1})
	}
	return gaps
}

// String is as in CLUSTER NODES: "0-5460 7000".
func (s Set) String() string {
	words := make([]string, len(s))
	for i, r := range s {
		words[i] = r.String()
	}
	return strings.Join(words, " ")
}
