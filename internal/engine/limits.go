package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/config"
)

const (
	// argOverheadBytes is what an argument costs besides its bytes.
	argOverheadBytes = 24
	// maxInputBeforeAuth limits all the input that a stranger may leave pending.
	maxInputBeforeAuth = 1 << 20
	// smallClientBytes is too little to cut a client off for at once.
	smallClientBytes = 32 << 10
)

func (c *client) needsAuth() bool { return !c.Authenticated && c.loop.engine.Table.Access.NeedsLogin() }

func (c *client) inputBytes() int {
	size := len(c.conn.Input) + c.parser.PendingArgs()*argOverheadBytes
	if c.state != detached && c.multi != nil {
		size += c.multi.sizeBytes
	}
	return size
}

func (c *client) unsentBytes() int { return c.conn.UnsentBytes() + c.heldBytes + c.laterBytes }

func (c *client) outputLimit() config.OutputLimit {
	class := config.NormalClient
	if c.wasSubscribed {
		class = config.PubSubClient
	}
	return c.loop.engine.settings.outputLimits.Load(class)
}

// overLimit reports, and logs, a client that holds more input or output than it may.
func (c *client) overLimit() bool {
	e := c.loop.engine
	if size := int64(c.inputBytes()); size > e.settings.maxInputBytes.Load() || size > maxInputBeforeAuth && c.state != detached && c.needsAuth() {
		c.logCutOff("client-query-buffer-limit")
		c.loop.meter.count(func(t *totals) { t.inputCutOffs++ })
		return true
	}
	size := int64(c.unsentBytes())
	if size == 0 || c.isReplica() {
		c.overSoftSince = 0
		return false
	}
	limit := c.outputLimit()
	if limit.SoftBytes == 0 || size < limit.SoftBytes {
		c.overSoftSince = 0
	} else if c.overSoftSince == 0 {
		c.overSoftSince = e.Clock.Elapsed()
	}
	overSoft := c.overSoftSince != 0 && int64((e.Clock.Elapsed()-c.overSoftSince)/time.Second) > limit.SoftSeconds
	if overSoft || limit.HardBytes > 0 && size >= limit.HardBytes {
		c.noteOutputCutOff()
		return true
	}
	return false
}

func (c *client) noteOutputCutOff() {
	c.logCutOff("client-output-buffer-limit or maxmemory-clients")
	c.loop.meter.count(func(t *totals) { t.outputCutOffs++ })
}

func (c *client) logCutOff(setting string) {
	c.loop.engine.Log.Warn("closing a client that passed a limit", "id", c.ID, "addr", c.Addr, "limit", setting)
}

// replyLimitBytes bounds the replies that are built for a client at one time.
func (c *client) replyLimitBytes() int {
	e := c.loop.engine
	hard, all := c.outputLimit().HardBytes, e.settings.clientMemory.Bytes(e.SystemBytes)
	if hard == 0 || all != 0 && all < hard {
		return int(all)
	}
	return int(max(hard, smallClientBytes))
}

// account records the memory that a client holds between turns.
func (c *client) account(sizeBytes int) {
	delta := int64(sizeBytes) - c.bufferedBytes.Load()
	if delta == 0 {
		return
	}
	e := c.loop.engine
	c.bufferedBytes.Add(delta)
	total := e.bufferedBytes.Add(delta)
	if c.state != closed {
		c.publish()
	}
	if limit := e.settings.clientMemory.Bytes(e.SystemBytes); delta > 0 && limit > 0 && total > limit && sizeBytes >= smallClientBytes {
		e.evictClients(limit, c.loop.meter)
	}
}

// evictClients disconnects the clients that hold the most, until the rest fit.
func (e *Engine) evictClients(limitBytes int64, m *meter) {
	type holder struct {
		*client
		sizeBytes int64
	}
	var holders []holder
	var total int64
	for _, c := range e.allClients() {
		size := c.bufferedBytes.Load()
		if total += size; size >= smallClientBytes && !c.Profile().NoEvict && !c.isReplica() {
			holders = append(holders, holder{c, size})
		}
	}
	slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(b.sizeBytes, a.sizeBytes) })
	for _, h := range holders {
		if total <= limitBytes {
			return
		}
		total -= h.sizeBytes
		if e.Kill(h.ID) {
			h.logCutOff("maxmemory-clients")
			m.count(func(t *totals) { t.evictedClients++ })
		}
	}
}

// isIdle reports whether the timeout setting has run out for a client. One that is
// slowly sending a command, or taking a reply, is not idle.
func (c *client) isIdle(nowMs int64) bool {
	moved, pending := c.conn.InBytes+c.sentBytes-int64(c.unsentBytes()), len(c.conn.Input)+c.unsentBytes()
	if moved != c.movedBytes && pending > 0 {
		c.lastActiveMs = nowMs
	}
	c.movedBytes = moved
	seconds := c.loop.engine.settings.idleSeconds.Load()
	return seconds > 0 && !c.isReplica() && (c.state == running && !c.Subscribed && !c.Monitor || c.state == closing) && (nowMs-c.lastActiveMs)/1000 > seconds
}
