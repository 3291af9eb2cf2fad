package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// loggedFailures is how many of an Applier's failed commands reach the log.
const loggedFailures = 20

// Applier repeats the commands of a log or of a primary's stream. Nothing expires
// for it, and no limit, rule or role refuses it. It runs on its caller's goroutine,
// waits for locks, and takes a MULTI only when that is whole.
type Applier struct {
	*worker
	// pendingBytes is the size of the open transaction.
	pendingBytes int
	failures     int

	// relay is nil unless the stream is a primary's.
	relay *relay
	// importing is nil unless the stream is another shard's.
	importing context.Context
}

// NewApplier returns one for a log. The engine need not have started.
func (e *Engine) NewApplier() *Applier {
	// What a log repeats is not this run's work, so its meter is in no total.
	return e.newApplier(&meter{})
}

func (e *Engine) newApplier(m *meter) *Applier {
	w, c := e.newWorker(nil, m), &client{}
	c.Authenticated, c.parser.MaxBulkBytes = true, store.MaxValueBytes
	w.owner, w.call.Client, w.detached = c, &c.Client, true
	w.tx.Replay()
	return &Applier{worker: w}
}

// Pending returns how many consumed bytes belong to a MULTI whose EXEC has not come.
func (a *Applier) Pending() int { return a.pendingBytes }

// DB returns the database that is selected.
func (a *Applier) DB() int { return a.owner.DB }

// Reset drops any such transaction, and selects database 0.
func (a *Applier) Reset() {
	a.endQueue()
	a.owner.DB = 0
	a.owner.parser.Rewind()
}

// Apply runs the whole commands at the start of a stream, and returns their size. It
// stops without an error at a byte other than '*', and at an unfinished command,
// with which the next call must start. After an error, stream[consumed:] starts
// with the command to blame.
func (a *Applier) Apply(stream []byte) (consumed int, err error) {
	defer a.tx.Announce()
	for more := true; more && err == nil; {
		more = a.gatherFrom(stream[consumed:])
		a.tx.Prefetch()
		a.startLap()
		for i := 0; i < a.groupLen && err == nil; i++ {
			r := &a.group[i]
			if err = a.take(r, stream[consumed:consumed+r.sizeBytes]); err == nil {
				consumed += r.sizeBytes
			}
		}
		a.endGroup()
	}
	if err != nil {
		a.owner.parser.Rewind()
	}
	if a.relay != nil {
		a.publishRelay(consumed)
	}
	a.sawLargeInput = true
	a.forgetInput()
	return consumed, err
}

// gatherFrom parses a group, and reports whether it is full.
func (a *Applier) gatherFrom(in []byte) (full bool) {
	c := a.owner
	for a.groupLen < groupSize && len(in) > 0 && in[0] == '*' {
		r := &a.group[a.groupLen]
		count, size := resp.ParseSmall(&r.fewArgs, in)
		if count > 0 && !c.parser.Unfinished() {
			r.args, r.err = r.fewArgs[:count], nil
		} else {
			first := len(a.args)
			a.args, size, r.err = c.parser.Parse(a.args, in)
			if r.args = a.args[first:len(a.args):len(a.args)]; size == 0 && r.err == nil {
				return false
			}
		}
		r.client, r.sizeBytes = c, size
		a.groupLen++
		if r.err == nil && !resp.IsExactly(in[:size], r.args) {
			r.err = resp.ProtocolError("a command's lengths do not match its bytes")
		}
		if r.err != nil {
			return false
		}
		if a.prepare(r); r.command == nil {
			if r.command, r.err = a.engine.Table.ResolveOriginal(r.args); r.err == nil {
				a.locateKeys(r)
			}
		}
		in = in[size:]
	}
	return a.groupLen == groupSize
}

func (a *Applier) endGroup() {
	a.endLap()
	a.groupLen, a.args, a.keys = 0, a.args[:0], a.keys[:0]
	if a.written > 0 {
		a.helpWithUpkeep()
	}
	if a.congested != nil {
		room := make(chan struct{})
		a.congested.OnceRoom(func() { close(room) })
		select {
		case <-room:
		case <-a.engine.janitor.stopped: // and the loops with it
		}
		a.congested = nil
	}
}

// take runs or queues one command.
func (a *Applier) take(r *request, raw []byte) error {
	c := a.owner
	if r.err == nil && r.command.Simple && c.multi == nil {
		return a.runRequest(r, raw)
	}
	if _, damaged := errors.AsType[resp.ProtocolError](r.err); !damaged && len(r.args) > 0 && command.Is(r.args[0], "replconf") {
		if a.relay != nil {
			a.relay.AskedForAck()
		}
		r.command, r.keys, r.err = nil, nil, nil
	} else if err := a.check(r); err != nil {
		return err
	}
	switch {
	case r.command != nil && r.command.Spec == &spec.Multi:
		c.multi = &transaction{}
	case c.multi == nil:
		return a.runRequest(r, raw)
	case r.command == nil:
	case r.command.Spec == &spec.Exec:
		return a.runRequest(r, raw)
	default:
		c.multi.add(r)
	}
	if a.pendingBytes += len(raw); a.relay != nil {
		a.relay.queued = append(a.relay.queued, raw...)
	}
	return nil
}

// check returns why a command has no place in a stream of changes, or nil.
func (a *Applier) check(r *request) error {
	if r.err != nil {
		return errors.New(strings.TrimPrefix(r.err.Error(), "ERR "))
	}
	cmd, queuing := r.command, a.owner.multi != nil
	switch s := cmd.Spec; {
	case s == &spec.Multi && queuing, s == &spec.Exec && !queuing:
		return fmt.Errorf("%s out of turn", strings.ToUpper(s.Name))
	case s == &spec.Select:
		if db, ok := number.ParseInt(r.args[1]); !ok || db < 0 || db >= int64(a.tx.Databases()) {
			return fmt.Errorf("it selects database %.20q, but the databases setting is %d", r.args[1], a.tx.Databases())
		}
	case s == &spec.Multi, s == &spec.Exec, s == &spec.Ping, s == &spec.ScriptLoad, s == &spec.ScriptFlush:
	case s == &spec.ClusterSyncSlots: // by which Redis tells its replicas of a move's progress
	case s == &spec.Migrate, s.Flags&(spec.Write|spec.ReadOnly) == 0 && !cmd.MayWrite && cmd.MayWriteIf == nil:
		return fmt.Errorf("the command %q is not one that changes data", s.Name)
	}
	return nil
}

// runRequest runs one command, or for EXEC the queue, as a transaction.
func (a *Applier) runRequest(r *request, raw []byte) (err error) {
	c := a.owner
	a.lock(r)
	switch {
	case a.importing != nil && a.importRefusal() != nil:
		err = a.importRefusal()
	case a.relay != nil && a.relay.Context.Err() != nil:
		err = a.relay.Context.Err()
	case c.multi != nil:
		err = a.repeatQueue()
	case r.command != nil && r.command.Spec == &spec.Ping && len(r.args) == 2 && a.relay != nil:
		a.relay.Pinged(r.args[1])
	case r.command != nil:
		err = a.repeat(r.command, r.args)
	}
	if a.relay != nil && err == nil {
		if c.multi != nil {
			raw = append(a.relay.queued, raw...)
		}
		a.tx.Relay(raw, c.DB)
	}
	if c.multi != nil {
		a.endQueue()
	}
	a.commit()
	return err
}

// lock takes a request's locks. One with no keys takes some lock all the same, so that
// whoever holds them all knows that the stream stands still.
func (a *Applier) lock(r *request) {
	changes := r.command != nil && r.command.Spec != &spec.Ping && r.command.Spec != &spec.Select
	for {
		if r.command != nil {
			if busy := a.begin(r); busy != nil {
				a.owner.lockFailures++
				busy.Wait()
				continue
			}
		}
		switch a.tx.HoldAny(); {
		case a.relay != nil && a.yieldIfHalted(a.relay.Context, changes):
		case a.importing != nil && a.yieldToPrimary():
		default:
			return
		}
	}
}

func (a *Applier) repeatQueue() error {
	a.call.InMulti = true
	defer func() { a.call.InMulti = false }()
	for _, call := range a.owner.multi.calls {
		if err := a.repeat(call.command, call.args); err != nil {
			if a.relay != nil {
				a.relay.Diverged()
			}
			return fmt.Errorf("a transaction was applied only in part: %w", err)
		}
	}
	return nil
}

func (a *Applier) endQueue() {
	if a.owner.multi, a.pendingBytes = nil, 0; a.relay != nil {
		a.relay.queued = nil
	}
}

// repeat runs a command. That it fails on the data is only logged, as in Redis, whose
// own streams hold such commands. One that is not understood would lose a change.
func (a *Applier) repeat(cmd *command.Command, args [][]byte) error {
	failure := a.failureOf(cmd, args)
	if failure == "" {
		if a.importing != nil && cmd.Spec != &spec.Select {
			a.tx.JournalReplayed(args...)
		}
		return nil
	}
	if a.importing != nil {
		return fmt.Errorf("the command %q failed on the copy: %s", cmd.Spec.Name, failure)
	}
	switch command.Error(failure) {
	case command.ErrSyntax:
		return fmt.Errorf("the command %q has options that are not supported", cmd.Spec.Name)
	case command.ErrNoSuchDB:
		return fmt.Errorf("the command %q needs more databases, but the databases setting is %d", cmd.Spec.Name, a.tx.Databases())
	}
	if a.failures++; a.failures <= loggedFailures {
		a.engine.Log.Warn("a replayed command failed", "command", cmd.Spec.Name, "error", failure)
	}
	return nil
}

// failureOf runs a command, and returns its error reply if it has one.
func (a *Applier) failureOf(cmd *command.Command, args [][]byte) string {
	a.reply.Truncate(0)
	a.invoke(cmd, args)
	if reply := a.reply.Bytes(); len(reply) > 0 && reply[0] == '-' {
		return strings.TrimSpace(string(reply[1:]))
	}
	return ""
}
