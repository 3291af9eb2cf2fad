package zset

import (
	"bytes"
	"iter"
	"math"
)

// Span is a run of ranks.
type Span struct{ First, Count int }

// Between returns the ranks from first up to, but without, end.
func Between(first, end int) Span { return Span{first, max(end-first, 0)} }

// Direction is the order of a walk.
type Direction bool

// The directions.
const (
	Ascending  Direction = false
	Descending Direction = true
)

// Cut divides a span into the count ranks, at most, that a walk in the given
// direction meets first, and the rest.
func (s Span) Cut(count int, d Direction) (head, rest Span) {
	count = min(count, s.Count)
	if d == Descending {
		return Span{s.First + s.Count - count, count}, Span{s.First, s.Count - count}
	}
	return Span{s.First, count}, Span{s.First + count, s.Count - count}
}

// Whole returns the span of all members.
func (z ZSet) Whole() Span { return Span{0, z.Len()} }

// CountBelowScore counts the members with a lower score or, if asked, an equal one.
func (z ZSet) CountBelowScore(score float64, orEqual bool) int {
	// Most ranges are open at one end, which needs no search.
	switch {
	case math.IsInf(score, -1) && !orEqual:
		return 0
	case math.IsInf(score, 1) && orEqual:
		return z.Len()
	}
	key := keyOf(score)
	if orEqual {
		key++
	}
	if b := z.box(); b != nil {
		return b.order.countBelowKey(key)
	}
	_, rank := z.packed().seek(func(_ []byte, score float64) bool { return keyOf(score) >= key })
	return rank
}

// CountBelowName counts the members that sort before a name or, if asked, equal
// it. Unless all scores are equal, the result is some number from 0 to Len.
func (z ZSet) CountBelowName(name []byte, orEqual bool) int {
	reached := func(member []byte) bool {
		order := bytes.Compare(member, name)
		return order > 0 || order == 0 && !orEqual
	}
	if b := z.box(); b != nil {
		return b.order.countUntil(reached)
	}
	_, rank := z.packed().seek(func(member []byte, _ float64) bool { return reached(member) })
	return rank
}

// At returns the member with a rank below Len.
func (z ZSet) At(rank int) (member []byte, score float64) {
	if b := z.box(); b != nil {
		m := b.order.at(rank)
		return m.name(), m.score()
	}
	p := z.packed()
	member, score, _ = p.next(p.skip(countBytes, rank))
	return member, score
}

// All yields every member and its score, in ascending order.
func (z ZSet) All() iter.Seq2[[]byte, float64] { return z.Range(z.Whole(), Ascending) }

// Range yields the members in a span, which must lie within the set. The set
// must not change meanwhile. The caller's loop need not call Tx.Step.
func (z ZSet) Range(s Span, d Direction) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) { z.walk(s, d, yield) }
}

func (z ZSet) walk(s Span, d Direction, yield func([]byte, float64) bool) {
	if s.Count == 0 {
		return
	}
	tx := z.e.Tx()
	if b := z.box(); b != nil {
		b.order.walk(s, d, func(m block) bool {
			tx.Step()
			return yield(m.name(), m.score())
		})
		return
	}
	z.packed().walk(s, d, func(member []byte, score float64) bool {
		tx.Step()
		return yield(member, score)
	})
}
