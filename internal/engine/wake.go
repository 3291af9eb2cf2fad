package engine

import (
	"errors"

	"github.com/quoitdb/quoit/internal/store"
)

// serveReady runs the blocked commands that the transaction has made possible,
// and those that they make possible in turn.
func (w *worker) serveReady() {
	caller := w.call
	w.endLap()
	w.tx.Seal()
	for i := 0; i < len(w.ready); i++ {
		w.serveKey(w.ready[i])
	}
	if !w.outbox.Empty() {
		w.postMessages()
	}
	clear(w.ready)
	w.ready, w.call = w.ready[:0], caller
}

// serveKey offers a key to its waiters, oldest first, for as long as it has a value.
func (w *worker) serveKey(k *observedKey) {
	k.shard.mu.Lock()
	k.isReady = false
	lossMatters := k.lossWaiters > 0
	k.shard.mu.Unlock()
	// Most pushes serve one of many waiters, so they are fetched a few at a time.
	for after, count := int64(0), 2; ; count *= 2 {
		waiters := k.waitersAfter(after, count)
		for _, wt := range waiters {
			kind := w.kindOf(k)
			if kind == store.Any && !lossMatters {
				return
			}
			if (kind == wt.kind || wt.onLoss) && !w.serveWaiter(wt) {
				w.serveLater(k)
				return
			}
			after = wt.order
		}
		if len(waiters) < count {
			return
		}
	}
}

func (k *observedKey) waitersAfter(order int64, count int) []*waiter {
	k.shard.mu.Lock()
	defer k.shard.mu.Unlock()
	waiters := make([]*waiter, 0, min(count, k.waiters.Len()))
	for element := k.waiters.Front(); element != nil && len(waiters) < count; element = element.Next() {
		if wt := element.Value.(*waiter); wt.order > order {
			waiters = append(waiters, wt)
		}
	}
	return waiters
}

func (w *worker) kindOf(k *observedKey) store.Kind {
	w.tx.Select(k.db)
	defer w.tx.EndCommand()
	return w.tx.Peek(k.Name).Kind()
}

// serveWaiter runs a blocked command again. It returns false if it cannot have
// the other locks that the command needs.
func (w *worker) serveWaiter(wt *waiter) bool {
	for _, s := range wt.alsoLocks {
		if !w.tx.Extend(s) {
			return false
		}
	}
	wt.mu.Lock()
	defer wt.mu.Unlock()
	if wt.done {
		return true
	}
	w.call.Client, w.call.Reply = &wt.client.Client, &wt.reply
	// The command prefers its earlier keys, which this transaction may also have filled.
	w.call.MayBlock, w.call.Ready = true, nil
	for _, link := range wt.links {
		if w.tx.Holds(link.key.Slot) {
			w.call.Ready = append(w.call.Ready, link.key.Name)
		}
	}
	blocks := w.runAgain(wt)
	if w.endLap(); blocks {
		w.engine.planRetry(wt, w.call.Wait.RetryInMs)
	} else {
		w.engine.endWait(wt, w.tx.Seal())
	}
	return true
}

// runAgain runs or refuses a blocked command, and reports whether it goes on waiting.
func (w *worker) runAgain(wt *waiter) (blocks bool) {
	var counted tally
	err := w.CheckAccess(wt.command, wt.args, "toplevel")
	if err == nil && len(wt.claim.keys) > 0 {
		defer func(b bearings, c *condition) { w.bearings, w.condition = b, c }(w.bearings, w.condition)
		err, counted = w.judgeWaiter(wt), w.startTally(wt.claim.keys[0].Slot, 0)
	}
	switch {
	case errors.Is(err, errUndecided):
		// Its key may not change again, so nothing else would serve it once the routes allow.
		w.call.Wait.RetryInMs, blocks = janitorInterval.Milliseconds(), true
	case err != nil:
		w.refuse(wt.command, err)
	default:
		blocks = w.invoke(wt.command, wt.args)
		w.endTally(&counted)
	}
	return blocks
}

// serveLater keeps a key from other clients until an open transaction, which can
// wait for any lock, has served it.
func (w *worker) serveLater(k *observedKey) {
	w.tx.Reserve(k.Slot)
	w.engine.openErrand(func(w *worker) {
		w.tx.Unreserve(k.Slot)
		w.ready = append(w.ready, k)
	})
}

// retry runs a blocked command again although none of its keys has changed.
func (e *Engine) retry(wt *waiter) {
	if left, _ := e.Paused(); left > 0 {
		wt.retryTimer = wt.client.loop.net.After(min(left, janitorInterval), func() { e.retry(wt) })
		return
	}
	e.openErrand(func(w *worker) {
		for _, link := range wt.links {
			w.tx.Extend(link.key.Slot)
		}
		caller := w.call
		w.serveWaiter(wt)
		w.call = caller
	})
}

// openErrand soon runs a task in an open transaction, off the loops.
func (e *Engine) openErrand(task func(*worker)) {
	e.goroutines.Go(func() {
		e.errand(func(w *worker) {
			w.tx.WaitOpen()
			w.startLap()
			task(w)
			w.commit()
		})
	})
}
