package script

import (
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/slot"
)

// keptArgBytes is the size past which the buffer for commands' arguments is dropped.
const keptArgBytes = 64 << 10

// run is the state of a running program.
type run struct {
	call     *command.Call
	program  *Program
	readOnly bool
	wrote    bool
	// slot, in cluster mode, is that of the keys so far, if there have been any.
	slot    slot.ID
	hasSlot bool
	// usedBytes is what the VM had used at the start.
	usedBytes int
	// start is when the hook first ran, so that a brief program never reads the clock.
	start   time.Duration
	timed   bool
	overdue *Overdue
}

// Run runs a program and writes its reply. The call is an EVAL or an FCALL, whose
// arguments from the fourth on are the given number of keys and then the rest.
func (e *Engine) Run(c *command.Call, p *Program, keys int, readOnly bool) error {
	if c.Clustered && p.Flags&NoCluster != 0 {
		return command.Error("ERR Can not run script on cluster, 'no-cluster' flag is set.")
	}
	if readOnly && p.Flags&(Undeclared|NoWrites) == 0 {
		return command.Error("ERR Can not execute a script with write flag using *_ro command.")
	}
	s, db := p.vm, c.Client.DB
	s.run = run{call: c, program: p, readOnly: readOnly || !p.Flags.MayWrite(), usedBytes: s.lua.UsedBytes()}
	if c.Clustered && keys > 0 {
		s.run.slot, s.run.hasSlot = slot.Of(c.Args[3]), true
	}
	s.reply.RESP3 = false
	e.habits.switchTo(c.Client.UserName())
	result, failure := s.start(s.keys.fill(s, c.Args[3:3+keys]), s.argv.fill(s, c.Args[3+keys:]))
	var err error
	if failure != nil {
		err = s.explain(failure)
	} else {
		err = s.writeResult(result)
	}
	// Each command has journalled itself.
	c.Client.DB, c.Rewritten, c.Tx.Unjournalled = db, true, false
	s.finish()
	return err
}

func (s *sandbox) start(keys, args lua.Value) (lua.Value, *lua.Error) {
	if s.kind == Function {
		return s.lua.Run(s.run.program.body, keys, args)
	}
	s.setArguments(keys, args)
	return s.lua.Run(s.run.program.body)
}

func (s *sandbox) setArguments(keys, args lua.Value) {
	globals := s.lua.Globals()
	globals.SetReadOnly(false)
	s.lua.RawSet(globals, s.names.keys, keys)
	s.lua.RawSet(globals, s.names.argv, args)
	globals.SetReadOnly(true)
}

// finish lets go of all that the run held.
func (s *sandbox) finish() {
	if s.run.overdue != nil {
		s.run.call.Session.SetBusy(nil)
		s.engine.overdue.Store(nil)
	}
	if s.kind == Script {
		s.setArguments(lua.Bool(false), lua.Bool(false))
	}
	grownBytes := s.lua.UsedBytes() - s.run.usedBytes
	mayKeep := s.kind == Script && 0 <= grownBytes && grownBytes < spareRunBytes
	s.keys.release(s.lua, mayKeep)
	s.argv.release(s.lua, mayKeep)
	if cap(s.argBytes)+cap(s.args) > keptArgBytes {
		s.args, s.argBytes = nil, nil
	}
	s.reply.Record(&s.tape)
	s.run = run{}
}

// watchRun is the hook of a running program.
func (s *sandbox) watchRun() {
	if s.mustStop() {
		s.abort()
	}
}

// mustStop lets other clients be served, or told BUSY, and reports whether the
// program has been killed or the server is shutting down.
func (s *sandbox) mustStop() bool {
	r, e := &s.run, s.engine
	r.call.Tx.CheckLong()
	if !r.timed {
		r.start, r.timed = e.clock.Elapsed(), true
	}
	if r.overdue == nil {
		if limitMs := e.busyAfterMs.Load(); limitMs > 0 && (e.clock.Elapsed()-r.start).Milliseconds() >= limitMs {
			s.declareOverdue()
		}
	}
	return r.overdue != nil && r.overdue.fate.Load() == isKilled || r.call.Session.Stopping()
}

func (s *sandbox) declareOverdue() {
	r, e := &s.run, s.engine
	r.overdue = &Overdue{Kind: s.kind, Name: r.program.Name, clock: e.clock, start: r.start}
	for _, arg := range r.call.Args {
		r.overdue.Command = append(r.overdue.Command, string(arg))
	}
	if r.wrote {
		r.overdue.settle(hasWritten)
	}
	e.log.Warn("a script is running too long, so other clients are refused",
		"name", r.program.Name, "elapsed", r.overdue.Elapsed(), "remedy", s.kind.killCommand())
	e.overdue.Store(r.overdue)
	r.call.Session.SetBusy(s.kind.ErrBusy())
}

const errKilled command.Error = "ERR Script killed by user with SCRIPT KILL..."

// abort ends the run, past any pcall.
func (s *sandbox) abort() {
	s.engine.log.Info("a script was stopped", "name", s.run.program.Name)
	s.lua.Abort(s.errorTable(string(errKilled)).Value())
}
