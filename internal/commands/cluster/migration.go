package cluster

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
)

// Atomic moves, by Redis's commands. Valkey's start and show the same moves.

const errUnknownArgument command.Error = "ERR unknown argument"

func (f *family) registerMigration(t *command.Table) {
	t.Add(&spec.ClusterMigration, f.migration)
	t.Add(&spec.ClusterMigrateSlots, f.migrateSlots)
	t.Add(&spec.ClusterGetSlotMigrations, f.getSlotMigrations)
	t.Add(&spec.ClusterCancelSlotMigrations, f.cancelSlotMigrations)
}

func (f *family) migration(c *command.Call) error {
	action, args := c.Args[2], c.Args[3:]
	if command.Is(action, "import") {
		return f.importSlots(c, args)
	}
	cancels := command.Is(action, "cancel")
	if !cancels && !command.Is(action, "status") {
		return errUnknownArgument
	}
	moves, err := pickMoves(f.draftView(c).moves(), args)
	if err != nil {
		return err
	}
	if cancels {
		return f.cancelMoves(c, moves, func(w *resp.Writer, count int) { w.Int64(int64(count)) })
	}
	c.Reply.Array(len(moves))
	for _, m := range moves {
		f.describeTask(m).write(c.Reply)
	}
	return nil
}

func (f *family) importSlots(c *command.Call, ends [][]byte) error {
	if len(ends)%2 != 0 {
		return command.ErrArity(spec.ClusterMigration.Name)
	}
	slots, err := command.SlotRanges(ends)
	if err != nil {
		return err
	}
	v := f.draftView(c)
	if !v.isPrimary() {
		return command.Error("ERR slot migration not allowed on replica.")
	}
	change := beginMove(c, slots, v.self)
	return f.submit(c, &edit{change: change, answer: func(w *resp.Writer) { w.BulkString(string(change.BeginMove.ID)) }})
}

func beginMove(c *command.Call, slots slot.Set, target topology.NodeID) topology.Change {
	return topology.Change{BeginMove: &topology.BeginMove{ID: newMoveID(), Slots: slots, Target: target, NowMs: c.Tx.NowMs()}}
}

// moves returns this node's atomic moves: first those under way, and then the latest to have ended.
func (v view) moves() []*topology.Move {
	var begun, ended []*topology.Move
	for _, m := range slices.Backward(v.Moves) {
		switch {
		case m.Handoff || m.SourceNode != v.self && m.TargetNode != v.self:
		case m.State == topology.Begun:
			begun = append(begun, m)
		default:
			ended = append(ended, m)
		}
	}
	return append(begun, ended...)
}

// pickMoves reads "ALL" or "ID id".
func pickMoves(moves []*topology.Move, args [][]byte) ([]*topology.Move, error) {
	all, one := command.Is(args[0], "all"), command.Is(args[0], "id")
	switch {
	case len(args) > 2, all && len(args) != 1, one && len(args) != 2:
		return nil, command.ErrArity(spec.ClusterMigration.Name)
	case all:
		return moves, nil
	case one:
		return slices.DeleteFunc(moves, func(m *topology.Move) bool { return string(m.ID) != string(args[1]) }), nil
	}
	return nil, errUnknownArgument
}

// cancelMoves aborts those that are under way. answer is told how many did not commit first.
func (f *family) cancelMoves(c *command.Call, moves []*topology.Move, answer func(w *resp.Writer, count int)) error {
	var change topology.Change
	for _, m := range moves {
		if m.State == topology.Begun {
			end := &topology.EndMove{ID: m.ID, Reason: "Cancelled due to user request", Cancelled: true, NowMs: c.Tx.NowMs()}
			change.Batch = append(change.Batch, topology.Change{EndMove: end})
		}
	}
	if change.Batch == nil {
		answer(c.Reply, 0)
		return nil
	}
	return f.submit(c, &edit{change: change, answer: func(w *resp.Writer) {
		count := 0
		for _, step := range change.Batch {
			if m := f.Map().Move(step.EndMove.ID); m != nil && m.Cancelled {
				count++
			}
		}
		answer(w, count)
	}})
}

// phase is how far a move has come on this node, in the words of each family of commands.
type phase struct{ redis, valkey string }

func (f *family) phaseOf(m *topology.Move) phase {
	switch {
	case m.State == topology.Committed:
		return phase{"completed", "success"}
	case m.Cancelled:
		return phase{"canceled", "cancelled"}
	case m.State == topology.Aborted:
		return phase{"failed", "failed"}
	}
	switch f.Mover().Progress(m.ID).Step {
	case move.Copy:
		return phase{"send-bulk-and-stream", "snapshotting"}
	case move.Finish:
		return phase{"handoff", "failover-paused"}
	case move.Receive:
		return phase{"accumulate-buffer", "receiving-snapshot"}
	case move.Confirm:
		return phase{"takeover", "failover-granted"}
	default:
		return phase{"connecting", "connecting"}
	}
}

func (f *family) describeTask(m *topology.Move) (task fields) {
	operation, endedMs, pausedMs := "import", m.EndedMs, int64(0)
	if m.SourceNode == f.Self() {
		operation, pausedMs = "migrate", f.Mover().Progress(m.ID).Paused.Milliseconds()
	}
	if endedMs == 0 {
		endedMs = -1
	}
	task.text("id", string(m.ID))
	task.text("slots", spellRanges(m.Slots))
	task.text("source", string(m.SourceNode))
	task.text("dest", string(m.TargetNode))
	task.text("operation", operation)
	task.text("state", f.phaseOf(m).redis)
	task.text("last_error", m.Reason)
	task.number("retries", 0)
	task.number("create_time", m.BegunMs)
	task.number("start_time", m.BegunMs)
	task.number("end_time", endedMs)
	task.number("write_pause_ms", pausedMs)
	return task
}

// spellRanges gives even a single slot two ends.
func spellRanges(slots slot.Set) string {
	words := make([]string, len(slots))
	for i, r := range slots {
		words[i] = strconv.Itoa(int(r.First)) + "-" + strconv.Itoa(int(r.Last))
	}
	return strings.Join(words, " ")
}
