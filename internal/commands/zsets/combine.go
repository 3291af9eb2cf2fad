package zsets

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// element is a member of a result. It is valid until an input changes.
type element struct {
	member []byte
	score  float64
}

// input is a sorted set, or a plain set in which every score is 1.
type input struct {
	entry  *store.Entry
	plain  bool
	size   int
	weight float64
}

func newInput(e *store.Entry) (input, error) {
	switch {
	case e.Kind() == store.Set:
		return input{entry: e, plain: true, size: set.Of(e).Len(), weight: 1}, nil
	case e.Kind() == store.ZSet || !e.Exists():
		return input{entry: e, size: zset.Of(e).Len(), weight: 1}, nil
	}
	return input{}, store.ErrWrongType
}

// all yields every member, each valid only until the next unless it is kept.
func (in *input) all(yield func([]byte, float64) bool) {
	if !in.plain {
		zset.Of(in.entry).All()(yield)
		return
	}
	set.Of(in.entry).All()(func(member []byte) bool { return yield(member, 1) })
}

// keep makes an element of a member that all has yielded.
func (in *input) keep(member []byte, score float64) element {
	if in.plain {
		member = bytes.Clone(member)
	}
	return element{member, score}
}

func (in *input) score(member []byte) (score float64, found bool) {
	in.entry.Tx().Step()
	if in.plain {
		return 1, set.Of(in.entry).Has(member)
	}
	return zset.Of(in.entry).Score(member)
}

// aggregate is how a member's scores in several inputs become one.
type aggregate uint8

const (
	sum aggregate = iota
	least
	greatest
	// occurrences adds up the weights alone.
	occurrences
)

// weigh returns what one input gives to a member's score, which may be NaN.
func (a aggregate) weigh(in *input, score float64) float64 {
	if a == occurrences {
		return in.weight
	}
	// The conversion forbids fusing this with a later sum, which would round differently.
	return float64(in.weight * score)
}

func (a aggregate) merge(total, score float64) float64 {
	switch {
	case a == sum || a == occurrences:
		return zeroIfNaN(total + score)
	case a == least && score < total, a == greatest && score > total:
		return score
	}
	return total
}

func zeroIfNaN(score float64) float64 {
	if math.IsNaN(score) {
		return 0
	}
	return score
}

// operands is what an operation works on. There is at least one input.
type operands struct {
	inputs    []input
	aggregate aggregate
}

// sortBySize puts the inputs in the order in which Redis adds their scores, which
// decides how sums are rounded.
func (o *operands) sortBySize() {
	slices.SortStableFunc(o.inputs, func(a, b input) int { return cmp.Compare(a.size, b.size) })
}

func union(o *operands) []element {
	o.sortBySize()
	atLeast := o.inputs[len(o.inputs)-1].size
	result, positions := make([]element, 0, atLeast), map[string]int{}
	for i := range o.inputs {
		in, last := &o.inputs[i], i == len(o.inputs)-1
		for member, score := range in.all {
			score = zeroIfNaN(o.aggregate.weigh(in, score))
			if at, found := positions[string(member)]; found {
				result[at].score = o.aggregate.merge(result[at].score, score)
				continue
			}
			if !last { // Nothing looks up the members of the largest input.
				positions[string(member)] = len(result)
			}
			result = append(result, in.keep(member, score))
		}
	}
	return result
}

// shared yields the members of the first input that all the others have.
func (o *operands) shared(yield func([]byte, float64) bool) {
	first, others := &o.inputs[0], o.inputs[1:]
	for member, score := range first.all {
		total, found := zeroIfNaN(o.aggregate.weigh(first, score)), true
		for i := 0; found && i < len(others); i++ {
			score, found = others[i].score(member)
			total = o.aggregate.merge(total, o.aggregate.weigh(&others[i], score))
		}
		if found && !yield(member, total) {
			return
		}
	}
}

func intersection(o *operands) (result []element) {
	o.sortBySize()
	for member, score := range o.shared {
		result = append(result, o.inputs[0].keep(member, score))
	}
	return result
}

// difference asks each larger input about every member of the first, and gathers
// the smaller ones in a map, so that no input costs more than its own size.
func difference(o *operands) (result []element) {
	first := &o.inputs[0]
	var larger []*input
	unwanted := map[string]bool{}
	for i := 1; i < len(o.inputs); i++ {
		in := &o.inputs[i]
		if in.size >= first.size {
			larger = append(larger, in)
			continue
		}
		for member := range in.all {
			unwanted[string(member)] = true
		}
	}
	for member, score := range first.all {
		has := func(in *input) bool {
			_, found := in.score(member)
			return found
		}
		if !unwanted[string(member)] && !slices.ContainsFunc(larger, has) {
			result = append(result, first.keep(member, score))
		}
	}
	return result
}
