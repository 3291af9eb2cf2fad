// Package zset is the sorted set: members ordered by score, and then by their
// bytes. A member's rank is its place in that order, counted from 0.
//
// A small set is packed inside its record. One that outgrows the limits becomes
// a box for good: a hash table of member blocks, beside a counted B+tree of the
// same blocks. Ranges of scores and of names are first turned into a Span of
// ranks, which is all that walks and removals understand.
//
// A missing key is an empty set, and no key holds one. No score is NaN. Members
// that the set hands out are valid until it next changes, and those given to a
// method that changes it must not be borrowed from it.
package zset

import (
	"iter"
	"math"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena"
	"github.com/quoitdb/quoit/internal/store/index"
)

// ZSet is the sorted set in an open key.
type ZSet struct{ e *store.Entry }

// Of returns the set in an Entry that is missing or of kind store.ZSet.
func Of(e *store.Entry) ZSet { return ZSet{e} }

// box returns nil for a set that is packed or empty.
func (z ZSet) box() *box {
	b, _ := z.e.Box().(*box)
	return b
}

func (z ZSet) packed() packed { return z.e.Bytes() }

// Len returns the number of members.
func (z ZSet) Len() int {
	if b := z.box(); b != nil {
		return b.members.Len()
	}
	return z.packed().len()
}

// Packed reports whether the set is in the form that Redis calls a listpack.
func (z ZSet) Packed() bool { return z.box() == nil }

// Encoding returns what OBJECT ENCODING says.
func (z ZSet) Encoding() string {
	if z.Packed() {
		return "listpack"
	}
	return "skiplist"
}

// Score returns a member's score.
func (z ZSet) Score(member []byte) (score float64, found bool) {
	if b := z.box(); b != nil {
		if m := b.find(index.Hash(member), member); m != 0 {
			return m.score(), true
		}
		return 0, false
	}
	p := z.packed()
	at, _ := p.find(member)
	if at == 0 {
		return 0, false
	}
	_, score, _ = p.next(at)
	return score, true
}

// Rank returns a member's rank and score.
func (z ZSet) Rank(member []byte) (rank int, score float64, found bool) {
	if b := z.box(); b != nil {
		if m := b.find(index.Hash(member), member); m != 0 {
			return b.order.rank(m), m.score(), true
		}
		return 0, 0, false
	}
	p := z.packed()
	at, rank := p.find(member)
	if at == 0 {
		return 0, 0, false
	}
	_, score, _ = p.next(at)
	return rank, score, true
}

// Scan visits roughly want members from a cursor, or all of a packed set, and
// returns the next cursor. The first is 0, and so is the one after the last.
func (z ZSet) Scan(cursor uint32, want int, visit func(member []byte, score float64)) uint32 {
	if b := z.box(); b != nil {
		return b.scan(cursor, want, visit)
	}
	for member, score := range z.All() {
		visit(member, score)
	}
	return 0
}

// Mode holds ZADD's options.
type Mode uint8

// The options, which combine.
const (
	OnlyNew Mode = 1 << iota
	OnlyExisting
	OnlyGreater
	OnlyLess
	// Increment adds to the score, which is 0 for a new member.
	Increment
)

// Outcome is what Add did.
type Outcome uint8

// The outcomes. Only Added and Updated are changes.
const (
	// Refused means that the mode's conditions were not met.
	Refused Outcome = iota
	// NotANumber means that the increment met the opposite infinity.
	NotANumber
	Unchanged
	Updated
	Added
)

// revise decides the score of a member that is already there.
func (mode Mode) revise(old, score float64) (float64, Outcome) {
	if mode&Increment != 0 {
		score += old
	}
	switch {
	case mode&OnlyNew != 0:
		return old, Refused
	case math.IsNaN(score):
		return old, NotANumber
	case mode&OnlyGreater != 0 && score <= old, mode&OnlyLess != 0 && score >= old:
		return old, Refused
	case score == old:
		return score, Unchanged
	}
	return score, Updated
}

// Add gives a member a score as far as the mode allows, and returns that score.
func (z ZSet) Add(member []byte, score float64, mode Mode) (float64, Outcome) {
	b := z.box()
	if b == nil {
		return z.addPacked(member, score, mode)
	}
	hash := index.Hash(member)
	if m := b.find(hash, member); m != 0 {
		score, outcome := mode.revise(m.score(), score)
		if outcome == Updated {
			z.e.Changed()
			b.members.Preserve(hash, arena.Ref(m))
			b.order.rescore(m, score)
		}
		return score, outcome
	}
	if mode&OnlyExisting != 0 {
		return 0, Refused
	}
	z.e.Changed()
	b.insert(hash, member, score)
	return score, Added
}

func (z ZSet) addPacked(member []byte, score float64, mode Mode) (float64, Outcome) {
	p := z.packed()
	if at, _ := p.find(member); at != 0 {
		_, old, _ := p.next(at)
		score, outcome := mode.revise(old, score)
		if outcome == Updated {
			rescorePacked(z.e, at, member, score)
		}
		return score, outcome
	}
	if mode&OnlyExisting != 0 {
		return 0, Refused
	}
	if z.packs(p.len()+1, member) {
		insertPacked(z.e, member, score)
		return score, Added
	}
	b := z.boxOf(z.All())
	b.insert(index.Hash(member), member, score)
	z.e.SetBox(b)
	return score, Added
}

// packs reports whether a set of count members, this among them, may be packed.
func (z ZSet) packs(count int, member []byte) bool {
	limits := z.e.Tx().Limits()
	return count <= min(limits.ZSetEntries, maxPackedMembers) && len(member) <= limits.ZSetValueBytes
}

func (z ZSet) boxOf(members iter.Seq2[[]byte, float64]) *box {
	b := newBox(z.e.Heap())
	for member, score := range members {
		b.insert(index.Hash(member), member, score)
		z.e.Tx().Step()
	}
	return b
}

// Fill gives an empty set its members, which must be distinct and in order. It
// goes through them twice.
func (z ZSet) Fill(members iter.Seq2[[]byte, float64]) {
	count, size := 0, countBytes
	for member, score := range members {
		if count++; !z.packs(count, member) {
			size = 0
			break
		}
		size += packedSize(member, score)
	}
	if size == 0 {
		z.e.SetBox(z.boxOf(members))
	} else if count > 0 {
		p, at := packed(z.e.SetBytes(size)), countBytes
		p.setLen(count)
		for member, score := range members {
			at = p.put(at, member, score)
		}
	}
}

// Remove removes a member, and reports whether it was there.
func (z ZSet) Remove(member []byte) bool {
	b := z.box()
	if b == nil {
		at, rank := z.packed().find(member)
		if at != 0 {
			z.RemoveSpan(Span{rank, 1})
		}
		return at != 0
	}
	hash := index.Hash(member)
	m := b.find(hash, member)
	if m == 0 {
		return false
	}
	z.e.Changed()
	if b.members.Len() == 1 {
		z.e.Delete()
	} else {
		b.order.remove(m)
		b.drop(hash, m)
	}
	return true
}

// RemoveSpan removes the members in a span, which must lie within the set.
func (z ZSet) RemoveSpan(s Span) {
	if s.Count == 0 {
		return
	}
	z.e.Changed()
	if s.Count == z.Len() {
		z.e.Delete()
	} else if b := z.box(); b != nil {
		b.removeSpan(s, z.e.Tx())
	} else {
		removePacked(z.e, s)
	}
}
