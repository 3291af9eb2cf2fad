package replication

import (
	"net"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
)

const errFailingOver command.Error = "ERR REPLICAOF not allowed while failing over."

// Address is where a server listens.
type Address struct{ Host, Port string }

func (a Address) String() string { return net.JoinHostPort(a.Host, a.Port) }

func (a Address) equals(b Address) bool { return strings.EqualFold(a.Host, b.Host) && a.Port == b.Port }

// Follow makes the server a replica, and reports whether that was a change. It lets
// the primary replace the data with anything. The transaction must be open.
func (m *Manager) Follow(tx *store.Tx, primary Address) (changed bool, err error) {
	err = m.changeRole(tx, func() error {
		if m.failover != nil {
			return errFailingOver
		}
		if l := m.link; l != nil && l.address.equals(primary) && l.refusal == nil {
			l.explicit = l.explicit || l.state != connected
			return nil
		}
		changed = true
		m.demote(&link{address: primary, explicit: true})
		return nil
	})
	return changed, err
}

// Promote makes the server a primary. The transaction must be open.
func (m *Manager) Promote(tx *store.Tx) error {
	return m.changeRole(tx, func() error {
		if m.failover != nil {
			return errFailingOver
		}
		m.promote()
		return nil
	})
}

// changeRole runs a change under every lock and the mutex. It then does what follows
// from it and must not be done under the mutex.
func (m *Manager) changeRole(tx *store.Tx, change func() error) error {
	tx.LockAll()
	tx.Seal() // what came before in a MULTI belongs to the old role
	m.mu.Lock()
	before := m.link
	err := change()
	after, diverged := m.link, m.link == nil && m.history.diverged
	m.history.diverged = m.history.diverged && !diverged
	m.mu.Unlock()
	if diverged {
		m.Storage.Strayed()
	}
	if before == nil && after != nil {
		tx.KeepExpired = true // for the rest of a MULTI
	}
	if after != before && !m.governed {
		m.recordPrimary(after)
	}
	return err
}

// recordPrimary keeps the setting true, for CONFIG GET and CONFIG REWRITE.
func (m *Manager) recordPrimary(l *link) {
	setting := "no one"
	if l != nil {
		setting = l.address.Host + " " + l.address.Port
	}
	if err := m.config.Set([2]string{"replicaof", setting}); err != nil {
		m.log.Warn("cannot record the primary's address in the settings", "error", err)
	}
}

// demote starts to follow a primary. Replicas stay until the history turns out to change.
func (m *Manager) demote(l *link) {
	m.log.Info("Following a primary", "primary", l.address)
	m.journal.StartRelaying(m.journal.Mark().DB)
	m.startLink(l)
	m.applySettings()
}

func (m *Manager) promote() {
	if m.link == nil {
		return
	}
	m.endLink()
	m.history.shard = "" // what it writes now is in no shard's stream
	if m.Engine.TakeStrayed() {
		m.history.diverged = true
		m.history.disown()
	} else {
		m.history.fork(m.offset(), NewID())
	}
	m.relabel()
	m.journal.Lead(nil)
	m.aloneSince = m.now()
	m.dropReplicas("they must learn the history's new name")
	m.applySettings()
	m.log.Info("Now a primary", "id", m.history.id, "offset", m.offset())
}
