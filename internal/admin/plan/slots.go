// Package plan decides which slots move and where replicas go. It is pure: the same
// arguments give the same plan. Shards and nodes are known by their places in a list.
package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/quoitdb/quoit/internal/slot"
)

// Nobody is the source of slots that have no owner.
const Nobody = -1

// Transfer gives one shard some of another's slots.
type Transfer struct {
	From, To int
	Slots    slot.Set
}

// Split divides all slots into ranges, as redis-cli does. It takes at most slot.Count shards.
func Split(shards int) []slot.Set {
	boundary := func(i int) int { return (2*i*slot.Count + shards) / (2 * shards) }
	split := make([]slot.Set, shards)
	for i := range split {
		split[i] = slot.Set{{First: slot.ID(boundary(i)), Last: slot.ID(boundary(i+1) - 1)}}
	}
	return split
}

// Balance moves the fewest slots that leave each shard less than one slot from its weight's
// share. Some weight must be positive.
func Balance(held []slot.Set, weights []int64) (best []Transfer) {
	var total int64
	for _, weight := range weights {
		total += weight
	}
	quotas, left := make([]int, len(held)), slot.Count
	var inexact []int
	for i, weight := range weights {
		quotas[i] = int(weight * slot.Count / total)
		if left -= quotas[i]; weight*slot.Count%total != 0 {
			inexact = append(inexact, i)
		}
	}
	// To round up a shard that has the slot already saves a move. Among equals the choice is
	// free, and a bad one strands a single slot, so a few are tried.
	const maxTries = 8
	hasSpare := func(i int) int { return min(max(held[i].Len()-quotas[i], 0), 1) }
	fewest := math.MaxInt
	for turn := range min(max(len(inexact), 1), maxTries) {
		order, rounded := slices.Concat(inexact[turn:], inexact[:turn]), slices.Clone(quotas)
		slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(hasSpare(b), hasSpare(a)) })
		for _, i := range order[:left] {
			rounded[i]++
		}
		if transfers, ranges := reach(held, rounded); ranges < fewest {
			best, fewest = transfers, ranges
		}
	}
	return best
}

// Drain moves one shard's slots, and no others, to those of the heirs that have fewest.
func Drain(held []slot.Set, leaving int, heirs []int) []Transfer {
	quotas := make([]int, len(held))
	for i, slots := range held {
		quotas[i] = slots.Len()
	}
	for ; quotas[leaving] > 0; quotas[leaving]-- {
		quotas[slices.MinFunc(heirs, func(a, b int) int { return cmp.Compare(quotas[a], quotas[b]) })]++
	}
	transfers, _ := reach(held, quotas)
	return transfers
}

// run is a range of slots with one owner.
type run struct {
	slot.Range
	owner int
}

// board is the slots as they are being dealt.
type board struct {
	// runs cover all slots, in order. Neighbours have different owners.
	runs []run
	// surplus is how many slots each shard has yet to give, or if negative to take. Nobody's is first.
	surplus []int
}

func (b *board) surplusOf(shard int) *int { return &b.surplus[shard-Nobody] }

// cut is a piece at one end of a run, and its new owner.
type cut struct {
	at, to, count int
	atEnd         bool
	merit         int
}

// reach gives each shard its quota. No shard both gives and takes, so no fewer slots would do.
// It also returns how many ranges there will be.
func reach(held []slot.Set, quotas []int) (transfers []Transfer, ranges int) {
	b := newBoard(held, quotas)
	for {
		neediest := slices.Index(b.surplus, slices.Min(b.surplus)) + Nobody
		if *b.surplusOf(neediest) >= 0 {
			break
		}
		c := b.bestCut(neediest)
		from := b.runs[c.at].owner
		at := slices.IndexFunc(transfers, func(t Transfer) bool { return t.From == from && t.To == c.to })
		if at < 0 {
			at, transfers = len(transfers), append(transfers, Transfer{From: from, To: c.to})
		}
		transfers[at].Slots = append(transfers[at].Slots, b.take(c))
	}
	for i, t := range transfers {
		transfers[i].Slots = slot.NewSet(t.Slots...)
	}
	slices.SortFunc(transfers, func(a, b Transfer) int { return cmp.Compare(a.Slots[0].First, b.Slots[0].First) })
	return transfers, len(b.runs)
}

func newBoard(held []slot.Set, quotas []int) *board {
	b, unowned := &board{surplus: make([]int, len(held)+1)}, slot.Every().Without(slot.NewSet(slices.Concat(held...)...))
	for i, slots := range held {
		*b.surplusOf(i) = slots.Len() - quotas[i]
		// Nobody gives only what the quotas call for beyond the slots that are owned.
		*b.surplusOf(Nobody) -= *b.surplusOf(i)
	}
	for i, slots := range append([]slot.Set{unowned}, held...) {
		for _, r := range slots {
			b.runs = append(b.runs, run{r, i + Nobody})
		}
	}
	slices.SortFunc(b.runs, func(a, b run) int { return cmp.Compare(a.First, b.First) })
	return b
}

// bestCut returns the one that leaves the fewest ranges. It goes to the fallback unless a neighbour can take it.
func (b *board) bestCut(fallback int) cut {
	const (
		// A cut beside another giver lets the next one join it.
		besideGiver = 1
		wholeRun    = 2
		joins       = 4
	)
	best := cut{merit: -1}
	for at, r := range b.runs {
		if *b.surplusOf(r.owner) <= 0 {
			continue
		}
		for _, beside := range [...]int{at + 1, at - 1} {
			c := cut{at: at, to: fallback, atEnd: beside > at}
			if beside >= 0 && beside < len(b.runs) {
				if neighbour := b.runs[beside].owner; *b.surplusOf(neighbour) < 0 {
					c.to, c.merit = neighbour, joins
				} else if *b.surplusOf(neighbour) > 0 {
					c.merit = besideGiver
				}
			}
			if c.count = min(r.Len(), *b.surplusOf(r.owner), -*b.surplusOf(c.to)); c.count == r.Len() {
				c.merit += wholeRun
			}
			if c.merit > best.merit {
				best = c
			}
			if c.merit == joins+wholeRun {
				return c
			}
		}
	}
	return best
}

// take makes a cut, and returns its slots.
func (b *board) take(c cut) slot.Range {
	rest := b.runs[c.at]
	piece, at := run{rest.Range, c.to}, c.at
	*b.surplusOf(rest.owner) -= c.count
	*b.surplusOf(c.to) += c.count
	switch count := slot.ID(c.count); {
	case c.count == rest.Len():
		b.runs[at] = piece
	case c.atEnd:
		piece.First, b.runs[at].Last, at = rest.Last-count+1, rest.Last-count, at+1
		b.runs = slices.Insert(b.runs, at, piece)
	default:
		piece.Last, b.runs[at].First = rest.First+count-1, rest.First+count
		b.runs = slices.Insert(b.runs, at, piece)
	}
	for _, left := range [...]int{at, at - 1} {
		if left >= 0 && left+1 < len(b.runs) && b.runs[left].owner == b.runs[left+1].owner {
			b.runs[left].Last = b.runs[left+1].Last
			b.runs = slices.Delete(b.runs, left+1, left+2)
		}
	}
	return piece.Range
}
