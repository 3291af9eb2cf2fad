package engine

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
)

// This file is the part of command.Session by which a script runs commands.

// maxRuns bounds what the stopwatch holds of a script that calls many commands.
const maxRuns = 1024

// Invoke runs a command inside the running one.
func (w *worker) Invoke(cmd *command.Command, args [][]byte, reply *resp.Writer) {
	call := &w.call
	outerArgs, outerReply, rewritten := call.Args, call.Reply, call.Rewritten
	call.Reply, call.InScript = reply, true
	w.invoke(cmd, args)
	w.owner.commands++
	call.Args, call.Reply, call.Rewritten, call.InScript = outerArgs, outerReply, rewritten, false
	// A script can publish without end, so its messages go on to where the limits
	// of their clients apply. Those after a journalled change must wait for its offset.
	if w.outbox.Swollen() && !w.tx.HasEffects() {
		w.postMessages()
	}
	// The script will use the arguments' memory again.
	if w.suspect.command == cmd {
		w.suspect = queuedCall{}
	}
	if len(w.runs) > maxRuns {
		w.recordLap(0) // the time is the script's
	}
}

// Refuse counts a call that was not run, and its error.
func (w *worker) Refuse(cmd *command.Command, err error) {
	if cmd != nil {
		w.meter.countCommand(cmd, func(t *commandTotals) { t.rejected++ })
	}
	w.meter.countError(err.Error())
}

// Busy returns the error that clients get while a script runs too long, or nil.
func (w *worker) Busy() error {
	if busy := w.engine.busy.Load(); busy != nil {
		return *busy
	}
	return nil
}

// SetBusy starts or ends the refusal of other clients' commands.
func (w *worker) SetBusy(err error) {
	e := w.engine
	if err == nil {
		e.busy.Store(nil)
		return
	}
	busy := err // so that only this path allocates
	e.busy.Store(&busy)
	e.unparkAll()
}

// unparkAll has every parked client try again, and so learn of a new refusal.
func (e *Engine) unparkAll() {
	for _, l := range e.loops {
		l.net.Post(l.unparkAll)
	}
}

func (l *loop) unparkAll() { l.net.Each(func(conn *netloop.Conn[*client]) { conn.Owner.unpark() }) }

// Stopping reports whether the engine is closing.
func (w *worker) Stopping() bool { return w.engine.stopping.Load() }
