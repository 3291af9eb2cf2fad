package replication

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/replication/upstream"
	"github.com/quoitdb/quoit/internal/store"
)

// ErrFailoverInCluster refuses a handover that no vote has decided.
const ErrFailoverInCluster command.Error = "ERR FAILOVER not allowed in cluster mode."

// Govern makes the role come from Obey alone, beginning with Idle. It comes before the
// data is loaded.
func (m *Manager) Govern() {
	m.governed = true
	m.Storage.Enrol(m.Incarnation)
}

// Governed reports whether Govern has been called.
func (m *Manager) Governed() bool { return m.governed }

// Member returns the name by which the shard knows this process, once the data is loaded. It is
// the last run's if the files prove that they hold all that it acknowledged.
func (m *Manager) Member() duty.Incarnation {
	m.mu.Lock()
	defer m.mu.Unlock()
	return duty.Incarnation(m.member)
}

// Enlist makes Member depend on a node's id too, and returns it. Copies of one folder prove
// the same name, and must not acknowledge for each other.
func (m *Manager) Enlist(node string) duty.Incarnation {
	m.mu.Lock()
	defer m.mu.Unlock()
	sum := sha256.Sum256([]byte(m.provenName + node))
	m.member = hex.EncodeToString(sum[:])[:upstream.IDBytes]
	return duty.Incarnation(m.member)
}

// Obey returns once some orders are in force, or the server is stopping. It may wait for
// the data to be loaded and for every lock, so no loop may call it.
//
// A server that has stopped being the primary shows its readers writes that it never
// acknowledged. Those who must not see them are to be turned away first.
func (m *Manager) Obey(o duty.Orders) {
	select {
	case <-m.Storage.Ready():
	case <-m.ctx.Done():
	}
	m.obeying.Lock()
	defer m.obeying.Unlock()
	o.Required = slices.Clone(o.Required)
	if m.ctx.Err() != nil || m.adjust(o) {
		return
	}
	m.Engine.Exclusively(func(tx *store.Tx) {
		_ = m.changeRole(tx, func() error { // which returns only this one's error
			m.takeUp(o)
			return nil
		})
	})
}

// Report returns the server's state. It waits for neither the keyspace nor the disk.
func (m *Manager) Report() duty.Report {
	report := duty.Report{DiskFailing: m.Storage.DiskFailing()}
	m.mu.Lock()
	defer m.mu.Unlock()
	end := m.journal.Offset()
	report.Orders, report.Settled = m.orders, m.journal.Gate.Safe() >= end
	report.NeedsCopy = m.link != nil && m.link.needsCopy && m.orders.KeepsData
	if h := &m.history; h.shard != "" {
		report.Position = duty.Position{Shard: h.shard, Epoch: h.epoch, Offset: m.streamOffset(end)}
	}
	for _, r := range m.replicas {
		if m.orders.Role == duty.Primary && r.Incarnation != "" && r.hasAcked && r.acked >= m.markerEnd {
			report.Acks = append(report.Acks, duty.Ack{Replica: duty.Incarnation(r.Incarnation), Offset: r.acked})
		}
	}
	return report
}

// samePart reports whether two orders differ only in what needs no new link or marker.
func samePart(a, b duty.Orders) bool {
	return a.Role == b.Role && (a.Role == duty.Idle || a.Shard == b.Shard && a.Epoch == b.Epoch) &&
		(a.Role != duty.Replica || a.Source == b.Source && a.Host == b.Host && a.Port == b.Port)
}

// adjust does what it can without the keyspace's locks, which a script may keep for long,
// and reports whether that was all.
func (m *Manager) adjust(o duty.Orders) (done bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !samePart(m.orders, o) {
		return false
	}
	if o.Role == duty.Primary {
		if len(o.Required) > 0 && !m.history.hasBacklog {
			return false
		}
		m.require(o.Required)
		if m.orders.Required = o.Required; o.HoldsWrites && !m.orders.HoldsWrites {
			return false
		}
	}
	if l := m.link; l != nil && o.KeepsData && l.stopCopy != nil {
		return false // it may be swapping the data
	}
	m.amend(o)
	return true
}

// The methods from here on need the manager's mutex.

// takeUp needs every lock.
func (m *Manager) takeUp(o duty.Orders) {
	if !samePart(m.orders, o) {
		m.standDown(o.Role)
		m.log.Info("Taking a new part in the shard", "role", o.Role, "shard", o.Shard, "epoch", o.Epoch, "offset", m.offset())
		switch o.Role {
		case duty.Primary:
			m.lead(o)
		case duty.Replica:
			m.startLink(&link{address: Address{o.Host, o.Port}})
		case duty.Idle:
		}
	} else if o.Role == duty.Primary && len(o.Required) > 0 {
		m.ensureBacklog() // a write that is not journalled cannot be waited for
		m.require(o.Required)
	}
	m.amend(o)
}

// amend puts in force the rest of some orders, whose part the server has.
func (m *Manager) amend(o duty.Orders) {
	if l := m.link; l != nil && o.KeepsData && l.stopCopy != nil {
		l.stopCopy()
		l.needsCopy = true
	} else if l != nil {
		notify(l.retry)
	}
	m.orders = o
	m.applySettings()
}

// standDown stops the stream. The replies that wait for replicas become void, since a
// later primary may or may not have their writes.
func (m *Manager) standDown(next duty.Role) {
	m.term++
	m.endLink()
	m.journal.StartRelaying(m.journal.Mark().DB)
	m.journal.Abandon(slices.Collect(maps.Values(m.required)))
	clear(m.required)
	if m.orders.Role != duty.Replica || next != duty.Replica {
		m.dropReplicas("the server's part in its shard has changed")
	}
}

// lead begins an epoch. Nothing is revealed until the required replicas have its marker.
func (m *Manager) lead(o duty.Orders) {
	if len(o.Required) > 0 {
		m.ensureBacklog()
	}
	m.require(o.Required)
	k := marker{o.Epoch, NewID(), o.Shard}
	m.enterEpoch(k)
	m.journal.Lead(k.command())
	m.markerEnd, m.aloneSince = m.offset(), m.now()
}

// require gives a hold on the commit gate to just those replicas.
func (m *Manager) require(replicas []duty.Incarnation) {
	for _, name := range replicas {
		if m.required[name] == nil {
			m.required[name] = m.journal.Hold()
		}
	}
	for name, hold := range m.required {
		if !slices.Contains(replicas, name) {
			delete(m.required, name)
			m.countGoodReplicas() // first, for the next writes of those who are now answered
			hold.Drop()
			m.aloneSince = m.now()
		}
	}
}

// supersede forgets what a member has said on an earlier connection, since it may have less now.
func (m *Manager) supersede(incarnation string) {
	if !m.governed || incarnation == "" {
		return
	}
	if at := slices.IndexFunc(m.replicas, func(r *replica) bool { return r.Incarnation == incarnation }); at >= 0 {
		m.drop(m.replicas[at], "it has connected again")
	}
	if hold := m.required[duty.Incarnation(incarnation)]; hold != nil {
		hold.Retract()
	}
}

func (m *Manager) isPrimary() bool {
	return m.link == nil && (!m.governed || m.orders.Role == duty.Primary)
}

func (m *Manager) holdsWrites() bool {
	return m.failover != nil || m.orders.Role == duty.Primary && m.orders.HoldsWrites
}

// shownLink returns the link that clients are told of, or nil for a primary.
func (m *Manager) shownLink() *link {
	if o := m.orders; o.Role == duty.Idle && o.Host != "" {
		return &link{address: Address{o.Host, o.Port}, state: waiting}
	}
	return m.link
}

// checkSource returns why a replica may not follow the server that it has reached. That
// one refuses PSYNC if its part changes meanwhile.
func checkSource(primary upstream.Description, o duty.Orders) error {
	switch {
	case primary.Incarnation != string(o.Source):
		return errors.New("it is not the process that the shard has chosen")
	case !primary.Leads || primary.Shard != o.Shard || primary.Epoch != o.Epoch:
		return fmt.Errorf("it is not the primary of epoch %d", o.Epoch)
	}
	return nil
}
