// Package move decides a primary's part in moving slots. It is a pure state machine: its host
// gives it maps and the time, carries out its State, and reports how each step went.
//
//	source   Copy ........... hold, Finish ................. propose to commit ... release
//	target   Receive ........................ hold, Confirm ...................... release
//
// Invariants:
//   - Only the source proposes to commit, while it holds the slots and after the target's
//     in-sync set has all of their data. Either end may propose to abort.
//   - A slot that is held for a move is released only by a map in which the move has ended.
//   - There are jobs only while the process leads, and only for what its own map shows.
//   - Nothing is received into a slot that is in Trash. Trash is deleted once for each Cleared
//     that could commit, and before that is proposed, so no deletion can meet later keys.
package move

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

const (
	// TickInterval is how often Tick must be called while the machine is Busy.
	TickInterval = 50 * time.Millisecond
	// HoldLimit is how long slots are held for a move before its abort is proposed.
	HoldLimit = 10 * time.Second
	// repeatAfter is how long a proposal may stay without effect before it is made again.
	repeatAfter = time.Second
	// retryAfter is the rest before a failed Clear or Reconcile is started again.
	retryAfter = 100 * time.Millisecond
)

// Options is what a Machine is built on. No function may call the machine back.
type Options struct {
	Self topology.NodeID
	// Propose may lose a change, or make it at any later time.
	Propose       func(topology.Change)
	VoteReachable func() bool
	// NowMs dates the ends of moves, for people. It may be nil.
	NowMs func() int64
}

// Machine is one process's. It is not safe for concurrent use.
type Machine struct {
	options Options
	current *topology.Map
	// shard is nil unless this node is its primary.
	shard  *topology.Shard
	leads  bool
	lastID uint64

	parts    []*part
	clearing *clearing
	doubts   []*doubt
}

// task is what all work has in common: a job, and then a change to propose.
type task struct {
	// job has no Step while the host has nothing to do.
	job   Job
	holds bool
	// outcome is proposed until a map ends the task.
	outcome *topology.Change
	// dueAt is when to propose that again, or with none when to start the job again.
	dueAt time.Duration
}

// New returns a machine that has no map yet.
func New(options Options) *Machine { return &Machine{options: options} }

// SetMap takes each newer map, once requests are routed by it. leads says that this process
// won its shard's epoch in that map, and that its in-sync set has followed.
func (m *Machine) SetMap(now time.Duration, next *topology.Map, leads bool) {
	m.current, m.shard = next, next.ShardOf(m.options.Self)
	if m.shard != nil && m.shard.Primary != m.options.Self {
		m.shard = nil
	}
	m.leads = leads && m.shard != nil
	m.trackMoves(now)
	m.trackTrash()
	m.trackDoubts()
	m.Tick(now)
}

// Tick starts what is due.
func (m *Machine) Tick(now time.Duration) {
	for _, p := range m.parts {
		m.advance(now, p)
	}
	if m.clearing != nil {
		m.persist(now, &m.clearing.task, Clear)
	}
	for _, d := range m.doubts {
		m.persist(now, &d.task, Reconcile)
	}
	for _, t := range m.tasks() {
		if t.outcome != nil && now >= t.dueAt && m.options.VoteReachable() {
			m.conclude(now, t, *t.outcome)
		}
	}
}

// Done reports that a job has finished its step. One that is out of date is ignored.
func (m *Machine) Done(now time.Duration, job Job) {
	isThis := func(t *task) bool { return t.job.ID == job.ID && t.job.Step == job.Step }
	if at := slices.IndexFunc(m.parts, func(p *part) bool { return isThis(&p.task) }); at >= 0 {
		m.stepDone(now, m.parts[at])
	} else if at := slices.IndexFunc(m.doubts, func(d *doubt) bool { return isThis(&d.task) }); at >= 0 {
		m.reconciled(now, m.doubts[at])
	} else if c := m.clearing; c != nil && isThis(&c.task) {
		m.conclude(now, &c.task, topology.Change{Cleared: &c.cleared})
	}
}

// Fail reports that a job cannot go on, at whichever step. That aborts a move, for the given
// reason. Other jobs are tried again.
func (m *Machine) Fail(now time.Duration, job Job, reason string) {
	isThis := func(t *task) bool { return t.job.ID == job.ID && t.job.Step != 0 }
	tasks := m.tasks()
	if at := slices.IndexFunc(m.parts, func(p *part) bool { return isThis(&p.task) }); at >= 0 {
		m.abort(now, m.parts[at], reason)
	} else if at := slices.IndexFunc(tasks, isThis); at >= 0 {
		tasks[at].job.Step, tasks[at].dueAt = 0, now+retryAfter
	}
}

// State returns what the host is to be doing. Any other method may change it.
func (m *Machine) State() (s State) {
	var held []slot.Range
	for _, t := range m.tasks() {
		if t.holds {
			held = append(held, t.job.Slots...)
		}
		if t.job.Step != 0 {
			s.Jobs = append(s.Jobs, t.job)
		}
	}
	s.Held = slot.NewSet(held...)
	return s
}

// Busy reports whether there is anything for Tick to look after.
func (m *Machine) Busy() bool { return len(m.tasks()) > 0 }

func (m *Machine) tasks() (all []*task) {
	for _, p := range m.parts {
		all = append(all, &p.task)
	}
	if m.clearing != nil {
		all = append(all, &m.clearing.task)
	}
	for _, d := range m.doubts {
		all = append(all, &d.task)
	}
	return all
}

func (m *Machine) start(t *task, step Step) {
	m.lastID++
	t.job.ID, t.job.Step = m.lastID, step
}

// persist keeps a job going, while the process leads, until it has an outcome.
func (m *Machine) persist(now time.Duration, t *task, step Step) {
	switch {
	case !m.leads:
		t.job.Step = 0
	case t.job.Step == 0 && t.outcome == nil && now >= t.dueAt:
		m.start(t, step)
	}
}

func (m *Machine) conclude(now time.Duration, t *task, outcome topology.Change) {
	t.job.Step, t.outcome, t.dueAt = 0, &outcome, now+repeatAfter
	m.options.Propose(outcome)
}
