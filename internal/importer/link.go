package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/progress"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/spool"
)

const (
	// linkTimeout is Redis's default repl-timeout.
	linkTimeout = 60 * time.Second
	ackPeriod   = 100 * time.Millisecond
	retryPeriod = 200 * time.Millisecond
	readBytes   = 64 << 10
)

var errHistoryLost = errors.New("the source cannot continue from where the link broke: it has restarted, or has written more than its " +
	"repl-backlog-size since. Raise that, and import again into an emptied target")

// feed takes in a shard's stream as fast as it comes, whatever the target's pace.
type feed struct {
	queue *spool.Queue
	// arrived is signalled after a write to the queue, or a new goal.
	arrived chan struct{}
	// ended is closed after the last write, and err then says why.
	ended chan struct{}
	err   error
	down  atomic.Bool
	// These are offsets in the stream. The source has written as far as known, and
	// goal, unless negative, is where to stop.
	received, applied, known, goal atomic.Int64
}

func (f *feed) wake() {
	select {
	case f.arrived <- struct{}{}:
	default:
	}
}

func (f *feed) lagBytes() int64 {
	return max(0, max(f.known.Load(), f.received.Load())-f.applied.Load())
}

func (s *shard) connect(ctx context.Context, from upstream.Place) (*upstream.Link, upstream.Start, error) {
	link, err := upstream.Connect(ctx, upstream.Options{
		Addr: s.address(), User: s.Source.User, Password: s.Source.Password, SpillDir: s.TempDir,
		Remote: remote.Options{TLS: s.Source.TLS, Timeout: linkTimeout},
	})
	if err != nil {
		return nil, upstream.Start{}, fmt.Errorf("the source %s: %w", s.address(), err)
	}
	start, err := link.Sync(from, false)
	if err != nil {
		link.Close()
		return nil, start, explainSync(s.address(), err)
	}
	return link, start, nil
}

func explainSync(addr string, err error) error {
	const byFile = "or export a dump file and import that"
	way := "It may be a proxy or a managed service that hangs up on replicas. Give the server's own address, " + byFile
	switch text := strings.ToLower(err.Error()); {
	case isRefusal(err, "NOPERM"):
		way = "The user's ACL forbids it. Grant it with ACL SETUSER name +psync +replconf +info, " + byFile
	case isRefusal(err, "NOAUTH"):
		way = "Put its password in the URL or in QUOIT_SOURCE_PASSWORD"
	case isRefusal(err, "NOMASTERLINK"), isRefusal(err, "MASTERDOWN"):
		way = "It is a replica whose link to its primary is down. Import from the primary, or wait until the link is up"
	case isRefusal(err, "LOADING"), isRefusal(err, "BUSY"):
		way = "Try again once it is ready"
	case strings.Contains(text, "unknown command"), isRefusal(err, ""):
		way = "The command is renamed (rename-command) or disabled, as on most managed services. Have it enabled, " + byFile
	}
	return fmt.Errorf("the source %s refused PSYNC: %w. %s", addr, err, way)
}

// fetch has the source send its dump into a file. If the import follows, the stream then
// flows into the shard's feed until the context ends.
func (s *shard) fetch(ctx context.Context) (err error) {
	if s.dump.file, err = namelessFile(s.TempDir); err != nil {
		return err
	}
	link, start, err := s.connect(ctx, upstream.Place{})
	if err != nil {
		return err
	}
	err = link.ReadDump(func(r io.Reader, _ int64) ([]byte, error) {
		err := s.dump.survey(ctx, io.TeeReader(r, s.dump.file), &s.progress.done)
		return s.dump.Rest, err
	})
	if err != nil || !s.Follow {
		if link.Close(); err != nil {
			return fmt.Errorf("receiving the dump of %s: %w", s.address(), err)
		}
		return nil
	}
	s.feed = &feed{queue: s.spool.NewQueue(), arrived: make(chan struct{}, 1), ended: make(chan struct{})}
	s.feed.received.Store(start.Offset)
	s.feed.applied.Store(start.Offset)
	s.feed.goal.Store(-1)
	s.background.Go(func() {
		defer close(s.feed.ended)
		s.feed.err = s.receive(ctx, link, start.ID)
	})
	return nil
}

// receive fills the feed, over one link after another.
func (s *shard) receive(ctx context.Context, link *upstream.Link, history string) error {
	for {
		cause := s.feed.fill(link)
		if err := s.spool.Err(); err != nil {
			return fmt.Errorf("keeping the stream in %s: %w", s.TempDir, err)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.progress.note("Lost the link to %s (%v); trying to resume.", s.address(), cause)
		s.feed.down.Store(true)
		var start upstream.Start
		for link = nil; link == nil; {
			var err error
			link, start, err = s.connect(ctx, upstream.Place{ID: history, Offset: s.feed.received.Load()})
			if isRefusal(err, "NOPERM") || isRefusal(err, "WRONGPASS") || isRefusal(err, "NOAUTH") {
				return err
			}
			if err != nil && !progress.Pause(ctx, retryPeriod) {
				return context.Cause(ctx)
			}
		}
		if history = start.ID; start.Full {
			link.Close()
			return fmt.Errorf("%s: %w", s.address(), errHistoryLost)
		}
		s.feed.down.Store(false)
		s.progress.note("Resumed the stream of %s where it broke.", s.address())
	}
}

// fill reads a link until it fails, and closes it.
func (f *feed) fill(link *upstream.Link) error {
	ctx, stop := context.WithCancel(context.Background())
	var acks sync.WaitGroup
	defer link.Close()
	defer acks.Wait()
	defer link.Interrupt()
	defer stop()
	acks.Go(func() {
		// The offset 0 keeps the link alive, but satisfies no WAIT and no FAILOVER.
		for alive := true; alive; {
			alive = link.Ack(0, upstream.NotSynced) == nil && progress.Pause(ctx, ackPeriod)
		}
	})
	for room := make([]byte, readBytes); ; {
		n, readErr := link.Read(room)
		if _, err := f.queue.Write(room[:n]); err != nil {
			return err
		}
		f.received.Add(int64(n))
		if f.wake(); readErr != nil {
			return readErr
		}
	}
}

// sourceOffset asks how much a node has written.
func sourceOffset(source *fleet, addr string) (int64, error) {
	info, err := source.info(addr, "replication")
	if err != nil {
		return 0, err
	}
	offset, err := strconv.ParseInt(info["master_repl_offset"], 10, 64)
	if err != nil {
		return 0, source.blame(addr, errors.New("INFO has no master_repl_offset"))
	}
	return offset, nil
}
