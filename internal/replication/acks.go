package replication

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

const (
	errNoReplicas command.Error = "NOREPLICAS Not enough good replicas to write."

	requestAcks = "*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n"
	ping        = "*1\r\n$4\r\nping\r\n"

	patrolInterval = 250 * time.Millisecond
)

// Ack takes a replica's word of how much of the stream it has applied, and has on disk.
func (m *Manager) Ack(client *command.Client, offset, syncedOffset int64) {
	defer m.wakeWatchers()
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.replicaOf(client)
	if r == nil || r.state == awaitingDump {
		return
	}
	if !r.wantsStream {
		r.wantsStream = true
		close(r.firstAck)
	}
	r.hasAcked = r.hasAcked || offset >= 0
	end := m.offset()
	r.acked, r.synced = max(r.acked, min(offset, end)), max(r.synced, min(syncedOffset, end))
	r.ackedAt = m.now()
	if hold := m.required[duty.Incarnation(r.Incarnation)]; hold != nil && r.hasAcked {
		hold.Release(uint64(max(r.acked-m.history.shift, 0)))
	}
	if m.tooFew {
		m.countGoodReplicas()
	}
}

// Copies is what replicas have of the journal: what they have applied, or with Synced,
// what they have on disk.
type Copies struct {
	Manager *Manager
	Synced  bool
}

// Count returns how many have it as far as an offset.
func (c Copies) Count(journalOffset uint64) (count int) {
	m := c.Manager
	m.mu.Lock()
	defer m.mu.Unlock()
	offset := m.streamOffset(journalOffset)
	for _, r := range m.replicas {
		if r.state == online && r.hasAcked && r.acked >= offset && (!c.Synced || r.synced >= max(offset, 0)) {
			count++
		}
	}
	return count
}

// Watch asks whether they have, and calls changed, until stop, when the count may have risen.
func (c Copies) Watch(offset uint64, changed func()) (stop func()) {
	m := c.Manager
	m.mu.Lock()
	defer m.mu.Unlock()
	m.askForAcks(offset)
	m.watchers[&changed] = struct{}{}
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.watchers, &changed)
	}
}

// wakeWatchers must be called without the mutex.
func (m *Manager) wakeWatchers() {
	m.mu.Lock()
	watchers := slices.AppendSeq(make([]*func(), 0, len(m.watchers)), maps.Keys(m.watchers))
	m.mu.Unlock()
	for _, changed := range watchers {
		(*changed)()
	}
}

// awaitAcks returns once reached, which is called under the mutex, says so. It reports
// false if the context ends first.
func (m *Manager) awaitAcks(ctx context.Context, reached func() bool) bool {
	done := func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return reached()
	}
	if done() {
		return true // without a request, which would lengthen the stream that they have
	}
	changed := make(chan struct{}, 1)
	defer Copies{Manager: m}.Watch(m.journal.Offset(), func() { notify(changed) })()
	for !done() {
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// askForAcks hurries the replicas that lack the extension, once for any offset. While writes
// are held, the stream must not grow.
func (m *Manager) askForAcks(offset uint64) {
	for _, r := range m.replicas {
		if r.Incarnation == "" && m.askedAt <= offset && !m.holdsWrites() {
			m.askedAt = m.journal.Interject([]byte(requestAcks))
		}
	}
}

// AwaitReplicas returns when every replica that is online has all that has been written, or
// the context ends.
func (m *Manager) AwaitReplicas(ctx context.Context) {
	offset := m.journal.Offset()
	m.awaitAcks(ctx, func() bool {
		return !slices.ContainsFunc(m.replicas, func(r *replica) bool {
			return r.state == online && !r.silent && r.acked < m.streamOffset(offset)
		})
	})
}

// HasReplicas reports whether any is connected.
func (m *Manager) HasReplicas() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.replicas) > 0
}

// DropUnsynced disconnects the replicas that have yet to get their dumps.
func (m *Manager) DropUnsynced() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, r := range slices.Clone(m.replicas) {
		if r.state != online {
			m.drop(r, "the server is stopping")
		}
	}
}

// goodReplicas returns how many count towards min-replicas-to-write, and how many must.
func (m *Manager) goodReplicas() (good, wanted int64) {
	maxLag := m.seconds("min-replicas-max-lag")
	if maxLag == 0 {
		return 0, 0
	}
	// A shard goes on without a replica long before that has lagged for so long.
	needsHold := m.governed && m.config.String("replica-acks").Load() != "none"
	for _, r := range m.replicas {
		counts := !needsHold || m.required[duty.Incarnation(r.Incarnation)] != nil
		if counts && r.state == online && (m.now()-r.ackedAt).Truncate(time.Second) <= maxLag {
			good++
		}
	}
	return good, m.config.Int("min-replicas-to-write").Load()
}

func (m *Manager) countGoodReplicas() {
	good, wanted := m.goodReplicas()
	if tooFew := m.isPrimary() && good < wanted; tooFew != m.tooFew {
		var refusal error
		if m.tooFew = tooFew; tooFew {
			refusal = errNoReplicas
		}
		m.Engine.RefuseWrites(engine.TooFewReplicas, refusal)
	}
}

// patrol shows replicas that the server is alive, and drops those that are not.
func (m *Manager) patrol() {
	for pingedAt := m.now(); sleep(m.ctx, patrolInterval) == nil; {
		m.mu.Lock()
		now := m.now()
		m.counts.sample(now)
		// A pause promises that the stream stands still.
		if paused, _ := m.Engine.Paused(); len(m.replicas) == 0 || paused > 0 || m.holdsWrites() {
			pingedAt = now
		} else if now-pingedAt >= m.seconds("repl-ping-replica-period") {
			pingedAt = now
			m.journal.Interject([]byte(ping))
		}
		for _, r := range slices.Clone(m.replicas) {
			m.checkOn(r, now)
		}
		m.countGoodReplicas()
		alone := m.isPrimary() && len(m.replicas) == 0 && len(m.required) == 0
		if ttl := m.seconds("repl-backlog-ttl"); alone && m.history.hasBacklog && ttl > 0 && now-m.aloneSince > ttl {
			m.endBacklog()
		}
		m.mu.Unlock()
		m.wakeWatchers() // one may be waiting for a replica that has left
	}
}

func (m *Manager) checkOn(r *replica, now time.Duration) {
	if inBytes := r.client.Profile().NetInBytes; inBytes != r.inBytes {
		r.inBytes, r.heardAt = inBytes, now
	}
	switch {
	case r.state == awaitingDump:
		r.feed.Send([]byte("\n"))
	case now-r.heardAt > m.seconds("repl-timeout") && (r.state != online || !r.silent):
		m.drop(r, "it has been silent for repl-timeout")
	}
}
