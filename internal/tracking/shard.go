package tracking

import (
	"maps"
	"sync"

	"github.com/quoitdb/quoit/internal/push"
)

// minSweepItems is the size below which a shard is not worth sweeping.
const minSweepItems = 16

// shard holds some of the keys that have been read. It drops the stopped trackers
// each time it has doubled, so they never hold more memory than live ones have.
type shard struct {
	mu      sync.Mutex
	keys    map[string]readers
	items   int
	sweepAt int
}

// readers is a key's trackers. Most keys have one, and so need no set.
type readers struct {
	first  *Tracker // nil once swept
	others trackerSet
}

func (r readers) count() int {
	if r.first == nil {
		return len(r.others)
	}
	return 1 + len(r.others)
}

func (s *shard) add(tracker *Tracker, key []byte) {
	r := s.keys[string(key)]
	if _, found := r.others[tracker]; found || r.first == tracker {
		return
	}
	switch {
	case r.first == nil:
		r.first = tracker
	case r.others == nil:
		r.others = trackerSet{tracker: {}}
	default:
		r.others[tracker] = struct{}{}
	}
	if s.keys == nil {
		s.keys = map[string]readers{}
	}
	s.keys[string(key)] = r
	if s.items++; s.items > max(s.sweepAt, minSweepItems) {
		s.sweep()
	}
}

func (s *shard) sweep() {
	for key, r := range s.keys {
		before := r.count()
		maps.DeleteFunc(r.others, func(t *Tracker, _ struct{}) bool { return t.stopped.Load() })
		if r.first != nil && r.first.stopped.Load() {
			r.first = nil
			s.keys[key] = r
		}
		if s.items -= before - r.count(); r.count() == 0 {
			delete(s.keys, key)
		}
	}
	s.sweepAt = 2 * s.items
}

// invalidate forgets a key and tells its readers, but for one that may be spared.
func (s *shard) invalidate(out *push.Outbox, key string, spared *Tracker) {
	r := s.keys[key]
	delete(s.keys, key)
	s.items -= r.count()
	tell := func(t *Tracker) {
		if t != nil && t != spared && !t.stopped.Load() {
			t.invalidate(out, key)
		}
	}
	tell(r.first)
	for t := range r.others {
		tell(t)
	}
}
