package replication

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/journal"
	"github.com/quoitdb/quoit/internal/store"
)

const errDeposed command.Error = "ERR This server is no longer the primary. The command's outcome is unknown."

// Require makes every reply that depends on a later write wait until the replica of an
// incarnation has acknowledged it, connected or not, until release or until the server
// has synced with another primary. Only a vote can safely decide either, so a plain pair
// of servers requires none. On a replica it does nothing. No loop or handler may call it.
func (m *Manager) Require(incarnation string) (release func()) {
	release = func() {}
	m.Engine.Exclusively(func(*store.Tx) {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.link != nil {
			return
		}
		m.ensureBacklog() // a write that is not journalled cannot be waited for
		if m.required[incarnation] == nil {
			m.required[incarnation] = m.journal.Hold()
		}
		hold := m.required[incarnation]
		release = func() { m.release(incarnation, hold) }
	})
	return release
}

func (m *Manager) release(incarnation string, hold *journal.Hold) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.required[incarnation] != hold {
		return
	}
	if delete(m.required, incarnation); m.link == nil {
		hold.Drop()
	} else {
		m.released = append(m.released, hold) // the loops may have yet to fail its replies
	}
}

// The methods from here on need the manager's mutex.

// depose disconnects the clients whose replies wait for replicas, which will not answer.
func (m *Manager) depose() {
	for _, hold := range m.required {
		hold.Fail(errDeposed)
	}
}

// reinstate undoes depose, for a server that is the primary again with the data that it had.
func (m *Manager) reinstate() {
	for _, hold := range m.required {
		hold.Fail(nil)
	}
	for _, hold := range m.released {
		hold.Drop()
	}
	m.released = nil
}

// forgetRequirements opens the gate of a server whose data is now another primary's.
func (m *Manager) forgetRequirements() {
	for _, hold := range m.required {
		hold.Drop()
	}
	clear(m.required)
	m.reinstate()
}
