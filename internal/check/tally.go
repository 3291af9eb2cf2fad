package check

import (
	"bytes"
	"cmp"
	"slices"
	"sync"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
	"github.com/quoitdb/quoit/internal/store/list"
	"github.com/quoitdb/quoit/internal/store/set"
	"github.com/quoitdb/quoit/internal/store/stream"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// group is the keys of one kind in one database.
type group struct {
	db   int
	kind store.Kind
}

func (g group) compare(other group) int {
	return cmp.Or(cmp.Compare(g.db, other.db), cmp.Compare(g.kind, other.kind))
}

type totals struct{ keys, timed, elements, memoryBytes int }

type largeKey struct {
	group
	name                  []byte
	elements, memoryBytes int
}

func largestFirst(a, b largeKey) int {
	if a.memoryBytes != b.memoryBytes {
		return b.memoryBytes - a.memoryBytes
	}
	return cmp.Or(a.compare(b.group), bytes.Compare(a.name, b.name))
}

// tally counts keys, and remembers the largest.
type tally struct {
	mu         sync.Mutex
	groups     map[group]*totals
	largest    []largeKey
	maxLargest int
}

func newTally(largestKeys int) *tally {
	return &tally{groups: map[group]*totals{}, maxLargest: largestKeys}
}

// add is safe for concurrent use.
func (t *tally) add(db int, e *store.Entry) {
	key := largeKey{group{db, e.Kind()}, e.Name(), elements(e), e.SizeBytes()}
	t.mu.Lock()
	defer t.mu.Unlock()
	sum := t.groups[key.group]
	if sum == nil {
		sum = &totals{}
		t.groups[key.group] = sum
	}
	sum.keys++
	sum.elements += key.elements
	sum.memoryBytes += key.memoryBytes
	if e.DeadlineMs() != 0 {
		sum.timed++
	}
	if at, _ := slices.BinarySearchFunc(t.largest, key, largestFirst); at < t.maxLargest {
		key.name = bytes.Clone(key.name)
		t.largest = slices.Insert(t.largest[:min(len(t.largest), t.maxLargest-1)], at, key)
	}
}

// addDatabase adds the keys of the open transaction's selected database.
func (t *tally) addDatabase(tx *store.Tx) {
	tx.EachKey(func(e *store.Entry) { t.add(tx.DB(), e) })
}

// elements counts a string as one.
func elements(e *store.Entry) int {
	switch e.Kind() {
	case store.List:
		return list.Of(e).Len()
	case store.Set:
		return set.Of(e).Len()
	case store.ZSet:
		return zset.Of(e).Len()
	case store.Hash:
		return hash.Of(e).Len()
	case store.Stream:
		return stream.Of(e).Len()
	default:
		return 1
	}
}
