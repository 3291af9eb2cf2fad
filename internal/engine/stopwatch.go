package engine

import (
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// Reading the clock costs a fifth of a GET. So the small commands of one client's
// pipeline share a lap, whose time is divided among them, and a command is timed
// alone if it names no keys or turns out to be large.
const (
	largeReplyBytes = 16 << 10
	largeSteps      = 512
	maxLapCalls     = 2 * groupSize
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
	pending     []commandRun
	// suspect is the command to blame if the lap turns out slow: its last that
	// is not known to be fast, or else its first.
	suspect  queuedCall
	precise  bool
	lapCalls int
}

// commandRun is one command, called some times in a row.
type commandRun struct {
	command *command.Command
	calls   int
}

// timing is what beforeCommand tells afterCommand.
type timing struct {
	alone bool
	start time.Duration
	steps int
}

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

func (w *worker) beforeCommand(cmd *command.Command) timing {
	if !w.precise && (len(cmd.Spec.Keys) > 0 || cmd.Spec.Flags&spec.Fast != 0) {
		return timing{steps: w.tx.Steps()}
	}
	w.endLap()
	return timing{alone: true, start: w.lapStart}
}

func (w *worker) afterCommand(cmd *command.Command, args [][]byte, t timing, replyBytes int) {
	switch {
	case t.alone:
		w.endLap() // of the commands that this one ran
	case replyBytes > largeReplyBytes || w.tx.Steps()-t.steps > largeSteps || len(args) > largeSteps:
		// The lap's other commands took too little of it to tell apart.
		t.start = w.lapStart
		w.recordLap(0)
	default:
		if w.suspect.command == nil || cmd.Spec.Flags&spec.Fast == 0 {
			w.suspect.command, w.suspect.args = cmd, args
		}
		if last := len(w.pending) - 1; last >= 0 && w.pending[last].command == cmd {
			w.pending[last].calls++
		} else {
			w.pending = append(w.pending, commandRun{cmd, 1})
		}
		// A long transaction must not add up to one slow lap.
		if w.lapCalls++; w.lapCalls == maxLapCalls {
			w.endLap()
		}
		return
	}
	w.lapStart = w.engine.Clock.Real()
	w.pending = append(w.pending, commandRun{cmd, 1})
	w.suspect = queuedCall{cmd, args}
	w.recordLap(w.lapStart - t.start)
	w.choosePrecision()
}

// endLap records the commands since the lap started, and starts the next.
func (w *worker) endLap() {
	if len(w.pending) == 0 && w.tx.Counters == (store.Counters{}) {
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
	w.suspect, w.lapCalls = queuedCall{}, 0
	w.written += w.tx.Counters.Changes
	w.meter.addLap(w.pending, elapsed, w.tx.Counters)
	w.pending, w.tx.Counters = w.pending[:0], store.Counters{}
}
