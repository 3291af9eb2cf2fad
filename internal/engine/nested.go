package engine

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/netloop"
	"github.com/quoitdb/quoit/internal/resp"
)

// This file is the part of command.Session by which a script runs commands.

// Invoke runs a command inside the running one.
func (w *worker) Invoke(cmd *command.Command, args [][]byte, reply *resp.Writer) {
	call := &w.call
	outerArgs, outerReply, rewritten := call.Args, call.Reply, call.Rewritten
	reply.LimitBytes = outerReply.LimitBytes
	call.Reply, call.InScript = reply, true
	w.invoke(cmd, args)
	w.owner.commands++
	call.Args, call.Reply, call.Rewritten, call.InScript = outerArgs, outerReply, rewritten, false
	// The script will use the arguments' memory again.
	if w.suspect.command == cmd {
		w.suspect = queuedCall{}
	}
}

// Refuse counts a call that was not run.
func (w *worker) Refuse(cmd *command.Command) {
	w.meter.countCommand(cmd, func(t *commandTotals) { t.rejected++ })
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
	for _, l := range e.loops {
		l.net.Post(func() { l.net.Each(func(conn *netloop.Conn[*client]) { conn.Owner.unpark() }) })
	}
}

// Stopping reports whether the engine is closing.
func (w *worker) Stopping() bool { return w.engine.stopping.Load() }
