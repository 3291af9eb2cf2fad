package replication

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/replication/upstream"
)

const (
	// streamReadBytes is how much is applied at a time, unless a command is larger.
	streamReadBytes = 256 << 10
	ackInterval     = time.Second
	// nothingYet is the offset that asks for the stream, but vouches not even for the dump.
	nothingYet = -1
)

// followStream applies a primary's stream until that fails.
func (m *Manager) followStream(l *link, source *upstream.Link) error {
	acks := m.startAcks(l, source)
	defer acks.stop()
	localAddr, addr := source.Addrs()
	applier := m.Engine.NewRelay(engine.Upstream{
		Context: l.ctx, Addr: addr, LocalAddr: localAddr,
		AskedForAck: acks.request, Pinged: m.applyMarker, Diverged: m.diverge, Kill: source.Interrupt,
	})
	defer applier.Close()
	stream, input := &watchedReader{source, m, l}, make([]byte, 0, streamReadBytes)
	for {
		n, err := stream.Read(input[len(input):cap(input)])
		if err != nil {
			return err
		}
		l.readOffset.Add(int64(n))
		if err := m.awaitRoom(l); err != nil {
			return err
		}
		input = input[:len(input)+n]
		consumed, err := applier.Apply(input)
		rest := input[consumed:]
		if err == nil && len(rest) > 0 && rest[0] != '*' {
			err = fmt.Errorf("%q does not start a command", rest[0])
		}
		if err != nil {
			return fmt.Errorf("the stream cannot be applied at offset %d: %w", l.readOffset.Load()-int64(len(rest)), err)
		}
		acks.sendNews()
		input = retain(input, rest)
	}
}

// diverge is told, under some of the keyspace's locks, that the data has left the stream.
func (m *Manager) diverge() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.history.diverged, m.history.shard = true, ""
	m.history.disown()
	m.relabel()
	m.dropReplicas("the data has left their history")
}

// retain returns a buffer that starts with the unconsumed rest of input, and has room.
func retain(input, rest []byte) []byte {
	switch {
	case len(rest) == len(input):
		return slices.Grow(input, streamReadBytes/4)
	case cap(input) > 4*streamReadBytes || len(rest) > cap(input)/2:
		return append(make([]byte, 0, len(rest)+streamReadBytes), rest...)
	}
	return append(input[:0], rest...)
}

// awaitRoom holds the stream back while the log, or a replica, is far behind.
func (m *Manager) awaitRoom(l *link) error {
	if !m.journal.Full() {
		return nil
	}
	room := make(chan struct{})
	m.journal.OnceRoom(func() { close(room) })
	select {
	case <-room:
		return nil
	case <-l.ctx.Done():
		return l.ctx.Err()
	}
}

// acker tells a primary how far the replica has come: as far as it has applied, and its
// own commit gate has released. It does so every second, when asked, and with Quoit's
// extension at each step.
type acker struct {
	manager *Manager
	link    *link
	source  *upstream.Link
	shift   int64
	stop    func()

	mu sync.Mutex
	// acked is the stream's offset that was last sent, and owed one that has been asked for.
	acked, owed int64
	asked       bool
}

func (m *Manager) startAcks(l *link, source *upstream.Link) *acker {
	m.mu.Lock()
	a := &acker{manager: m, link: l, source: source, shift: m.history.shift}
	m.mu.Unlock()
	released, stopping, stopped := make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	unwatch := m.journal.Gate.OnChange(func() { notify(released) })
	a.stop = func() {
		unwatch()
		source.Interrupt()
		close(stopping)
		<-stopped
	}
	go func() {
		defer close(stopped)
		// Redis misses a first acknowledgement that comes before it has noticed the dump's end.
		for delay, timer := firstRetry, time.NewTimer(0); ; {
			select {
			case <-timer.C:
				a.send(true)
				timer.Reset(delay)
				delay = min(2*delay, ackInterval)
			case <-released:
				a.sendNews()
			case <-stopping:
				return
			}
		}
	}()
	return a
}

func (a *acker) request() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.asked, a.owed = true, int64(a.manager.journal.Offset())+a.shift
}

func (a *acker) sendNews() { a.send(false) }

func (a *acker) send(regardless bool) {
	m := a.manager
	a.mu.Lock()
	defer a.mu.Unlock()
	offset := int64(nothingYet)
	if !m.Storage.AwaitsLog() {
		offset = max(int64(min(m.journal.Offset(), m.journal.Gate.Safe()))+a.shift, nothingYet)
	}
	if !regardless && (offset == a.acked || !a.asked && !a.source.Primary.Extended) {
		return
	}
	a.acked, a.asked = offset, a.asked && offset < a.owed
	syncedOffset := int64(upstream.NotSynced)
	if synced, logging := m.Storage.SyncedOffset(); logging {
		syncedOffset = max(int64(synced)+a.shift, 0)
	}
	// Once the link is cancelled the journal may grow by another's stream, so this is asked last.
	if a.link.ctx.Err() != nil || a.source.Ack(offset, syncedOffset) != nil {
		a.source.Interrupt()
	}
}
