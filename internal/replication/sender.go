package replication

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/spool"
)

const (
	// feedBytes is how much may wait for a replica's socket before more is queued.
	feedBytes = 256 << 10
	// spoolMemoryBytes is how much of a queue stays in memory. Nothing more is queued
	// while congestedBytes wait for the disk.
	spoolMemoryBytes, congestedBytes = 512 << 10, 4 << 20
	congestionWait                   = time.Millisecond
	reviewInterval                   = 100 * time.Millisecond

	// A replica that is this far behind, and is reading, slows writers until it has caught
	// up: to half its own pace, but never below slowestBytesPerSecond.
	throttleBytes         = 256 << 20
	slowestBytesPerSecond = 8 << 20
	// stalledAfter is how long one may read nothing and still slow them.
	stalledAfter = time.Second
)

// sender moves the journal to one replica. What the replica cannot take yet is queued,
// mostly on disk, so that no buffer overflows however long its dump takes.
type sender struct {
	manager *Manager
	replica *replica
	reader  *journal.Reader // nil until the cut, and for a dump alone
	spool   *spool.Spool
	queue   *spool.Queue
	dir     string
	// appended tells pump that there is more in the journal.
	appended chan struct{}

	// mu guards the rest, and the use of reader. Only pump waits for it.
	mu sync.Mutex
	// flowing is set once the stream may be sent.
	flowing bool

	// While it is throttled, it takes only creditBytes more from the journal, whose
	// writers wait once that is full.
	throttled     bool
	throttleBytes int64
	creditBytes   int
	sentAt        time.Duration
	// softSince is when the queue reached a stated soft limit, or 0.
	softSince time.Duration

	parts [][]byte
	piece []byte
}

func (m *Manager) newSender(r *replica, reader *journal.Reader) *sender {
	dir := m.config.String("dir").Load()
	s := &sender{manager: m, replica: r, reader: reader, dir: dir, spool: spool.New(dir, spoolMemoryBytes), throttleBytes: throttleBytes}
	s.queue, s.appended = s.spool.NewQueue(), make(chan struct{}, 1)
	m.mu.Lock()
	defer m.mu.Unlock()
	r.spool, r.queue = s.spool, s.queue
	return s
}

func (s *sender) close() {
	s.setFlowing(false)
	if s.reader != nil {
		s.reader.Close()
	}
	s.spool.Close()
}

// pump moves bytes until done is closed.
func (s *sender) pump(ctx context.Context, done <-chan struct{}) error {
	review := time.NewTicker(reviewInterval)
	defer review.Stop()
	if s.reader != nil {
		s.reader.WakeBy(s.wake)
	}
	for {
		var drained <-chan struct{}
		var retry <-chan time.Time
		if s.reader != nil {
			if err := s.step(); err != nil {
				return err
			}
			if isCongested(s.spool) {
				retry = time.After(congestionWait)
			}
		}
		if s.flowing && s.queue.Len() > 0 {
			drained = s.replica.feed.Drained()
		}
		select {
		case <-s.appended:
		case <-drained:
		case <-retry:
		case <-review.C:
			if err := s.review(); err != nil {
				return err
			}
		case <-done:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *sender) setFlowing(flowing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flowing = flowing
}

// wake spares a replica that is keeping up the hand-over to pump's goroutine.
func (s *sender) wake() {
	if s.mu.TryLock() {
		sentAll := s.flowing && s.queue.Len() == 0 && s.takeNew(func([]byte) bool { return false })
		if s.mu.Unlock(); sentAll {
			return
		}
	}
	notify(s.appended)
}

// step sends what is queued, and then sends or queues what is new.
func (s *sender) step() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.hasRoom() && s.queue.Len() > 0 {
		if s.piece, err = s.queue.Take(s.piece[:0]); err != nil {
			return err
		}
		s.send(s.piece)
		s.creditBytes, s.sentAt = s.creditBytes+len(s.piece)/2, s.manager.now()
	}
	s.throttled = s.throttled && s.queue.Len() > 0
	s.takeNew(func(part []byte) bool {
		if s.throttled && s.creditBytes <= 0 || isCongested(s.spool) {
			return false
		}
		s.creditBytes -= len(part)
		_, err = s.queue.Write(part)
		return err == nil
	})
	if !s.throttled {
		s.creditBytes = 0
	}
	return err
}

// takeNew sends what is new in the journal, and offers to queue each part that cannot
// be sent yet. It reports whether all was taken.
func (s *sender) takeNew(queue func(part []byte) bool) (all bool) {
	takenBytes := 0
	s.parts, all = s.reader.Peek(s.parts[:0]), true
	for _, part := range s.parts {
		if s.hasRoom() && s.queue.Len() == 0 {
			s.send(part)
		} else if all = queue(part); !all {
			break
		}
		takenBytes += len(part)
	}
	clear(s.parts)
	s.reader.Advance(takenBytes)
	return all
}

func (s *sender) hasRoom() bool { return s.flowing && s.replica.feed.UnsentBytes() < feedBytes }

func (s *sender) send(b []byte) {
	s.replica.feed.Send(b)
	s.manager.counts.outBytes.Add(int64(len(b)))
}

// awaitRoom returns once no more than some bytes wait for the socket.
func (s *sender) awaitRoom(ctx context.Context, unsentBytes int) error {
	for feed := s.replica.feed; feed.UnsentBytes() > unsentBytes; {
		select {
		case <-feed.Drained():
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			break
		}
	}
	return ctx.Err()
}

// review decides whether to slow writers, and returns why to give the replica up.
func (s *sender) review() error {
	now, queuedBytes := s.manager.now(), s.queue.Len()
	s.throttled = s.flowing && (s.throttled || queuedBytes > s.throttleBytes) && now-s.sentAt < stalledAfter
	s.creditBytes = max(s.creditBytes, int(slowestBytesPerSecond*reviewInterval/time.Second))
	if queuedBytes > spoolMemoryBytes && queuedBytes > freeBytes(s.dir) {
		return fmt.Errorf("it is %d bytes behind, which is half of the room on the disk", queuedBytes)
	}
	limit := s.manager.config.OutputLimits().Load(config.ReplicaClient)
	if limit == redisReplicaLimit {
		return nil
	}
	if limit.SoftBytes == 0 || queuedBytes < limit.SoftBytes {
		s.softSince = 0
	} else if s.softSince == 0 {
		s.softSince = now
	}
	// As in Redis, what the backlog may hold is never too much.
	overHard := limit.HardBytes > 0 && queuedBytes > max(limit.HardBytes, s.manager.config.Int("repl-backlog-size").Load())
	if overHard || s.softSince != 0 && int64((now-s.softSince)/time.Second) > limit.SoftSeconds {
		return fmt.Errorf("it is %d bytes behind, which is past client-output-buffer-limit", queuedBytes)
	}
	return nil
}

// redisReplicaLimit is in every copy of Redis's sample settings, and is there to bound
// memory, which a queue does by itself. Any other limit is someone's choice.
var redisReplicaLimit = config.OutputLimit{HardBytes: 256 << 20, SoftBytes: 64 << 20, SoftSeconds: 60}

// isCongested reports whether a spool's disk has yet to catch up.
func isCongested(s *spool.Spool) bool { return s.MemoryBytes() > congestedBytes && s.Err() == nil }

func freeBytes(dir string) int64 {
	var stats unix.Statfs_t
	if unix.Statfs(dir, &stats) != nil {
		return math.MaxInt64 // the spool will say what is wrong with the folder
	}
	return int64(stats.Bavail) * int64(stats.Bsize) //nolint:unconvert // The field's type differs by system.
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
