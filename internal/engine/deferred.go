package engine

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

// gap is the place in EXEC's reply of a command that has been deferred.
type gap struct {
	command.Deferral
	command *command.Command
	atByte  int
}

// awaitGaps takes back EXEC's reply, which starts at mark, until its gaps can be filled.
func (w *worker) awaitGaps(mark int, gaps []gap) error {
	if w.reply.Overflowed() { // its client is about to be cut off
		return nil
	}
	rest, m := bytes.Clone(w.reply.Bytes()[mark:]), w.meter
	w.reply.Truncate(mark)
	var actions []command.Action
	for _, g := range gaps {
		actions = append(actions, g.Action)
	}
	fill := func(to *resp.Writer) error {
		written := 0
		for _, g := range gaps {
			to.Raw(rest[written:g.atByte])
			g.fill(to, m)
			written = g.atByte
		}
		to.Raw(rest[written:])
		return nil
	}
	return w.call.Await(command.Awaited{Start: func(finish command.Finish) func() {
		runInTurn(slices.Compact(actions), func() { finish(fill) })
		return nil
	}})
}

func (g gap) fill(to *resp.Writer, m *meter) {
	mark := to.Len()
	if err := g.Reply(to); err != nil {
		to.Truncate(mark)
		to.Error(err.Error())
		m.countFailure(g.command, err)
	}
	m.addLap([]commandRun{{g.command, 1}}, 0, store.Counters{})
}

func runInTurn(actions []command.Action, done func()) {
	if len(actions) == 0 {
		done()
		return
	}
	actions[0].Run(func() { runInTurn(actions[1:], done) })
}
