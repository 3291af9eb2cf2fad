package mover

import (
	"context"
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/rdb/save"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	// The target is close once a round of catching up is this quick, or leaves this little.
	closeRound = 10 * time.Millisecond
	closeBytes = 64 << 10

	// While the target gains too slowly, the slots' clients are held for throttleHold at a
	// time. The rests between start at maxRest, and halve with each round that shows as much.
	throttleHold     = 15 * time.Millisecond
	minRest, maxRest = 500 * time.Microsecond, 32 * time.Millisecond
)

// export is the source's part of an atomic move.
func (j *job) export() error {
	if err := j.connect(hello{Move: j.Move}); err != nil {
		return err
	}
	snapshot, err := j.options.Snapshots.Cut(j.ctx, func(*store.Tx) []rdb.Aux {
		j.changes.Store(j.startBacklog())
		return nil
	}, save.OnlySlots(j.Slots), save.Uncompressed())
	if err != nil {
		return err
	}
	changes := j.changes.Load()
	defer changes.close()
	if err := snapshot.Stream(j.ctx, run{j.link, snapshotFrame}); err != nil {
		return err
	}
	if err := j.catchUp(changes); err != nil {
		return err
	}
	j.options.Engine.Exclusively(func(*store.Tx) {}) // no command is left that the hold has missed
	if err := j.sendRound(changes, endFrame); err != nil {
		return err
	}
	j.done(move.Finish)
	return nil
}

// sendRound sends all the changes so far, and waits until they are safe on the target.
func (j *job) sendRound(changes *backlog, last kind) error {
	if err := changes.writeTo(run{j.link, changesFrame}); err != nil {
		return err
	}
	return j.link.ask(last, nil)
}

// catchUp sends rounds of changes until the machine holds the slots. Each round waits for the
// target's commit gate, so that the last one, during the hold, takes about as long as they do.
func (j *job) catchUp(changes *backlog) error {
	var slow throttle
	defer slow.stop()
	for lastBytes := int64(-1); ; {
		start := time.Now()
		if err := j.sendRound(changes, probeFrame); err != nil {
			return err
		}
		leftBytes, err := changes.gather()
		if err != nil {
			return err
		}
		gains := lastBytes < 0 || leftBytes < lastBytes*3/4
		lastBytes = leftBytes
		switch isClose := leftBytes <= closeBytes || time.Since(start) <= closeRound; {
		case !isClose && gains:
		case !isClose && slow.tighten(j):
		default:
			// A hold of the throttle's must not run on into the last one.
			slow.stop()
			if j.done(move.Copy) == move.Finish {
				return nil
			}
			if err := sleep(j.ctx, move.TickInterval); err != nil {
				return err
			}
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// throttle slows the clients of a move's slots, and no others, to what the target can take.
type throttle struct {
	rest    time.Duration
	cancel  context.CancelFunc
	stopped chan struct{}
}

// tighten reports false if it is already as tight as it goes.
func (t *throttle) tighten(j *job) bool {
	rest := t.rest / 2
	if t.rest == 0 {
		rest = maxRest
	} else if rest < minRest {
		return false
	}
	t.stop()
	ctx, cancel := context.WithCancel(j.ctx)
	stopped := make(chan struct{})
	*t = throttle{rest, cancel, stopped}
	go func() {
		defer close(stopped)
		for sleep(ctx, rest) == nil {
			j.update(func(time.Duration) { j.throttles = true })
			_ = sleep(ctx, throttleHold) // the hold ends either way
			j.update(func(time.Duration) { j.throttles = false })
		}
	}()
	return true
}

func (t *throttle) stop() {
	if t.cancel != nil {
		t.cancel()
		<-t.stopped
	}
	*t = throttle{}
}
