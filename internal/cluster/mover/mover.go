// Package mover carries out what package move decides: it copies slots to another shard's
// primary, takes them from one, and deletes what is left behind.
//
// Each job has a goroutine, and a context that is cancelled when the job is withdrawn. A job
// checks that context under the locks of every change that it makes, so none outlives its map.
//
// Lock order: the keyspace's, then the Mover's, then whatever Hold and Propose take.
package mover

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/slot"
)

// Options is what a Mover is built on. None of the functions may wait, whether for the
// keyspace or for a lock that is held during such a wait.
type Options struct {
	// Engine must not have started.
	Engine    *engine.Engine
	Snapshots *save.Source
	Port      *peer.Port
	// Self is asked for each map, since a hard reset changes the answer.
	Self    func() topology.NodeID
	BusAddr func(topology.NodeID) string
	// Propose is given a done that does nothing.
	Propose       func(change topology.Change, done func(error))
	VoteReachable func() bool
	// Hold makes these the held slots, and returns once the engine has such routes. The Mover
	// passes the barrier itself. The routes must also hold the slots that are InDoubt.
	Hold func(slot.Set)
	Log  *slog.Logger
}

// view is the cluster as the host last showed it.
type view struct {
	*topology.Map
	self  topology.NodeID
	leads bool
}

// Mover is one node's.
type Mover struct {
	options     Options
	ctx         context.Context
	stop        context.CancelFunc
	running     sync.WaitGroup
	stopServing func()
	latest      atomic.Pointer[view]
	wake        chan struct{}
	fence       fence

	mu      sync.Mutex
	machine *move.Machine
	// seen is what the machine has been given.
	seen view
	jobs map[uint64]*job
	held slot.Set
	// changed is closed, and replaced, at each update.
	changed chan struct{}
	records map[topology.MoveID]*record
}

// New starts a Mover, which does nothing until it has a map.
func New(options Options) *Mover {
	m := &Mover{options: options, wake: make(chan struct{}, 1), changed: make(chan struct{})}
	m.jobs, m.records = map[uint64]*job{}, map[topology.MoveID]*record{}
	m.ctx, m.stop = context.WithCancel(context.Background())
	table := options.Engine.Table
	table.Flushed = append(table.Flushed, m.noteFlush)
	m.stopServing = options.Port.Handle(peer.Move, m.serve)
	m.running.Go(m.run)
	return m
}

// SetMap takes each new map, once the routes follow it, and each change in whether this
// process leads its shard. It never waits, and takes no lock.
func (m *Mover) SetMap(next *topology.Map, leads bool) {
	m.latest.Store(&view{next, m.options.Self(), leads})
	notify(m.wake)
}

// Close ends every job, and waits for that. Slots that are held stay held.
func (m *Mover) Close() {
	m.mu.Lock()
	m.stop()
	m.mu.Unlock()
	m.running.Wait()
	m.stopServing()
}

func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (m *Mover) run() {
	var tick <-chan time.Time
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.wake:
		case <-tick:
		}
		tick = nil
		m.update(func(now time.Duration) {
			if m.machine.Tick(now); m.machine.Busy() {
				tick = time.After(move.TickInterval)
			}
		})
	}
}

// update gives the machine the latest map and an event, and carries out its state.
func (m *Mover) update(event func(now time.Duration)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	latest, now := m.latest.Load(), m.options.Engine.Clock.Real()
	if latest == nil || m.ctx.Err() != nil {
		return
	}
	if latest.self != m.seen.self {
		m.replaceMachine(latest.self)
	}
	if *latest != m.seen {
		m.seen = *latest
		m.machine.SetMap(now, latest.Map, latest.leads)
	}
	event(now)
	m.obey(now, m.machine.State())
	close(m.changed)
	m.changed = make(chan struct{})
}

func (m *Mover) replaceMachine(self topology.NodeID) {
	m.withdraw(nil)
	m.machine = move.New(move.Options{
		Self:          self,
		Propose:       func(change topology.Change) { m.options.Propose(change, func(error) {}) },
		VoteReachable: m.options.VoteReachable,
		NowMs:         m.options.Engine.Clock.NowMs,
	})
}

func (m *Mover) obey(now time.Duration, state move.State) {
	m.withdraw(state.Jobs)
	held := state.Held
	for _, j := range m.jobs {
		if j.throttles {
			held = held.Union(j.Slots)
		}
	}
	if !slices.Equal(held, m.held) {
		m.held = held
		m.options.Hold(held)
	}
	for _, order := range state.Jobs {
		if m.jobs[order.ID] == nil {
			m.start(order)
		}
		m.jobs[order.ID].step = order.Step
	}
	m.noteProgress(now, state)
}

// withdraw cancels every job but some.
func (m *Mover) withdraw(kept []move.Job) {
	for id, j := range m.jobs {
		if !slices.ContainsFunc(kept, func(order move.Job) bool { return order.ID == id }) {
			j.cancel(errWithdrawn)
			delete(m.jobs, id)
		}
	}
}

// await waits until reached, which is called under the Mover's lock, reports true.
func (m *Mover) await(ctx context.Context, reached func() bool) error {
	for {
		m.mu.Lock()
		done, changed := reached(), m.changed
		m.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// noteFlush is called under every lock of the keyspace. What has been copied of a move is
// then either out of date or gone.
func (m *Mover) noteFlush(c *command.Call) {
	if c.Tx.Replaying() {
		return // it is a job that has dropped other slots
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, j := range m.jobs {
		if j.Step == move.Copy || j.Step == move.Receive {
			j.cancel(errFlushed)
		}
	}
}
