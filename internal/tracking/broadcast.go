package tracking

import (
	"cmp"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/push"
	"github.com/quoitdb/quoit/internal/store"
)

// prefixIndex finds the trackers that hear of a key by its prefix. The Table's
// lock guards all but its count.
type prefixIndex struct {
	trackers map[string]trackerSet
	// lengths are those that any prefix has, in order, and ofLength counts each.
	lengths  []int
	ofLength map[int]int
	count    atomic.Int64
}

func (x *prefixIndex) add(tracker *Tracker, prefixes []string) {
	if x.trackers == nil {
		x.trackers, x.ofLength = map[string]trackerSet{}, map[int]int{}
	}
	for _, prefix := range prefixes {
		if x.trackers[prefix] == nil {
			x.trackers[prefix] = trackerSet{}
			x.countLength(len(prefix), 1)
		}
		x.trackers[prefix][tracker] = struct{}{}
	}
	tracker.prefixes = append(tracker.prefixes, prefixes...)
	slices.Sort(tracker.prefixes)
	tracker.prefixes = slices.Compact(tracker.prefixes)
}

func (x *prefixIndex) remove(tracker *Tracker) {
	for _, prefix := range tracker.prefixes {
		if delete(x.trackers[prefix], tracker); len(x.trackers[prefix]) == 0 {
			delete(x.trackers, prefix)
			x.countLength(len(prefix), -1)
		}
	}
	tracker.prefixes = nil
}

func (x *prefixIndex) countLength(length, delta int) {
	x.count.Add(int64(delta))
	x.ofLength[length] += delta
	if at, found := slices.BinarySearch(x.lengths, length); !found {
		x.lengths = slices.Insert(x.lengths, at, length)
	} else if x.ofLength[length] == 0 {
		delete(x.ofLength, length)
		x.lengths = slices.Delete(x.lengths, at, at+1)
	}
}

// matches yields the length of each of a key's prefixes that is in the index.
func (x *prefixIndex) matches(key []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		for _, length := range x.lengths {
			if length > len(key) || x.trackers[string(key[:length])] != nil && !yield(length) {
				return
			}
		}
	}
}

// Batch is the changed keys that a transaction has yet to broadcast. The zero
// Batch is empty.
type Batch []notice

type notice struct {
	prefix, key string
	expired     bool
}

// Gather adds to a batch the changes that match a prefix.
func (t *Table) Gather(batch Batch, changes []store.Change) Batch {
	if t.prefixes.count.Load() == 0 {
		return batch
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	for i := range changes {
		change := &changes[i]
		if !change.Event.Touches() {
			continue
		}
		for length := range t.prefixes.matches(change.Key.Name) {
			key := string(change.Key.Name)
			batch = append(batch, notice{key[:length], key, change.Event == store.EventExpired})
		}
	}
	return batch
}

// Broadcast sends a batch, as one message for each prefix to each of its trackers.
// The author is as for Invalidate.
func (t *Table) Broadcast(out *push.Outbox, author *Tracker, batch Batch) {
	if len(batch) == 0 {
		return
	}
	slices.SortFunc(batch, func(a, b notice) int { return cmp.Or(cmp.Compare(a.prefix, b.prefix), cmp.Compare(a.key, b.key)) })
	t.mu.RLock()
	defer t.mu.RUnlock()
	for len(batch) > 0 {
		var all, expired []string
		prefix := batch[0].prefix
		for ; len(batch) > 0 && batch[0].prefix == prefix; batch = batch[1:] {
			if all = append(all, batch[0].key); batch[0].expired {
				expired = append(expired, batch[0].key)
			}
		}
		all, expired = slices.Compact(all), slices.Compact(expired)
		for tracker := range t.prefixes.trackers[prefix] {
			if tracker != author || !author.Options().NoLoop {
				tracker.invalidate(out, all...)
			} else if len(expired) > 0 {
				tracker.invalidate(out, expired...)
			}
		}
	}
}
