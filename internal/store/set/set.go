// Package set is the set type. A small set of integers is a sorted array in the
// key's record; see Ints. Any other is laid out by package dict.
//
// Within the transaction's Limits, members keep the order that Redis shows:
// ascending while all have been integers, and from then on that of insertion.
// Slices that are returned are valid until the set next changes.
package set

import (
	"iter"
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/dict"
)

// Set is a view of an open key that holds a set or is missing, and so empty. The
// first member creates the key, removing the last deletes it, and every change
// is reported to the Entry.
type Set struct{ e *store.Entry }

// Of views a key as a set.
func Of(e *store.Entry) Set { return Set{e} }

func (s Set) dict() dict.Dict { return dict.OfNames(s.e) }

// Ints returns the members if they are kept as integers, and otherwise nil.
func (s Set) Ints() Ints {
	if data := s.e.Bytes(); data != nil && data[0]&dict.ForeignBit != 0 {
		return data
	}
	return nil
}

// Len returns the number of members.
func (s Set) Len() int {
	if ints := s.Ints(); ints != nil {
		return ints.Len()
	}
	return s.dict().Len()
}

// Encoding returns the name that Redis would give the form of an existing set.
func (s Set) Encoding() string {
	if s.Ints() != nil {
		return "intset"
	}
	return s.dict().Encoding()
}

// Has reports whether the set has a member.
func (s Set) Has(member []byte) (found bool) {
	if ints := s.Ints(); ints != nil {
		_, found = ints.find(member)
	} else {
		_, found = s.dict().Get(member)
	}
	return found
}

// Add adds a member, which must not be borrowed from the set, and reports
// whether it is new.
func (s Set) Add(member []byte) (added bool) {
	if ints := s.Ints(); ints != nil || !s.e.Exists() {
		n, isInt := number.ParseInt(member)
		rank, found := ints.search(n)
		if isInt && found {
			return false
		}
		limits, count := s.e.Tx().Limits(), ints.Len()+1
		if isInt && count <= min(limits.IntSetEntries, maxInts) {
			s.insertInt(ints, rank, n)
			return true
		}
		if ints != nil {
			s.spellOut(ints, isInt || count > limits.SetEntries)
		}
	}
	return s.addName(member)
}

func (s Set) addName(member []byte) (added bool) {
	place := s.dict().Find(member)
	if !place.Found {
		place.Set(nil)
	}
	return !place.Found
}

// spellOut turns a set of integers into one of strings, in the same order.
func (s Set) spellOut(ints Ints, boxed bool) {
	ints = slices.Clone(ints)
	s.dict().Reset(boxed)
	for member := range ints.texts(s.e.Tx()) {
		s.addName(member)
	}
}

// Remove removes a member, which may be borrowed from the set, and reports
// whether there was one.
func (s Set) Remove(member []byte) bool {
	if ints := s.Ints(); ints != nil {
		rank, found := ints.find(member)
		if found {
			s.removeInt(ints, rank)
		}
		return found
	}
	place := s.dict().Find(member)
	return place.Remove()
}

// RemoveAt removes the member at a position.
func (s Set) RemoveAt(p dict.Position) {
	if ints := s.Ints(); ints != nil {
		s.removeInt(ints, int(p))
		return
	}
	member, _ := s.dict().At(p)
	s.Remove(member)
}

// All yields every member, each valid only until the next, and calls Tx.Step as
// it goes. The set must not change meanwhile.
func (s Set) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { s.walk(yield) }
}

func (s Set) walk(yield func([]byte) bool) {
	if ints := s.Ints(); ints != nil {
		ints.texts(s.e.Tx())(yield)
		return
	}
	for member := range s.dict().All() {
		if !yield(member) {
			return
		}
	}
}

// Scan is dict.Dict's Scan. Each member is valid only during its visit.
func (s Set) Scan(cursor uint64, count int, visit func(member []byte)) uint64 {
	if s.Ints() == nil {
		return s.dict().Scan(cursor, count, func(member, _ []byte) { visit(member) })
	}
	for member := range s.All() {
		visit(member)
	}
	return 0
}

// Digits is room for the text of any integer member.
type Digits [len("-9223372036854775808")]byte

// At returns the member at a position, spelled out in room if it is kept as an integer.
func (s Set) At(p dict.Position, room *Digits) []byte {
	if ints := s.Ints(); ints != nil {
		return strconv.AppendInt(room[:0], ints.At(int(p)), 10)
	}
	member, _ := s.dict().At(p)
	return member
}

// Positions yields every member's position, in the order of All.
func (s Set) Positions() iter.Seq[dict.Position] {
	ints := s.Ints()
	if ints == nil {
		return s.dict().Positions()
	}
	return func(yield func(dict.Position) bool) {
		for rank := range ints.Len() {
			if !yield(dict.Position(rank)) {
				return
			}
		}
	}
}

// Random returns the position of any member, each as likely as another. The set
// must not be empty.
func (s Set) Random() dict.Position {
	if ints := s.Ints(); ints != nil {
		return dict.Position(s.e.Tx().Rand().IntN(ints.Len()))
	}
	return s.dict().Random()
}

// Drawer returns Random for use many times over, each in constant time. The set
// must not change meanwhile.
func (s Set) Drawer() func() dict.Position {
	if s.Ints() != nil {
		return s.Random
	}
	return s.dict().Drawer()
}
