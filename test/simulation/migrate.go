package simulation

import (
	"cmp"
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/test/simulation/history"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// migrateTimeout is MIGRATE's.
const migrateTimeout = 500 * time.Millisecond

// ticket orders what a source asks of the target of a key-by-key move.
type ticket struct {
	shard         topology.ShardID
	epoch, serial uint64
}

func (m *mover) newTicket() ticket {
	c, orders := m.node.site.cluster, m.Orders()
	c.tickets++
	return ticket{topology.ShardID(orders.Shard), orders.Epoch, c.tickets}
}

// admits reports whether the slot is being imported, and nothing later has been asked about it.
func (m *mover) admits(at int, t ticket) bool {
	own := m.node.current.ShardOf(m.node.id)
	if own == nil || !m.node.state.Leads {
		return false
	}
	mark, isMarked := own.Mark(slotID(at))
	if !isMarked || !mark.Importing || mark.Other != t.shard || m.node.current.Shard(t.shard).Epoch > t.epoch {
		return false
	}
	if last := m.fences[at]; last.shard == t.shard && cmp.Or(cmp.Compare(t.epoch, last.epoch), cmp.Compare(t.serial, last.serial)) < 0 {
		return false
	}
	m.fences[at] = t
	return true
}

// ask has a target change a slot that it imports, and answer through its commit gate.
func (m *mover) ask(at int, t ticket, change func(*server.Data), back *world.Conn, answer func()) {
	m.WhenWritable(func() {
		if !m.HasLease() || !m.admits(at, t) {
			back.Close()
			return
		}
		m.Write(change)
		m.WhenSafe(func(safe bool) {
			if safe {
				back.Send(answer)
			}
			back.Close()
		})
	})
}

// migrate is MIGRATE with REPLACE, of one key of a slot that is migrating.
func (m *mover) migrate(key int, to *site) {
	at, value := key/server.KeysPerSlot, m.Head().Data[key]
	if !m.Migrates(at) || m.Locked(key) || value == history.Missing {
		return
	}
	m.Logf("migrates k%d to %s", key, to.Name)
	unlock, t, peer, isOver := m.Lock(key), m.newTicket(), to.node.mover, false
	conn, back := world.Connect(m.Thread, peer.Thread)
	end := func(isDelivered bool) {
		if isOver {
			return
		}
		isOver = true
		conn.Close()
		if isDelivered && m.Writable() && m.Migrates(at) && m.Orders().Epoch == t.epoch {
			m.Write(func(d *server.Data) { d[key] = history.Missing })
			m.node.site.cluster.tally["key migrated"]++
		} else {
			m.Logf("doubts k%d", key)
			m.machine.Doubt(m.Clock(), slotID(at))
			m.follow()
		}
		unlock()
	}
	conn.OnClose = func() { end(false) }
	m.Later(migrateTimeout, conn.OnClose)
	conn.Send(func() { peer.ask(at, t, func(d *server.Data) { d[key] = value }, back, func() { end(true) }) })
}

func (j *job) reconcile() {
	m, at := j.mover, modelSlots(j.Slots)[0]
	peer, back := j.dial()
	t, here := m.newTicket(), m.Head().Data
	dropTwins := func(d *server.Data) {
		for i, value := range here.Slot(at) {
			if value != history.Missing {
				d.Slot(at)[i] = history.Missing
			}
		}
	}
	j.conn.Send(func() {
		peer.ask(at, t, dropTwins, back, j.unlessOver(func() {
			m.node.site.cluster.tally["slot reconciled"]++
			j.done(move.Reconcile)
		}))
	})
	m.Later(peerPatience, j.conn.OnClose)
}
