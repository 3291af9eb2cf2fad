package mover

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/engine"
	"github.com/quoitdb/quoit/internal/store"
)

// lingerLimit is how long a link stays open for the sake of a move that has failed.
const lingerLimit = 2 * time.Second

var (
	errWithdrawn = errors.New("the move has ended")
	errFlushed   = errors.New("the data was flushed")
	errDeposed   = errors.New("a primary has stepped down")
)

// job is one of the machine's. Its Step is the first.
type job struct {
	move.Job
	*Mover
	view   view
	ctx    context.Context
	cancel context.CancelCauseFunc
	// link is nil until it has one. A target's is offered, and then in use until released is closed.
	link     *link
	offered  chan *link
	released chan struct{}
	// changes is a source's, from its snapshot's moment.
	changes atomic.Pointer[backlog]

	// These are guarded by the Mover's lock.
	step              move.Step
	throttles, linked bool
}

func (m *Mover) start(order move.Job) {
	j := &job{Job: order, Mover: m, view: m.seen, offered: make(chan *link, 1), released: make(chan struct{})}
	j.ctx, j.cancel = context.WithCancelCause(m.ctx)
	m.jobs[j.ID] = j
	m.running.Go(j.run)
}

func (j *job) run() {
	defer close(j.released)
	defer j.cancel(errWithdrawn)
	if err := j.work(); err != nil {
		j.fail(cmp.Or(context.Cause(j.ctx), err))
	}
	if j.link != nil {
		// If the other end saw the link close, it would give that as the reason.
		ctx, cancel := context.WithTimeout(j.Mover.ctx, lingerLimit)
		defer cancel()
		_ = j.await(ctx, func() bool { return !underWay(j.seen.Move(j.Move)) }) // it closes either way
		j.link.close()
	}
}

func underWay(m *topology.Move) bool { return m != nil && m.State == topology.Begun }

func (j *job) work() error {
	switch j.Step {
	case move.Copy:
		return j.export()
	case move.Receive:
		return j.receive()
	case move.Seal:
		return j.seal()
	case move.Clear:
		return j.clear()
	default:
		return j.reconcile()
	}
}

// done reports a step, and returns the one that the job is then at.
func (j *job) done(step move.Step) move.Step {
	order := j.Job
	order.Step = step
	j.update(func(now time.Duration) {
		if j.ctx.Err() == nil {
			j.machine.Done(now, order)
		} else if j.jobs[j.ID] == j {
			j.machine.Fail(now, order, context.Cause(j.ctx).Error())
		}
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.step
}

func (j *job) fail(cause error) {
	j.update(func(now time.Duration) {
		if j.jobs[j.ID] != j {
			return
		}
		if j.Move == "" {
			j.options.Log.Debug("will try again to delete what a move left behind", "slots", j.Slots, "error", cause)
		}
		j.machine.Fail(now, j.Job, cause.Error())
	})
}

// awaitGate waits until all that has been written is as safe as a client's write would be.
func (m *Mover) awaitGate(ctx context.Context) error {
	e := m.options.Engine
	offset, changed := e.Journal.Offset(), make(chan struct{}, 1)
	defer e.Journal.Gate.OnChange(func() { notify(changed) })()
	for e.Journal.Gate.Safe() < offset {
		if err := e.Journal.Gate.Failure(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	// The gate of one that has stepped down waits for no replica.
	if e.Journal.Gate.IsVoid(offset) || e.IsReplica() || e.Journal.Closed() {
		return errDeposed
	}
	return nil
}

func (j *job) seal() error {
	id, keys := j.Slots[0].First, 0
	j.options.Engine.Exclusively(func(tx *store.Tx) { keys = tx.CountSlot(id) })
	if keys > 0 {
		return errors.New(move.ReasonNotEmpty(id))
	}
	return j.doneWhenSafe(move.Seal)
}

func (j *job) clear() error {
	if err := j.trim(j.options.Engine.NewImporter(j.ctx)); err != nil {
		return err
	}
	return j.doneWhenSafe(move.Clear)
}

func (j *job) doneWhenSafe(step move.Step) error {
	err := j.awaitGate(j.ctx)
	if err == nil {
		j.done(step)
	}
	return err
}

// trim deletes the keys of the job's slots.
func (j *job) trim(importer *engine.Applier) error {
	return importer.Exclusively(func(tx *store.Tx) error {
		tx.DropSlots(j.Slots)
		tx.JournalReplayed(store.TrimCommand(j.Slots)...)
		return nil
	})
}
