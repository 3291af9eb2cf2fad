package engine

import (
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// Reading the clock costs a fifth of a GET. So the small commands of one client's
// pipeline share a lap, whose time is divided among them, and a command is timed
// alone if it names no keys or turns out to be large. A script's commands share its lap.
const (
	largeReplyBytes = 16 << 10
	largeSteps      = 512
	// clockSlack is how stale the time of day may be.
	clockSlack = 100 * time.Microsecond
	// If commands quicker than this count as slow, each is timed alone.
	preciseBelow = time.Millisecond
)

// stopwatch is the part of a worker that counts and times its commands.
type stopwatch struct {
	meter    *meter
	lapStart time.Duration
	// clockReadAt is when the transaction's clock was last set.
	clockReadAt time.Duration
	// The lap's commands are those of earlier runs, and of the present one.
	runs []commandRun
	run  commandRun
	// suspect is the command to blame if the lap turns out slow: its last that
	// is not known to be fast, or else its first.
	suspect queuedCall
	precise bool
}

// commandRun is one command, called some times in a row.
type commandRun struct {
	command *command.Command
	calls   int
}

// sharedLap is the start of a command that is not timed alone.
const sharedLap time.Duration = -1

// startLap begins to time commands, and sets the clock that they will see.
func (w *worker) startLap() {
	w.lapStart = w.engine.Clock.Real()
	w.clockReadAt = w.lapStart
	w.choosePrecision()
	w.tx.SetClock(w.engine.Clock.NowMs())
}

func (w *worker) choosePrecision() {
	slow := time.Duration(w.engine.Table.SlowNanos.Load())
	w.precise = slow >= 0 && slow < preciseBelow
}

// refreshClock keeps the time of day current after a slow command. It must be
// called between transactions.
func (w *worker) refreshClock() {
	if w.lapStart-w.clockReadAt > clockSlack {
		w.clockReadAt = w.lapStart
		w.tx.SetClock(w.engine.Clock.NowMs())
	}
}

// beforeCommand returns when a command starts, or sharedLap.
func (w *worker) beforeCommand(cmd *command.Command) time.Duration {
	if !w.precise && (len(cmd.Spec.Keys) > 0 || cmd.Spec.Flags&spec.Fast != 0 || w.call.InScript) {
		return sharedLap
	}
	w.endLap()
	return w.lapStart
}

// startRun counts a command that differs from the last.
func (w *worker) startRun(cmd *command.Command, args [][]byte) {
	if w.run.calls > 0 {
		w.runs = append(w.runs, w.run)
	}
	w.run.command, w.run.calls = cmd, 1
	if w.suspect.command == nil || cmd.Spec.Flags&spec.Fast == 0 {
		w.suspect.command, w.suspect.args = cmd, args
	}
}

// timeAlone records a command in a lap of its own.
func (w *worker) timeAlone(cmd *command.Command, args [][]byte, start time.Duration) {
	if start == sharedLap {
		// The lap's other commands took too little of it to tell apart.
		start = w.lapStart
		w.recordLap(0)
	} else {
		w.endLap() // of the commands that this one ran
	}
	w.lapStart = w.engine.Clock.Real()
	w.startRun(cmd, args)
	w.recordLap(w.lapStart - start)
	w.choosePrecision()
}

// endLap records the commands since the lap started, and starts the next.
func (w *worker) endLap() {
	if w.run.calls == 0 && w.tx.Counters == (store.Counters{}) {
		return
	}
	start := w.lapStart
	w.lapStart = w.engine.Clock.Real()
	w.recordLap(w.lapStart - start)
}

func (w *worker) recordLap(elapsed time.Duration) {
	hooks := &w.engine.Table.Hooks
	if slow := time.Duration(hooks.SlowNanos.Load()); slow >= 0 && elapsed >= slow && w.suspect.command != nil {
		hooks.Slow(&w.call, w.suspect.command, w.suspect.args, elapsed)
	}
	if w.run.calls > 0 {
		w.runs = append(w.runs, w.run)
	}
	w.written += w.tx.Changes
	w.meter.addLap(w.runs, elapsed, w.tx.Counters)
	w.runs, w.run, w.suspect, w.tx.Counters = w.runs[:0], commandRun{}, queuedCall{}, store.Counters{}
}
