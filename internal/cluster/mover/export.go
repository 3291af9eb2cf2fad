package mover

import (
	"context"
	"math"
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
)

// export is the source's part of an atomic move.
func (j *job) export() error {
	if err := j.connect(hello{Move: j.Move}); err != nil {
		return err
	}
	snapshot, err := j.options.Snapshots.Cut(j.ctx, func(*store.Tx) []rdb.Aux {
		j.changes.Store(j.startBacklog())
		return nil
	}, save.OnlySlots(j.Slots), save.Uncompressed(), save.Unsummed())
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

// catchUp keeps the target close behind until the machine holds the slots.
func (j *job) catchUp(changes *backlog) error {
	for {
		if err := j.closeIn(changes); err != nil || j.done(move.Copy) == move.Finish {
			return err
		}
		if err := sleep(j.ctx, move.TickInterval); err != nil {
			return err
		}
	}
}

// closeIn sends rounds of changes until the target is as close as it can be brought. Each round
// waits for the target's commit gate, so the one during the hold takes about as long as the last.
func (j *job) closeIn(changes *backlog) error {
	slow := startThrottle(j.ctx, changes.queue.Len, func(holds bool) {
		j.update(func(time.Duration) { j.throttles = holds })
	})
	defer slow.stop()
	for lastBytes := int64(math.MaxInt64); ; {
		start := time.Now()
		if err := j.sendRound(changes, probeFrame); err != nil {
			return err
		}
		leftBytes, err := changes.gather()
		if err != nil || leftBytes <= closeBytes || time.Since(start) <= closeRound {
			return err
		}
		if gains := leftBytes < lastBytes/4*3; !gains && !slow.tighten() {
			return nil
		}
		lastBytes = leftBytes
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
