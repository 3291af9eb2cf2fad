package persist

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/store"
)

// StopOptions are SHUTDOWN's.
type StopOptions struct{ Save, NoSave, Now, Force bool }

// StopOptionsOf reads them from words in lower case, and ignores any others.
func StopOptionsOf(words []string) StopOptions {
	has := func(word string) bool { return slices.Contains(words, word) }
	return StopOptions{Save: has("save"), NoSave: has("nosave"), Now: has("now"), Force: has("force")}
}

var errStopAborted = errors.New("the shutdown was aborted")

// PrepareToStop does what must come before Close, and then calls done, perhaps at once.
// With nil, the caller must go on to Close; with an error, the server runs on as before.
func (k *Keeper) PrepareToStop(o StopOptions, done func(error)) {
	k.mu.Lock()
	saves := o.Save || !o.NoSave && k.hasSaveRules()
	startsLog := !saves && k.owesLog(o)
	needed := k.loading == nil && k.ctx.Err() == nil && (saves || startsLog || k.BeforeStop != nil && !o.Now)
	if needed {
		k.interrupt(backgroundSaveJob)
		if !startsLog {
			k.interrupt(rewriteJob)
		}
		k.enqueue(stopJob, func(ctx context.Context) error { return k.prepareToStop(ctx, o, saves) }, done)
		if o.Now && k.endReplicaWait != nil {
			k.endReplicaWait(nil)
			k.endReplicaWait = nil // it is too late to abort
		}
	}
	k.mu.Unlock()
	if !needed {
		done(nil)
	}
}

// owesLog reports whether a stop with no dump must first start the log, which is then the
// only copy that the user has asked for. The caller holds mu.
func (k *Keeper) owesLog(o StopOptions) bool {
	return k.wanted && !k.logIsWhole() && (!o.NoSave || !o.Force)
}

// prepareToStop leaves writes paused if it succeeds.
func (k *Keeper) prepareToStop(ctx context.Context, o StopOptions, saves bool) error {
	unpause := k.pause(false)
	if !o.Now && k.BeforeStop != nil && !k.awaitReplicas(ctx) {
		k.log.Warn("the shutdown was aborted")
		unpause()
		return errStopAborted
	}
	err := k.keepEverything(ctx, o, saves)
	switch {
	case err == nil:
	case o.Force:
		k.log.Warn("stopping although the data could not be saved", "error", err)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.forcedPast = err
	default:
		k.log.Warn("not stopping, since the data could not be saved. SHUTDOWN FORCE would stop anyway", "error", err)
		unpause()
		return err
	}
	return nil
}

func (k *Keeper) keepEverything(ctx context.Context, o StopOptions, saves bool) error {
	k.mu.Lock()
	startsLog := k.owesLog(o)
	k.mu.Unlock()
	switch {
	case saves && k.Disk == nil:
		return errNoDisk
	case !saves && !startsLog:
		return nil
	case !saves:
		return k.writeLog(ctx)
	}
	// CLIENT UNPAUSE could let writes in again, so none after the cut gets its reply.
	release := func() {}
	err := k.saveWith(ctx, func() {
		reader, hold := k.Engine.Journal.Follow(), k.Engine.Journal.Hold()
		k.setEnding(true)
		release = func() {
			k.setEnding(false)
			hold.Drop()
			reader.Close()
		}
	})
	if err != nil {
		release()
		return err
	}
	dump := k.folder.lastDump()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.member.Dump = dump
	return nil
}

// awaitReplicas reports false if the stop was called off.
func (k *Keeper) awaitReplicas(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(k.config.Int("shutdown-timeout").Load())*time.Second)
	defer cancel()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	k.mu.Lock()
	k.endReplicaWait = end
	k.replicaWaitDeadline, _ = ctx.Deadline()
	k.mu.Unlock()
	k.BeforeStop(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.endReplicaWait = nil
	return !errors.Is(context.Cause(ctx), errStopAborted)
}

// AbortStop calls off a stop that is waiting for replicas, with any that were asked for
// meanwhile, and reports whether there was one.
func (k *Keeper) AbortStop() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.endReplicaWait == nil {
		return false
	}
	k.endReplicaWait(errStopAborted)
	if later := k.queued(stopJob); later != nil {
		k.running.waiters = append(k.running.waiters, later.waiters...)
		k.queue = slices.DeleteFunc(k.queue, func(j *job) bool { return j == later })
	}
	return true
}

// pause holds back writes, or all commands. unpause puts back any pause that a client had asked for.
func (k *Keeper) pause(all bool) (unpause func()) {
	e := k.Engine
	left, wasAll := e.Paused()
	until := e.Clock.Elapsed() + left
	e.Exclusively(func(tx *store.Tx) { e.Pause(tx, math.MaxInt64/2, all) })
	return func() {
		e.Exclusively(func(tx *store.Tx) {
			e.Unpause()
			if left := until - e.Clock.Elapsed(); left > 0 {
				e.Pause(tx, left, wasAll)
			}
		})
	}
}
