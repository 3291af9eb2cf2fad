package replication

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/load"
	"github.com/quoitdb/quoit/internal/remote"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	// The wait before connecting again doubles from the first to the second, while
	// connections are short and bring nothing.
	firstRetry, longestRetry = 10 * time.Millisecond, time.Second
	// A shard's writes wait for its replicas, so these wait only this part of the time that the
	// link has been down.
	shardRetryDivisor = 16
	keepAliveInterval = time.Second
)

// linkState is spelled as ROLE gives it.
type linkState string

const (
	waiting      linkState = "connect"
	connecting   linkState = "connecting"
	shakingHands linkState = "handshake"
	transferring linkState = "sync"
	connected    linkState = "connected"
)

// link is a replica's tie to one primary, through any number of connections.
type link struct {
	address Address
	ctx     context.Context
	cancel  context.CancelFunc
	ended   chan struct{}
	// retry ends the wait before the next connection.
	retry chan struct{}

	// heardAt is when the primary last sent something, and readOffset the stream's
	// length with what is yet to be applied.
	heardAt, readOffset atomic.Int64

	// The rest is guarded by the manager's mutex.

	// explicit is set from a REPLICAOF until the sync that it asked for.
	explicit bool
	// refusal is why the link has given up, and lastError why the last connection ended.
	refusal, lastError error
	state              linkState
	// changedAt is when it last went up or down, or 0 if it has never been up.
	changedAt, downTime     time.Duration
	attempts, totalAttempts int64
	transfer                *transfer
	// copying is the present connection, if it began with a full sync.
	copying *upstream.Link
	// stopCopy is set until a full sync's data is in place.
	stopCopy context.CancelFunc
	// needsCopy is set from the refusal of a full sync until it is linked.
	needsCopy bool
}

// transfer is a full sync's progress.
type transfer struct {
	load.Progress
	sizeBytes int64
}

// startLink replaces the link. It needs every lock and the mutex.
func (m *Manager) startLink(l *link) {
	previous := cmp.Or(m.link, m.formerLink)
	if previous != nil {
		previous.cancel()
	}
	l.ctx, l.cancel = context.WithCancel(m.ctx)
	l.ended, l.retry, l.state = make(chan struct{}), make(chan struct{}, 1), waiting
	m.link, m.formerLink = l, nil
	m.spawn(func() {
		defer close(l.ended)
		if previous != nil {
			<-previous.ended // so that two copies are never being loaded
		}
		m.keepLinked(l)
	})
}

// endLink leaves it with none. It needs every lock and the mutex.
func (m *Manager) endLink() {
	if m.link != nil {
		m.link.cancel()
		m.formerLink, m.link = m.link, nil
	}
}

func (m *Manager) keepLinked(l *link) {
	for delay, downAt := firstRetry, m.now(); ; delay = min(2*delay, longestRetry) {
		start, offset := m.now(), m.journal.Offset()
		err := m.connect(l)
		if l.ctx.Err() != nil || !m.noteFailure(l, err) {
			return
		}
		if m.now()-start > longestRetry || m.journal.Offset() != offset {
			delay, downAt = firstRetry, m.now()
		}
		if m.governed {
			delay = min(delay, firstRetry+(m.now()-downAt)/shardRetryDivisor)
		}
		select {
		case <-time.After(delay):
		case <-l.retry:
		case <-l.ctx.Done():
			return
		}
	}
}

// noteFailure records why a connection ended, and reports whether to try another.
func (m *Manager) noteFailure(l *link, err error) (again bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if errors.Is(err, errWouldWipe) {
		l.refusal = err
		m.log.Error("Keeping the data, and no longer following the primary", "primary", l.address, "cause", err)
	} else if l.state == connected || l.lastError == nil || l.lastError.Error() != err.Error() {
		m.log.Warn("The link to the primary is down", "primary", l.address, "cause", err)
	}
	l.lastError, l.transfer, l.copying, l.stopCopy = err, nil, nil, nil
	l.needsCopy = l.needsCopy || errors.Is(err, upstream.ErrNeedsCopy)
	m.enter(l, waiting)
	return l.refusal == nil
}

// enter changes a link's state. The mutex must be held.
func (m *Manager) enter(l *link, state linkState) {
	switch now := m.now(); {
	case state == connecting:
		l.attempts, l.totalAttempts = l.attempts+1, l.totalAttempts+1
	case state == connected:
		if l.changedAt != 0 {
			l.downTime += now - l.changedAt
		}
		l.changedAt, l.explicit, l.lastError, l.transfer = now, false, nil, nil
	case l.state == connected:
		l.changedAt, l.attempts = now, 0
	}
	l.state = state
	m.applySettings()
}

func (m *Manager) setState(l *link, state linkState) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.enter(l, state)
}

// connect follows the primary through one connection, and returns why that ended.
func (m *Manager) connect(l *link) error {
	m.setState(l, connecting)
	source, err := m.dial(l)
	if err != nil {
		m.failoverUnreachable(l, err)
		return err
	}
	defer source.Close()
	m.setState(l, shakingHands)
	start, err := m.requestSync(l, source)
	if err != nil {
		return err
	}
	l.heardAt.Store(int64(m.now()))
	if start.Full {
		err = m.copyData(l, source, start.Place)
	} else {
		err = m.resume(l, source, start.Place)
	}
	if err != nil {
		return err
	}
	return m.followStream(l, source)
}

func (m *Manager) dial(l *link) (*upstream.Link, error) {
	cfg := m.config
	port := m.Port()
	if announced := cfg.Int("replica-announce-port").Load(); announced != 0 {
		port = strconv.FormatInt(announced, 10)
	}
	m.mu.Lock()
	member, keepsData := m.member, m.orders.KeepsData
	m.mu.Unlock()
	source := net.ParseIP(cfg.String("bind-source-addr").Load())
	return upstream.Connect(l.ctx, upstream.Options{
		Addr: l.address.String(), Remote: remote.Options{Source: source, TLS: m.TLS(), Timeout: m.seconds("repl-timeout")},
		User: cfg.String("masteruser").Load(), Password: cfg.String("masterauth").Load(),
		Port: port, IP: cfg.String("replica-announce-ip").Load(),
		Incarnation: member, RefusesCopy: keepsData, SpillDir: cfg.String("dir").Load(),
	})
}

func (m *Manager) requestSync(l *link, source *upstream.Link) (upstream.Start, error) {
	m.mu.Lock()
	from, epoch, handsOver := m.place(), m.history.epoch, m.failover != nil && m.link == l
	explicit, hasFollowed := l.explicit, m.history.source != "" && m.history.sourceAddr == l.address.String()
	orders := m.orders
	m.mu.Unlock()
	if primary := source.Primary; m.governed {
		if err := checkSource(primary, orders); err != nil {
			return upstream.Start{}, err
		}
	} else if primary.Extended && primary.Epoch < epoch && !explicit {
		return upstream.Start{}, fmt.Errorf("its epoch is %d, and a failover has since begun epoch %d", primary.Epoch, epoch)
	}
	// By now it may have taken some writes, so its dump would not be empty.
	if source.Primary.BeganEmpty && hasFollowed {
		if err := m.guardData(l, source.Primary); err != nil {
			return upstream.Start{}, err
		}
	}
	start, err := source.Sync(from, handsOver)
	if handsOver {
		m.failoverAnswered(l, err)
	}
	if err != nil {
		err = fmt.Errorf("asking to sync: %w", err)
	}
	return start, err
}

var errWouldWipe = errors.New("the primary came back empty with a new history")

// guardData returns why a primary that is empty, or was so at its start, may not replace
// the data. It may if it emptied the very data that is here, or an operator has asked.
func (m *Manager) guardData(l *link, primary upstream.Description) (err error) {
	if m.governed {
		return nil // a vote has chosen it
	}
	m.Engine.Exclusively(func(tx *store.Tx) {
		keys := countKeys(tx)
		m.mu.Lock()
		defer m.mu.Unlock()
		h := &m.history
		isOurs := func(id string) bool { return id != "" && (id == h.id || id == h.formerID) }
		// One that started from an early and empty dump of this history has never seen the data.
		continues := isOurs(primary.FormerID) && (!primary.BeganEmpty || primary.FormerOffset >= m.offset())
		related := isOurs(primary.ID) || continues || primary.Incarnation != "" && primary.Incarnation == h.source
		if keys > 0 && !related && !l.explicit {
			err = fmt.Errorf("%w, and would wipe %d keys: send REPLICAOF NO ONE to keep them, or REPLICAOF %s %s to let them go",
				errWouldWipe, keys, l.address.Host, l.address.Port)
		}
	})
	return err
}

// resume takes up a stream that continues the data.
func (m *Manager) resume(l *link, source *upstream.Link, at upstream.Place) (err error) {
	m.Engine.Exclusively(func(*store.Tx) {
		if err = l.ctx.Err(); err != nil {
			return
		}
		m.mu.Lock()
		defer m.mu.Unlock()
		// In a shard the name changes at the marker. Until then another replica may be promoted,
		// which knows only the old one.
		if at.ID != m.history.id && !m.governed {
			m.history.fork(at.Offset, at.ID)
			m.dropReplicas("they must learn the history's new name")
		}
		m.linked(l, source.Primary)
		m.log.Info("Partial sync: continuing the primary's stream", "primary", l.address, "offset", at.Offset)
	})
	return err
}

// linked notes that the data is now that of a primary. The mutex must be held.
func (m *Manager) linked(l *link, primary upstream.Description) {
	h := &m.history
	if primary.Shard == "" {
		h.shard, h.epoch = "", primary.Epoch
	}
	h.source, h.sourceAddr, h.beganEmpty = primary.Incarnation, l.address.String(), false
	l.stopCopy, l.needsCopy = nil, false
	m.relabel()
	l.readOffset.Store(m.offset())
	m.enter(l, connected)
}

// copyData loads a full sync's dump beside the data, and swaps them once it is whole.
func (m *Manager) copyData(l *link, source *upstream.Link, at upstream.Place) error {
	ctx, stop := context.WithCancel(l.ctx)
	defer stop()
	if !m.beginCopy(l, stop) {
		return upstream.ErrNeedsCopy
	}
	m.log.Info("Full sync: copying the primary's data", "primary", l.address, "id", at.ID, "offset", at.Offset)
	defer every(keepAliveInterval, func() { _ = source.KeepAlive() })() // a failure shows in reading too
	live, progress := m.Engine.Keyspace, &transfer{}
	staged := live.Stage()
	defer live.Discard(staged)
	var file rdb.File
	err := source.ReadDump(func(dump io.Reader, sizeBytes int64) (rest []byte, err error) {
		m.mu.Lock()
		progress.sizeBytes, l.transfer, l.copying = max(sizeBytes, 0), progress, source
		m.mu.Unlock()
		options := load.Options{Codec: rdb.CodecFor(m.config), NowMs: m.Engine.Clock.NowMs(), Progress: &progress.Progress}
		file, err = load.Into(ctx, staged, &watchedReader{dump, m, l}, options)
		return file.Rest, err
	})
	if err != nil {
		return fmt.Errorf("loading its dump: %w", err)
	}
	db, valid := m.selectedDB(file.Aux)
	if !valid {
		return errors.New("its stream uses a database beyond the databases setting")
	}
	if progress.Keys.Load() == 0 {
		primary := source.Primary
		primary.ID = at.ID
		if err := m.guardData(l, primary); err != nil {
			return err
		}
	}
	return m.Engine.Replace(ctx, staged, rdb.SealFunctions(file.Functions), func(tx *store.Tx) {
		// First, or a stop could end the old data's log with the new data's place.
		m.Storage.Replaced(tx)
		m.Engine.TakeStrayed()
		m.mu.Lock()
		defer m.mu.Unlock()
		m.dropReplicas("the data has been replaced")
		m.journal.StartRelaying(db)
		m.history.diverged, m.history.shard, m.history.epoch = false, factOf(file.Aux, factShard), epochOf(file.Aux)
		m.beginAt(at)
		m.linked(l, source.Primary)
		m.log.Info("Full sync: done", "keys", progress.Keys.Load(), "bytes", file.SizeBytes)
	})
}

// beginCopy reports whether the data may be replaced, until stop is called.
func (m *Manager) beginCopy(l *link, stop context.CancelFunc) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.orders.KeepsData {
		return false
	}
	l.stopCopy = stop
	m.enter(l, transferring)
	return true
}

// watchedReader counts what a primary sends.
type watchedReader struct {
	source  io.Reader
	manager *Manager
	link    *link
}

func (r *watchedReader) Read(room []byte) (int, error) {
	n, err := r.source.Read(room)
	r.link.heardAt.Store(int64(r.manager.now()))
	r.manager.counts.inBytes.Add(int64(n))
	return n, err
}

// every repeats a task until stop, which waits for it.
func every(interval time.Duration, task func()) (stop func()) {
	ticker, stopping, stopped := time.NewTicker(interval), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			select {
			case <-ticker.C:
				task()
			case <-stopping:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		close(stopping)
		<-stopped
	}
}
