package engine

import (
	"bytes"
	"container/list"
	"math"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

// A blocked client is served by the transaction that makes its key ready, before
// that unlocks. Waking the client to try again would let a later pop take the
// element first.

// waiter is a blocked command.
type waiter struct {
	client  *client
	command *command.Command
	args    [][]byte
	kind    store.Kind
	// alsoLocks holds the slots of its keys that it does not wait for.
	alsoLocks []slot.ID
	// claim is set, in cluster mode, if it waits for keys.
	claim claim
	// order tells which of two waiters came first.
	order     int64
	silenced  bool
	onLoss    bool
	timeoutMs int64
	// awaited is what it waits for, if that is not a key.
	awaited command.Awaited
	// Only its loop touches these.
	// earlier is the replies before this one, if they are being kept to leave with it.
	earlier           []byte
	stop              func()
	timer, retryTimer *netloop.Timer

	// mu is held by whoever is ending the wait, or trying to.
	mu   sync.Mutex
	done bool
	// closes ends the connection after the reply.
	closes      bool
	links       []waitLink
	reply       resp.Writer
	needsOffset uint64
}

type waitLink struct {
	key     *observedKey
	element *list.Element
}

// block registers the owner as waiting for what its handler asked. The keys'
// locks are held.
func (w *worker) block(r *request) *waiter {
	e, c, wait := w.engine, w.owner, w.call.Wait
	wt := &waiter{client: c, command: r.command, kind: wait.Kind, onLoss: wait.OnLoss, timeoutMs: wait.TimeoutMs, awaited: wait.Awaited, order: e.lastWaiter.Add(1), silenced: c.Silenced != 0}
	wt.reply.RESP3, wt.reply.LimitBytes = w.reply.RESP3, w.reply.LimitBytes
	var keys []store.Key
	if wt.args, keys = cloneArgs(r, nil); w.routing != nil && len(wait.Keys) > 0 {
		wt.claim = c.claimOf(r.command, keys, r.flags())
	}
	if len(r.keys) > len(wait.Keys) {
		for _, key := range r.keys {
			wt.alsoLocks = append(wt.alsoLocks, key.Slot)
		}
	}
	wt.mu.Lock()
	defer wt.mu.Unlock()
	for _, name := range wait.Keys {
		e.observers.join(c.DB, store.NewKey(name), func(k *observedKey) {
			// If the key is named twice, this waiter is already its last.
			if last := k.waiters.Back(); last == nil || last.Value != wt {
				wt.links = append(wt.links, waitLink{k, k.waiters.PushBack(wt)})
				k.countLossWaiter(wt, 1)
			}
		})
	}
	c.waiter.Store(wt)
	e.planRetry(wt, wait.RetryInMs)
	e.blocked.Add(1)
	return wt
}

func (k *observedKey) countLossWaiter(wt *waiter, delta int) {
	if wt.onLoss {
		k.lossWaiters += delta
	}
}

func milliseconds(ms int64) time.Duration {
	return time.Duration(min(ms, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// planRetry has a blocked command run again after a time, unless that is 0.
func (e *Engine) planRetry(wt *waiter, inMs int64) {
	if l := wt.client.loop; inMs > 0 {
		l.net.Post(func() {
			if wt.retryTimer.Stop(); wt.client.waiter.Load() == wt {
				wt.retryTimer = l.net.After(milliseconds(inMs), func() { e.retry(wt) })
			}
		})
	}
}

// awaitWaiter is the part of blocking that must happen on the owner's loop.
func (w *worker) awaitWaiter() {
	c, wt := w.owner, w.waiter
	c.state, w.waiter = blocked, nil
	e := w.engine
	if wt.timeoutMs > 0 {
		wt.timer = c.loop.net.After(milliseconds(wt.timeoutMs), func() { e.timeOut(wt) })
	}
	if wt.awaited.Brief {
		w.keepEarlier(wt)
	}
	if wt.awaited.Start != nil {
		wt.stop = wt.awaited.Start(func(reply func(*resp.Writer) error) {
			e.interrupt(wt, func(to *resp.Writer) {
				if err := reply(to); err != nil {
					wt.fail(err)
				}
			})
		})
	}
}

// keepEarlier saves the system call that would send the replies before a brief wait.
func (w *worker) keepEarlier(wt *waiter) {
	const mostBytes, longest = 4 << 10, 2 * time.Millisecond
	c := w.owner
	if size := w.reply.Len(); size > 0 && size <= mostBytes && !w.reply.Overflowed() && c.Silenced == 0 && !c.listens() {
		wt.earlier, c.seenOffset = bytes.Clone(w.reply.Bytes()), w.SeenOffset()
		w.reply.Truncate(0)
		wt.retryTimer = c.loop.net.After(longest, wt.sendEarlier)
	}
}

func (wt *waiter) sendEarlier() {
	c := wt.client
	c.sentBytes += int64(len(wt.earlier))
	c.send(wt.earlier, c.seenOffset)
	wt.earlier = nil
}

// isOptional reports whether there is a wait that its client may give up.
func (wt *waiter) isOptional() bool {
	return wt != nil && (wt.awaited.Start == nil || wt.awaited.TimedOut != nil)
}

// timeOut ends a wait with the reply for that, and reports whether it was still on.
func (e *Engine) timeOut(wt *waiter) bool {
	if wt.awaited.TimedOut == nil {
		return e.interrupt(wt, (*resp.Writer).NullArray)
	}
	// It may take locks that are held by those who end waits, so it runs first.
	reply := resp.Writer{RESP3: wt.reply.RESP3}
	wt.awaited.TimedOut(&reply)
	return e.interrupt(wt, func(to *resp.Writer) { *to = reply })
}

// fail makes an error the reply of a wait that is being interrupted.
func (wt *waiter) fail(err error) {
	wt.reply.Truncate(0)
	wt.reply.Error(err.Error())
	wt.client.loop.meter.countFailure(wt.command, err)
}

// interrupt ends a wait with a reply of its own, unless it is already over.
func (e *Engine) interrupt(wt *waiter, reply func(*resp.Writer)) bool {
	wt.mu.Lock()
	defer wt.mu.Unlock()
	if wt.done {
		return false
	}
	reply(&wt.reply)
	wt.client.loop.meter.addLap([]commandRun{{wt.command, 1}}, 0, store.Counters{})
	e.endWait(wt, 0)
	return true
}

// endWait takes a waiter, whose mutex is held, off its keys and sends its reply.
func (e *Engine) endWait(wt *waiter, needsOffset uint64) {
	c := wt.client
	wt.done, wt.needsOffset = true, needsOffset
	for _, link := range wt.links {
		e.observers.leave(link.key, func() {
			link.key.waiters.Remove(link.element)
			link.key.countLossWaiter(wt, -1)
		})
	}
	c.waiter.Store(nil)
	c.EditProfile(func(p *command.Profile) { p.Blocked = false })
	e.blocked.Add(-1)
	if wt.silenced {
		wt.reply.Truncate(0)
	}
	c.loop.net.Post(wt.wake)
}

// wake gives a client the outcome of its wait, on its loop.
func (wt *waiter) wake() {
	c := wt.client
	if c.state == detached {
		c.wokenEarly = wt
		return
	}
	c.wokenEarly, c.lastActiveMs = nil, c.loop.engine.Clock.NowMs()
	c.commands++
	wt.timer.Stop()
	wt.retryTimer.Stop()
	if wt.stop != nil {
		wt.stop()
	}
	if c.resume(); wt.closes && c.state == running {
		c.state = closing
	}
	wt.sendEarlier()
	// The command may have written before it waited, and a timeout shows that its keys were empty.
	c.deliver(&wt.reply, max(wt.needsOffset, c.seenOffset))
	c.receiveLater()
}

// cancelWait ends a client's wait, if it has one, with no reply.
func (e *Engine) cancelWait(c *client) (cancelled bool) {
	wt := c.waiter.Load()
	return wt != nil && e.interrupt(wt, func(*resp.Writer) {})
}

// Unblock ends a client's wait as if it had timed out, or with an error. It
// reports whether the client was blocked.
func (e *Engine) Unblock(id int64, withError bool) bool {
	const errUnblocked command.Error = "UNBLOCKED client unblocked via CLIENT UNBLOCK"
	c := e.findClient(id)
	if c == nil {
		return false
	}
	wt := c.waiter.Load()
	if !wt.isOptional() {
		return false
	}
	if withError {
		return e.interrupt(wt, func(*resp.Writer) { wt.fail(errUnblocked) })
	}
	return e.timeOut(wt)
}
