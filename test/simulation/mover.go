package simulation

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// peerPatience is how long a job waits for the other end.
const peerPatience = 3 * time.Second

// mover hosts the machine of package move, and models its jobs. It runs on the server's thread.
type mover struct {
	*server.Server
	node    *node
	machine *move.Machine
	held    slot.Set
	jobs    []*job
	ticks   bool
	// fences has the newest stamp that has been seen for each slot that is imported key by key.
	fences [server.Slots]stamp
	round  uint64
}

type job struct {
	move.Job
	isOver bool
	conn   *world.Conn
	// other is the job at the far end of a move's stream.
	other *job
	mover *mover
	// written is the entry of its last change.
	written *server.Copy
}

func newMover(n *node) *mover {
	machine := move.New(move.Options{Self: n.id, Propose: n.propose, VoteReachable: n.isVoteReachable})
	return &mover{Server: n.server, node: n, machine: machine}
}

func (m *mover) setMap(next *topology.Map, leads bool) {
	m.Later(0, func() {
		m.machine.SetMap(m.Clock(), next, leads)
		m.follow()
	})
}

// follow carries out the machine's State.
func (m *mover) follow() {
	state := m.machine.State()
	if !slices.Equal(state.Held, m.held) {
		m.Logf("holds slots [%v]", state.Held)
		m.held = state.Held
		m.node.route()
	}
	m.jobs = slices.DeleteFunc(m.jobs, func(j *job) bool {
		if j.isOver = !slices.ContainsFunc(state.Jobs, func(listed move.Job) bool { return listed.ID == j.ID }); j.isOver && j.conn != nil {
			j.conn.Close()
		}
		return j.isOver
	})
	for _, listed := range state.Jobs {
		at := slices.IndexFunc(m.jobs, func(j *job) bool { return j.ID == listed.ID })
		if at < 0 {
			at, m.jobs = len(m.jobs), append(m.jobs, &job{mover: m})
		}
		if j := m.jobs[at]; j.Step != listed.Step {
			j.Job = listed
			j.soon(j.startStep)
		}
	}
	if m.machine.Busy() && !m.ticks {
		m.ticks = true
		m.Later(move.TickInterval, func() {
			m.ticks = false
			m.machine.Tick(m.Clock())
			m.follow()
		})
	}
}

// soon does something after the time that work takes, unless the job is over by then.
func (j *job) soon(do func()) {
	j.mover.Later(j.mover.Spread(100*time.Microsecond, 50*time.Millisecond), j.unlessOver(do))
}

func (j *job) unlessOver(do func()) func() {
	return func() {
		if !j.isOver {
			do()
		}
	}
}

func (j *job) done(step move.Step) {
	finished := j.Job
	finished.Step = step
	j.mover.machine.Done(j.mover.Clock(), finished)
	j.mover.follow()
}

func (j *job) fail(reason string) {
	j.mover.machine.Fail(j.mover.Clock(), j.Job, reason)
	j.mover.follow()
}

// whenSafe fails the job if the commit gate does.
func (j *job) whenSafe(do func()) {
	j.mover.WhenSafe(func(safe bool) {
		j.mover.Later(0, j.unlessOver(func() {
			if safe {
				do()
			} else {
				j.fail("the commit gate has failed")
			}
		}))
	})
}

// put replaces the data of the job's slots.
func (j *job) put(data server.Data, then func()) {
	j.mover.WhenWritable(j.unlessOver(func() {
		j.mover.Write(func(d *server.Data) {
			for _, at := range modelSlots(j.Slots) {
				copy(d.Slot(at), data.Slot(at))
			}
		})
		j.written = j.mover.Head()
		then()
	}))
}

func (j *job) startStep() {
	m := j.mover
	if m.Tracing() {
		m.Logf("starts %s of slots [%v] %s", stepName(j.Step), j.Slots, j.Move)
	}
	m.node.expose()
	switch j.Step {
	case move.Copy:
		j.offer(m.Now() + peerPatience)
	case move.Finish:
		j.finish()
	case move.Receive:
		// It waits to be called.
	case move.Confirm:
		j.whenSafe(j.confirm)
	case move.Seal:
		j.seal()
	case move.Clear:
		j.put(server.Data{}, func() { j.whenSafe(func() { j.done(move.Clear) }) })
	case move.Reconcile:
		j.reconcile()
	}
}

// dial connects to the job's peer. The job fails if that closes the connection.
func (j *job) dial() (peer *mover, back *world.Conn) {
	peer = j.mover.node.site.cluster.byID[j.Peer].node.mover
	j.conn, back = world.Connect(j.mover.Thread, peer.Thread)
	j.conn.OnClose = j.unlessOver(func() { j.fail("the connection has closed") })
	return peer, back
}

// offer sends the snapshot, once the target has learnt of the move.
func (j *job) offer(deadline time.Duration) {
	peer, back := j.dial()
	snapshot := j.mover.Head().Data
	var arrive func()
	arrive = func() {
		at := slices.IndexFunc(peer.jobs, func(o *job) bool { return o.Move == j.Move && o.Step == move.Receive && o.other == nil })
		switch {
		case at >= 0:
			peer.jobs[at].receive(j, back, snapshot)
		case peer.Now() < deadline:
			peer.Later(move.TickInterval, arrive)
		default:
			back.Close()
		}
	}
	j.conn.Send(arrive)
}

func (j *job) receive(source *job, conn *world.Conn, snapshot server.Data) {
	j.other, source.other, j.conn = source, j, conn
	conn.OnClose = j.unlessOver(func() { j.fail("the connection has closed") })
	j.put(snapshot, func() { conn.Send(source.unlessOver(source.caughtUp)) })
}

func (j *job) caughtUp() {
	if j.done(move.Copy); j.Step == move.Copy {
		j.mover.Later(move.TickInterval, j.unlessOver(j.caughtUp))
	}
}

func (j *job) finish() {
	target, last := j.other, j.mover.Head().Data
	j.conn.Send(func() { target.put(last, func() { target.done(move.Receive) }) })
}

func (j *job) confirm() {
	source := j.other
	j.mover.Revealed(j.written)
	j.conn.Send(source.unlessOver(func() { source.done(move.Finish) }))
	j.done(move.Confirm)
}

func (j *job) seal() {
	at := modelSlots(j.Slots)[0]
	if hasKeys(j.mover.Head().Data.Slot(at)) {
		j.fail(move.ReasonNotEmpty(slotID(at)))
	} else {
		j.whenSafe(func() { j.done(move.Seal) })
	}
}
