package server

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/test/simulation/world"
)

const redialDelay = 100 * time.Millisecond

// feed is one replication link. The primary and the replica each use only their own part.
type feed struct {
	primary *Server
	down    *world.Conn
	replica duty.Incarnation
	acked   int64
	// streams is false while a dump is on its way.
	streams bool

	follower *Server
	up       *world.Conn
	joined   bool
	lastAck  int64
}

// follow drops the replica's link, and makes the one that its orders call for.
func (s *Server) follow() {
	if s.feed != nil {
		s.feed.up.Close()
		s.feed = nil
	}
	if s.orders.Role != duty.Replica || s.orders.Host == "" {
		return
	}
	f := &feed{primary: s.Find(s.orders.Host), follower: s, replica: s.Incarnation}
	f.up, f.down = world.Connect(s.Thread, f.primary.Thread)
	f.down.OnClose = func() {
		f.primary.feeds = slices.DeleteFunc(f.primary.feeds, func(other *feed) bool { return other == f })
	}
	f.up.OnClose = func() {
		s.Later(redialDelay, func() {
			if s.feed == f {
				s.follow()
			}
		})
	}
	s.feed = f
	orders, has := s.orders, s.head
	f.up.Send(func() { f.primary.accept(f, orders, has) })
}

// accept answers a PSYNC.
func (s *Server) accept(f *feed, theirs duty.Orders, has *Copy) {
	if s.orders.Role != duty.Primary || theirs.Source != s.Incarnation || theirs.Shard != s.orders.Shard || theirs.Epoch != s.orders.Epoch {
		f.down.Close()
		return
	}
	if at := slices.IndexFunc(s.feeds, func(other *feed) bool { return other.replica == f.replica }); at >= 0 {
		s.feeds[at].down.Close()
		s.feeds = slices.Delete(s.feeds, at, at+1)
	}
	s.feeds = append(s.feeds, f)
	if has.Offset > 0 && s.head.Holds(has) && (has == s.head || !s.Chance(s.BacklogLoss)) {
		f.stream()
		return
	}
	dump := s.head
	f.down.Send(func() { f.follower.beginCopy(f) })
	s.Later(s.Spread(time.Millisecond, 300*time.Millisecond), func() {
		f.down.Send(func() { f.follower.endCopy(f, dump) })
		f.stream()
	})
}

func (f *feed) stream() {
	f.streams = true
	f.send(f.primary.head)
}

func (f *feed) send(next *Copy) {
	if !f.streams {
		return
	}
	f.down.Send(func() {
		f.joined, f.follower.needsCopy = true, false
		f.follower.apply(next)
		f.follower.acknowledge()
	})
}

// beginCopy leaves the old data in place, since the dump may never be whole.
func (s *Server) beginCopy(f *feed) {
	if s.orders.KeepsData {
		s.refuseCopy(f)
	}
}

func (s *Server) endCopy(f *feed, dump *Copy) {
	if s.orders.KeepsData {
		s.refuseCopy(f)
		return
	}
	s.Logf("swaps its data at %v for a dump at %v", s.head.Position, dump.Position)
	s.apply(dump)
}

func (s *Server) refuseCopy(f *feed) {
	s.needsCopy = true
	f.up.Close()
	f.up.OnClose()
	s.Changed()
}

func (s *Server) acknowledge() {
	f := s.feed
	if f == nil || !f.joined {
		return
	}
	if offset := s.vouched(); offset > f.lastAck && s.head.at(offset).Epoch == s.orders.Epoch {
		f.lastAck = offset
		f.up.Send(func() { f.primary.acknowledged(f, offset) })
	}
}

func (s *Server) acknowledged(f *feed, offset int64) {
	isFirst := f.acked == 0
	f.acked = offset
	for at, h := range s.holds {
		if h.replica == f.replica {
			s.holds[at].released = max(h.released, offset)
		}
	}
	s.release()
	if isFirst || s.orders.HoldsWrites {
		s.Changed()
	}
}

func (s *Server) dropFeeds() {
	for _, f := range s.feeds {
		f.down.Close()
	}
	s.feeds = nil
}
