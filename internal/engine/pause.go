package engine

import (
	"math"
	"time"

	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// pause is a CLIENT PAUSE in force. It never changes; a new one replaces it.
type pause struct {
	until time.Duration
	all   bool
}

// Pause holds back all commands, or only writes and expiry, for a time. A pause in
// force is only ever lengthened or widened. The transaction must be open: taking
// every lock waits out the writes that have begun.
func (e *Engine) Pause(tx *store.Tx, d time.Duration, all bool) {
	tx.LockAll()
	now := e.Clock.Elapsed()
	p := &pause{now + min(d, math.MaxInt64-now), all}
	if old := e.currentPause(); old != nil {
		p.until, p.all = max(p.until, old.until), p.all || old.all
	}
	e.pause.Store(p)
}

// Unpause ends a pause early.
func (e *Engine) Unpause() {
	e.pause.Store(nil)
	for _, l := range e.loops {
		l.net.Post(l.resumePaused)
	}
}

// Paused returns how long the pause in force has left, and whether it covers reads.
func (e *Engine) Paused() (left time.Duration, all bool) {
	if p := e.currentPause(); p != nil {
		return max(p.until-e.Clock.Elapsed(), 0), p.all
	}
	return 0, false
}

func (e *Engine) currentPause() *pause {
	p := e.pause.Load()
	if p != nil && e.Clock.Elapsed() >= p.until {
		e.pause.CompareAndSwap(p, nil)
		return nil
	}
	return p
}

func (r *request) mayWrite() bool {
	cmd, multi := r.command, r.client.multi
	return cmd.Spec.Flags&spec.Write != 0 || cmd.MayWrite || cmd.MayWriteIf != nil && cmd.MayWriteIf(r.args) ||
		cmd.Spec == &spec.Exec && multi != nil && multi.mayWrite
}

// heldByPause parks a client if the pause in force covers its request.
func (w *worker) heldByPause(r *request) bool {
	c, p := r.client, w.engine.currentPause()
	if p == nil || !p.all && !r.mayWrite() || c.isReplica() {
		return false
	}
	l := c.loop
	c.state, c.paused = parked, true
	w.engine.blocked.Add(1)
	if l.paused = append(l.paused, c); len(l.paused) == 1 {
		l.pauseTimer = l.net.After(p.until-w.engine.Clock.Elapsed(), l.resumePaused)
	}
	return true
}

// resumePaused has the paused clients try again.
func (l *loop) resumePaused() {
	l.pauseTimer.Stop()
	for _, c := range l.paused {
		c.endPause()
		c.resume()
	}
	l.paused = nil
}

func (c *client) endPause() {
	if c.paused {
		c.paused = false
		c.loop.engine.blocked.Add(-1)
	}
}
