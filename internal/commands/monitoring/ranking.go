package monitoring

import (
	"cmp"
	"maps"
	"slices"

	"github.com/quoitdb/quoit/internal/resp"
)

const (
	// rankedKeys is how many keys outlast a cull, which comes at twice as many.
	rankedKeys = 512
	// rankedNameBytes is as much of a name as is kept.
	rankedNameBytes = 1024
)

// ranking finds the keys with the highest total cost, in bounded memory. It is the
// Space-Saving algorithm with evictions in batches: a newcomer is credited with the
// most that it could have cost unseen, so a key that turns hot late still gets in.
type ranking struct {
	byName map[string]*rank
	credit int64
}

type rank struct {
	name         string
	seen, credit int64
}

func newRanking() *ranking { return &ranking{byName: map[string]*rank{}} }

func (r *ranking) add(name []byte, cost int64) {
	name = name[:min(len(name), rankedNameBytes)]
	k := r.byName[string(name)]
	if k == nil {
		if len(r.byName) == 2*rankedKeys {
			r.cull()
		}
		k = &rank{name: string(name), credit: r.credit}
		r.byName[k.name] = k
	}
	k.seen += cost
}

func (r *ranking) cull() {
	for _, k := range r.sorted(func(k *rank) int64 { return k.seen + k.credit })[rankedKeys:] {
		r.credit = max(r.credit, k.seen+k.credit)
		delete(r.byName, k.name)
	}
}

func (r *ranking) sorted(cost func(*rank) int64) []*rank {
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *rank) int {
		return cmp.Or(cmp.Compare(cost(b), cost(a)), cmp.Compare(a.name, b.name))
	})
}

// write lists the costliest keys, each with the cost that was seen, in some unit.
func (r *ranking) write(w *resp.Writer, count int, unit int64) {
	top := r.sorted(func(k *rank) int64 { return k.seen })
	top = top[:min(len(top), count)]
	w.Array(2 * len(top))
	for _, k := range top {
		w.BulkString(k.name)
		w.Int64(k.seen / unit)
	}
}
