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

// stamp orders what a source asks of the target of a key-by-key move. Its round counts the
// reconciliations that the process has begun.
type stamp struct {
	shard        topology.ShardID
	epoch, round uint64
}

func (m *mover) stamp() stamp {
	orders := m.Orders()
	return stamp{topology.ShardID(orders.Shard), orders.Epoch, m.round}
}

// admits reports whether a stamp is from the slot's owner, and the latest.
func (m *mover) admits(at int, t stamp) bool {
	if source := m.node.current.Shard(t.shard); source == nil || source.Epoch > t.epoch || !source.Slots.Has(slotID(at)) {
		return false
	}
	if last := m.fences[at]; last.shard == t.shard && cmp.Or(cmp.Compare(t.epoch, last.epoch), cmp.Compare(t.round, last.round)) < 0 {
		return false
	}
	m.fences[at] = t
	return true
}

// ask has a target change a slot if it is willing, and answer through its commit gate.
func (m *mover) ask(isWilling func() bool, change func(*server.Data), back *world.Conn, answer func()) {
	m.WhenWritable(func() {
		if !isWilling() {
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
	unlock, t, peer, isOver := m.Lock(key), m.stamp(), to.node.mover, false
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
	isWilling := func() bool { return peer.Imports(at) && peer.admits(at, t) }
	conn.Send(func() { peer.ask(isWilling, func(d *server.Data) { d[key] = value }, back, func() { end(true) }) })
}

func (j *job) reconcile() {
	m, at := j.mover, modelSlots(j.Slots)[0]
	peer, back := j.dial()
	m.round++
	t, here := m.stamp(), m.Head().Data
	isWilling := func() bool { return peer.node.state.Leads && peer.admits(at, t) }
	dropTwins := func(d *server.Data) {
		for i, value := range here.Slot(at) {
			if value != history.Missing {
				d.Slot(at)[i] = history.Missing
			}
		}
	}
	j.conn.Send(func() {
		peer.ask(isWilling, dropTwins, back, j.unlessOver(func() {
			m.node.site.cluster.tally["slot reconciled"]++
			j.done(move.Reconcile)
		}))
	})
	m.Later(peerPatience, j.conn.OnClose)
}
