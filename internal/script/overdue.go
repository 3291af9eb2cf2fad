package script

import (
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
)

// Overdue is a program that has run past busy-reply-threshold, as other clients
// see it. Any goroutine may use it, also after the program has ended.
type Overdue struct {
	Kind Kind
	Name string
	// Command is the call that started it.
	Command []string

	clock *clock.Clock
	start time.Duration
	// fate settles the race between a kill and the program's first write.
	fate atomic.Int32
}

const (
	undecided int32 = iota
	hasWritten
	isKilled
)

// settle decides the program's fate, and reports false if it has another.
func (o *Overdue) settle(fate int32) bool {
	return o.fate.CompareAndSwap(undecided, fate) || o.fate.Load() == fate
}

// Elapsed returns how long the program has run.
func (o *Overdue) Elapsed() time.Duration { return o.clock.Elapsed() - o.start }

// Kill makes the program end soon, if it is of the given kind and has not written.
func (o *Overdue) Kill(kind Kind) error {
	switch {
	case kind != o.Kind && o.fate.Load() != hasWritten:
		return o.Kind.ErrBusy()
	case !o.settle(isKilled):
		return command.Error("UNKILLABLE Sorry the script already executed write commands against the dataset. " +
			"You can either wait the script termination or kill the server in a hard way using the SHUTDOWN NOSAVE command.")
	}
	return nil
}
