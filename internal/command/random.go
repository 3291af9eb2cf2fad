package command

import (
	"iter"
	"math"
)

// Sample is what HRANDFIELD, SRANDMEMBER or ZRANDMEMBER asks for with a count.
type Sample struct {
	// Count is never negative.
	Count int
	// Repeats allows an element to be chosen more than once.
	Repeats bool
	// WithValues asks for each element's value or score too.
	WithValues bool
}

// ParseSample reads "count [option]" from one or more arguments. The option is
// "withvalues" or "withscores".
func ParseSample(args [][]byte, option string) (Sample, error) {
	count, err := IntBetween(args[0], -math.MaxInt64, math.MaxInt64)
	if err != nil {
		return Sample{}, err
	}
	s := Sample{Count: int(max(count, -count)), Repeats: count < 0, WithValues: len(args) > 1}
	switch {
	case len(args) > 2 || s.WithValues && !Is(args[1], option):
		return Sample{}, ErrSyntax
	case s.WithValues && s.Count > math.MaxInt64/2:
		return Sample{}, Error("ERR value is out of range")
	}
	return s, nil
}

// Size returns how many elements the sample takes from a collection of n.
func (s Sample) Size(n int) int {
	if s.Repeats && n > 0 {
		return s.Count
	}
	return min(s.Count, n)
}

// SampleReply starts the reply to a sample of a collection of n. With values,
// each element then starts with Reply.Pair.
func (c *Call) SampleReply(s Sample, n int) {
	if s.WithValues {
		c.Reply.Pairs(s.Size(n))
	} else {
		c.Reply.Array(s.Size(n))
	}
}

// Ranks is Choose among the numbers from 0 to n-1.
func (c *Call) Ranks(s Sample, n int) iter.Seq[int] {
	all := func(yield func(int) bool) {
		for rank := range n {
			if !yield(rank) {
				return
			}
		}
	}
	return Choose(c, s, n, all, func() int { return c.Tx.Rand().IntN(n) })
}

const (
	// leastElementBytes is the size of an empty string in a reply.
	leastElementBytes = len("$0\r\n\r\n")
	// A sample of at least one element in denseRatio is cheaper to take in one
	// walk than by drawing until enough are distinct.
	denseRatio = 8
)

// Choose yields s.Size(n) of a collection's n elements, in time and memory that
// follow that number. All walks the collection, whose order a sample of the whole
// keeps, and draw returns any one element. It calls Tx.Step, and stops early if
// the reply overflows. The collection must not change meanwhile.
func Choose[T comparable](c *Call, s Sample, n int, all iter.Seq[T], draw func() T) iter.Seq[T] {
	return func(yield func(T) bool) {
		size := s.Size(n)
		c.Reply.Expect(min(size, math.MaxInt/leastElementBytes) * leastElementBytes)
		switch {
		case s.Repeats || size <= 1:
			for ; size > 0 && !c.Reply.Overflowed() && yield(draw()); size-- {
				c.Tx.Step()
			}
		case size >= n/denseRatio:
			chooseByWalking(c, size, n, all, yield)
		default:
			chooseByDrawing(c, size, draw, yield)
		}
	}
}

// chooseByWalking takes each element with the chance that leaves every subset
// equally likely.
func chooseByWalking[T any](c *Call, size, n int, all iter.Seq[T], yield func(T) bool) {
	for element := range all {
		c.Tx.Step()
		if size == n || c.Tx.Rand().IntN(n) < size {
			if size--; c.Reply.Overflowed() || !yield(element) || size == 0 {
				return
			}
		}
		n--
	}
}

func chooseByDrawing[T comparable](c *Call, size int, draw func() T, yield func(T) bool) {
	seen := make(map[T]struct{}, size)
	for len(seen) < size && !c.Reply.Overflowed() {
		c.Tx.Step()
		element, before := draw(), len(seen)
		if seen[element] = struct{}{}; len(seen) > before && !yield(element) {
			return
		}
	}
}
