package engine

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	// groupSize is how many commands are prefetched together: enough to keep the
	// memory busy, and few enough for their lines to stay in the nearest cache.
	groupSize = 32
	// turnBytes is how much of one client's input runs before the others' turn.
	turnBytes = 128 << 10
	// flushBytes is how much output gathers before it is sent regardless.
	flushBytes = 256 << 10
	// keptArgs is the size past which scratch space that one command swelled is dropped.
	keptArgs = 1 << 14
)

// request is a command that has been parsed, and is still in its client's input.
type request struct {
	client    *client
	command   *command.Command
	args      [][]byte
	keys      []store.Key
	sizeBytes int
	// err is why it cannot run. With no args, it is a protocol error.
	err error
	// These back args and keys if they fit.
	oneKey  [1]store.Key
	fewArgs [resp.SmallArgs][]byte
}

// serve runs the whole commands of a batch of connections, in groups.
func (w *worker) serve(batch []*netloop.Conn[*client]) {
	start := w.engine.Clock.Real()
	w.sliceSpent, w.bootNow = false, clockUnread
	for _, conn := range batch {
		if c := conn.Owner; c.mayRun() {
			if w.gather(c); w.detached {
				return
			}
		}
	}
	if w.runGroup(); w.detached {
		return
	}
	w.tx.Announce()
	if w.flush(); w.loop.mailbox.HasMail() {
		w.loop.mailbox.Deliver()
	}
	w.loop.net.Flush()
	for _, conn := range batch {
		conn.Owner.settle()
	}
	w.meter.addTurn(w.loop.net.TakeTraffic(), w.engine.Clock.Real()-start)
	w.forgetInput()
	if w.written > 0 {
		w.helpWithUpkeep()
	}
}

// gather parses a client's commands into the group, and runs it whenever it fills.
func (w *worker) gather(c *client) {
	c.hasBacklog = false
	c.parser.MaxBulkBytes = int(min(w.engine.settings.maxBulkBytes.Load(), store.MaxValueBytes))
	c.parser.Unauthenticated = c.needsAuth()
	in := c.conn.Input
	for stopAt := max(len(in)-turnBytes, 0); len(in) > stopAt; {
		r := &w.group[w.groupLen]
		count, size := resp.ParseSmall(&r.fewArgs, in)
		if count > 0 && !c.parser.Unfinished() {
			r.args, r.err = r.fewArgs[:count], nil
		} else if size = w.parse(r, &c.parser, in); size == 0 && r.err == nil {
			return
		}
		r.client, r.sizeBytes, in = c, size, in[size:]
		w.prepare(r)
		// Logging in lifts the parser's limits, so a stranger's commands run singly.
		if w.groupLen++; w.groupLen == groupSize || size == 0 || c.parser.Unauthenticated {
			if w.runGroup(); w.detached || !c.mayRun() {
				return
			}
			c.parser.Unauthenticated = c.needsAuth()
		}
	}
	if len(in) > 0 {
		c.hasBacklog = true
		c.conn.Defer()
	}
}

// parse reads a request of any form, and returns its size.
func (w *worker) parse(r *request, parser *resp.Parser, in []byte) (size int) {
	first := len(w.args)
	w.args, size, r.err = parser.Parse(w.args, in)
	r.args = w.args[first:len(w.args):len(w.args)]
	if size > keptArgs {
		w.sawLargeInput = true
		if int64(size) > w.engine.settings.maxInputBytes.Load() {
			return 0 // so that it stays in the input, for which its client is cut off
		}
	}
	return size
}

// prepare finds a request's command and keys, and starts to fetch the keys.
func (w *worker) prepare(r *request) {
	args := r.args
	if len(args) == 0 {
		r.command = nil
		return
	}
	cmd := w.engine.Table.Find(args[0])
	if cmd == nil || cmd.KeyAt == 0 || !cmd.Spec.Accepts(len(args)) {
		w.prepareAny(r)
		return
	}
	r.command, r.keys = cmd, r.oneKey[:]
	r.oneKey[0].Locate(args[cmd.KeyAt])
	var member []byte
	if cmd.MemberAt != 0 && cmd.MemberAt < len(args) {
		member = args[cmd.MemberAt]
	}
	w.tx.Hint(r.client.DB, &r.oneKey[0], member)
}

// prepareAny is prepare for a request that is not a plain command on one key.
func (w *worker) prepareAny(r *request) {
	if r.command, r.err = w.engine.Table.Resolve(r.args); r.err == nil {
		w.locateKeys(r)
	}
}

// findKeys lists the positions of a command's keys in indexes. In cluster mode the shard
// channels that it joins or publishes to are routed, and locked, like keys.
func (w *worker) findKeys(cmd *command.Command, args [][]byte) {
	w.indexes = cmd.Spec.AppendKeyIndexes(w.indexes[:0], args)
	switch {
	case !w.call.Clustered:
	case cmd.Spec == &spec.SPublish:
		w.indexes = append(w.indexes, 1)
	case cmd.Spec == &spec.SSubscribe:
		for at := 1; at < len(args); at++ {
			w.indexes = append(w.indexes, at)
		}
	}
}

func (w *worker) locateKeys(r *request) {
	w.findKeys(r.command, r.args)
	first := len(w.keys)
	w.keys = slices.Grow(w.keys, len(w.indexes))[:first+len(w.indexes)]
	r.keys = w.keys[first:]
	for i, at := range w.indexes {
		r.keys[i].Locate(r.args[at])
		w.tx.Hint(r.client.DB, &r.keys[i], nil)
	}
}

// runGroup runs the gathered commands in order. Those of a client that has stopped
// running stay in its input, to be parsed again.
func (w *worker) runGroup() {
	if w.groupLen == 0 {
		return
	}
	w.tx.Prefetch()
	w.startLap()
	// plain is a client that is known to need no checks before a simple command.
	// Such a command cannot change that, and another client's change need not
	// apply to requests that had already arrived.
	var plain *client
	for i := range w.group[:w.groupLen] {
		r := &w.group[i]
		c, consumed := r.client, false
		if c == plain && r.err == nil && r.command != nil && r.command.Simple && w.hasRoom() {
			consumed = w.execute(r)
		} else if w.takeTurn(r) {
			consumed = w.dispatch(r)
			if plain = nil; c.isPlain() && w.knowsLimit() {
				plain = c
			}
		}
		if w.detached {
			w.rejoin()
			return
		}
		if consumed {
			c.conn.Input = c.conn.Input[r.sizeBytes:]
		}
		if c.state != running || c.Closing || w.congested != nil || w.reply.Len() >= flushBytes || w.reply.Overflowed() {
			w.interruptTurn(c)
			plain = nil
		}
	}
	w.endLap()
	w.groupLen, w.args, w.keys = 0, w.args[:0], w.keys[:0]
}

// takeTurn makes a request's client the owner, after any eviction and any messages for it, if it may run.
func (w *worker) takeTurn(r *request) bool {
	c := r.client
	// Once nothing is left to evict, only a write is worth another search.
	if c.mayRun() && (!w.isFull || w.hasRoom() || r.command != nil && (!r.command.Simple || r.mayWrite())) {
		w.makeRoom()
	}
	if c.mayRun() && c.listens() && w.loop.mailbox.HasMail() {
		w.deliverMail()
	}
	if !c.mayRun() {
		return false
	}
	if c != w.owner {
		w.turnTo(c)
	}
	return true
}

// interruptTurn deals with a client that must stop, or whose replies must leave now.
func (w *worker) interruptTurn(c *client) {
	if c.Closing && c.state == running {
		c.state = closing
	}
	if w.congested != nil {
		w.awaitRoom(c)
	}
	if c.state != running {
		c.parser.Rewind()
	}
	if owner := w.owner; w.reply.Len() >= flushBytes || w.reply.Overflowed() {
		w.flush()
		owner.enforceLimits()
		w.startLap()
	}
}

// forgetInput drops the references that would keep a large request's buffer alive.
func (w *worker) forgetInput() {
	if !w.sawLargeInput {
		return
	}
	w.sawLargeInput = false
	w.tx.Forget()
	w.call.Args, w.call.Wait = nil, command.Wait{}
	clear(w.group[:])
	if cap(w.args) > keptArgs {
		w.args, w.keys, w.indexes = nil, nil, nil
	}
	clear(w.args[:cap(w.args)])
	clear(w.keys[:cap(w.keys)])
}
