package engine

import (
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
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
}

// serve runs the whole commands of a batch of connections, in groups.
func (w *worker) serve(batch []*netloop.Conn[*client]) {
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
	if w.flush(); w.loop.mailbox.HasMail() {
		w.loop.mailbox.Deliver()
	}
	w.loop.net.Flush()
	for _, conn := range batch {
		conn.Owner.settle()
	}
	w.meter.addTraffic(w.loop.net.TakeTraffic())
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
	for in, taken := c.conn.Input, 0; len(in) > 0; {
		if taken >= turnBytes {
			c.hasBacklog = true
			c.conn.Defer()
			return
		}
		first := len(w.args)
		args, size, err := c.parser.Parse(w.args, in)
		if size == 0 && err == nil {
			return
		}
		w.args, in, taken = args, in[size:], taken+size
		if size > keptArgs {
			w.sawLargeInput = true
		}
		w.group = w.group[:len(w.group)+1]
		r := &w.group[len(w.group)-1]
		r.client, r.args, r.sizeBytes, r.err = c, args[first:len(args):len(args)], size, err
		if len(r.args) > 0 {
			w.prepare(r)
		}
		// Logging in lifts the parser's limits, so a stranger's commands run singly.
		if len(w.group) == groupSize || err != nil || c.parser.Unauthenticated {
			if w.runGroup(); w.detached || !c.mayRun() {
				return
			}
			c.parser.Unauthenticated = c.needsAuth()
		}
	}
}

// prepare finds a request's command and keys, and starts to fetch the keys.
func (w *worker) prepare(r *request) {
	if r.command, r.err = w.engine.Table.Resolve(r.args); r.err != nil {
		return
	}
	cmd, first := r.command, len(w.keys)
	if cmd.KeyAt != 0 {
		var member []byte
		if cmd.MemberAt != 0 && cmd.MemberAt < len(r.args) {
			member = r.args[cmd.MemberAt]
		}
		w.tx.Hint(r.client.DB, w.addKey(r.args[cmd.KeyAt]), member)
	} else {
		w.indexes = cmd.Spec.AppendKeyIndexes(w.indexes[:0], r.args)
		for _, at := range w.indexes {
			w.tx.Hint(r.client.DB, w.addKey(r.args[at]), nil)
		}
	}
	r.keys = w.keys[first:]
}

func (w *worker) addKey(name []byte) *store.Key {
	n := len(w.keys)
	if n == cap(w.keys) {
		w.keys = slices.Grow(w.keys, groupSize)
	}
	w.keys = w.keys[:n+1]
	key := &w.keys[n]
	key.Locate(name)
	return key
}

// runGroup runs the gathered commands in order. Those of a client that has stopped
// running stay in its input, to be parsed again.
func (w *worker) runGroup() {
	if len(w.group) == 0 {
		return
	}
	w.tx.Prefetch()
	w.startLap()
	for i := range w.group {
		r := &w.group[i]
		c := r.client
		if c.mayRun() && c.listens() && w.loop.mailbox.HasMail() {
			w.deliverMail()
		}
		if !c.mayRun() {
			c.parser.Rewind()
			continue
		}
		if c != w.owner {
			w.turnTo(c)
		}
		consumed := w.dispatch(r)
		if w.detached {
			w.rejoin()
			return
		}
		if consumed {
			c.conn.Input = c.conn.Input[r.sizeBytes:]
		}
		if c.Closing {
			c.state = closing
		}
		if w.congested != nil {
			w.awaitRoom(c)
		}
		if c.state != running {
			c.parser.Rewind()
		}
		if w.reply.Len() >= flushBytes || w.reply.Overflowed() {
			w.flush()
			c.enforceLimits()
			w.startLap()
		}
	}
	w.endLap()
	w.group, w.args, w.keys = w.group[:0], w.args[:0], w.keys[:0]
}

// forgetInput drops the references that would keep a large request's buffer alive.
func (w *worker) forgetInput() {
	if !w.sawLargeInput {
		return
	}
	w.sawLargeInput = false
	w.tx.Forget()
	w.call.Args, w.call.Wait = nil, command.Wait{}
	clear(w.group[:cap(w.group)])
	if cap(w.args) > keptArgs {
		w.args, w.keys, w.indexes = nil, nil, nil
	}
	clear(w.args[:cap(w.args)])
	clear(w.keys[:cap(w.keys)])
}
