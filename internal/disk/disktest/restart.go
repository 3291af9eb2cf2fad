package disktest

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

// Loss says which unsynced changes a restart loses.
type Loss string

// The ways to go down.
const (
	// LoseNothing is kill -9: what was unsynced is still there, and still unsynced.
	LoseNothing Loss = "nothing"
	// LoseAll keeps only what was synced.
	LoseAll Loss = "all"
	// LoseSuffix keeps the oldest changes to each file, and the oldest to names.
	LoseSuffix Loss = "suffix"
	// LoseRandom keeps any subset of the sectors, truncations and changes to names.
	LoseRandom Loss = "random"
)

// Losses returns every Loss.
func Losses() []Loss { return []Loss{LoseNothing, LoseAll, LoseSuffix, LoseRandom} }

// Restart returns the file system that would be found if the machine went down
// now, with no hook, limit or locks. It leaves f as it is, so it can be called
// many times, and from a hook.
func (f *FS) Restart(loss Loss, seed uint64) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	r := restart{loss: loss, random: rand.New(rand.NewPCG(seed, 0)), copies: map[*node]*node{}}
	after := New()
	if loss == LoseNothing {
		after.names, after.durableNames = r.copyNames(f.names), r.copyNames(f.durableNames)
		for _, n := range f.unsynced {
			after.unsynced = append(after.unsynced, r.copyNames(n))
		}
		return after
	}
	names := maps.Clone(f.durableNames)
	for _, n := range survivors(r, f.unsynced) {
		n.applyTo(names)
	}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		if names[filepath.Dir(path)] == nil {
			delete(names, path)
		}
	}
	after.names = r.copyNames(names)
	after.durableNames = maps.Clone(after.names)
	return after
}

type restart struct {
	loss   Loss
	random *rand.Rand
	copies map[*node]*node
}

func (r restart) copyNames(names map[string]*node) map[string]*node {
	copied := map[string]*node{}
	for _, path := range slices.Sorted(maps.Keys(names)) {
		n := names[path]
		if n != nil && r.copies[n] == nil {
			r.copies[n] = r.copyNode(n)
		}
		copied[path] = r.copies[n]
	}
	return copied
}

func (r restart) copyNode(n *node) *node {
	durable := slices.Clone(n.durable)
	if r.loss == LoseNothing {
		return &node{isDir: n.isDir, data: slices.Clone(n.data), durable: durable, unsynced: slices.Clone(n.unsynced)}
	}
	for _, e := range survivors(r, n.unsynced) {
		durable = e.applyTo(durable)
	}
	// The size may reach the disk before the bytes do.
	if r.loss == LoseRandom && len(n.data) > len(durable) && r.random.IntN(2) == 0 {
		durable = resize(durable, int64(len(n.data)))
	}
	return &node{isDir: n.isDir, data: slices.Clone(durable), durable: durable}
}

func survivors[T any](r restart, changes []T) []T {
	switch r.loss {
	case LoseSuffix:
		return changes[:r.random.IntN(len(changes)+1)]
	case LoseRandom:
		lostShare := r.random.Float64()
		return slices.DeleteFunc(slices.Clone(changes), func(T) bool { return r.random.Float64() < lostShare })
	default:
		return nil
	}
}
