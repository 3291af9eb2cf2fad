package cluster

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/slot"
)

// migrateSlots begins all of its moves, or none.
func (f *family) migrateSlots(c *command.Call) error {
	v := f.draftView(c)
	switch {
	case !v.isPrimary():
		return command.Error("ERR Slot migration can only be used on primary nodes.")
	case slices.ContainsFunc(v.own.Marks, func(m topology.Mark) bool { return m.Importing }):
		return command.Error("ERR Slots are being manually imported")
	case len(v.own.Marks) > 0:
		return command.Error("ERR Slots are being manually migrated")
	}
	var change topology.Change
	var taken slot.Set
	for args := c.Args[2:]; len(args) > 0; args = args[2:] {
		// valkey-cli sends the word with the zero that ends it in C.
		if !command.Is(bytes.TrimSuffix(args[0], []byte{0}), "slotsrange") {
			return command.ErrSyntax
		}
		slots, rest, err := v.cutOwnRanges(args[1:])
		if err != nil {
			return err
		}
		if len(slots.Intersect(taken)) > 0 {
			return command.Error("ERR Slot ranges in migrations overlap")
		}
		target, err := v.targetNode(rest)
		if err != nil {
			return err
		}
		change.Batch, taken, args = append(change.Batch, beginMove(c, slots, target)), taken.Union(slots), rest
	}
	return f.submit(c, &edit{change: change})
}

// cutOwnRanges reads ranges for as long as there are numbers. This node must be free to move them.
func (v view) cutOwnRanges(args [][]byte) (slots slot.Set, rest [][]byte, err error) {
	ranges, rest, err := cutRanges(args)
	if err != nil {
		return nil, nil, err
	}
	slots = slot.NewSet(ranges...)
	switch free := slots.Without(v.Assigned()); {
	case len(slots) == 0:
		return nil, nil, command.Error("ERR No slot ranges specified")
	case len(free) > 0:
		return nil, nil, command.Errorf("ERR Slot %d has no node served", free[0].First)
	case len(slots.Without(v.Owner(slots[0].First).Slots)) > 0:
		return nil, nil, command.Error("ERR Requested slots span multiple shards")
	case !v.own.Slots.Has(slots[0].First):
		return nil, nil, command.Error("ERR Slots are not served by this node.")
	}
	for id := range slots.All() {
		if v.Moving(id) != nil {
			return nil, nil, command.Errorf("ERR I am already migrating slot %d.", id)
		}
	}
	return slots, rest, nil
}

func cutRanges(args [][]byte) (ranges []slot.Range, rest [][]byte, err error) {
	for ; len(args) > 0; args = args[2:] {
		if _, isNumber := number.ParseInt(args[0]); !isNumber {
			break
		}
		var r slot.Range
		if r.First, err = command.Slot(args[0]); err != nil {
			return nil, nil, err
		}
		if len(args) == 1 {
			return nil, nil, command.Error("ERR No end slot for final slot range")
		}
		if r.Last, err = command.Slot(args[1]); err != nil {
			return nil, nil, err
		}
		if r.First > r.Last {
			return nil, nil, command.Errorf("ERR Start slot number %d is greater than end slot number %d.", r.First, r.Last)
		}
		// No two overlap, so there are never more of them than slots.
		if at := slices.IndexFunc(ranges, func(old slot.Range) bool { return r.First <= old.Last && old.First <= r.Last }); at >= 0 {
			return nil, nil, command.Errorf("ERR Slot range %s overlaps with previous range %s.",
				spellRanges(slot.Set{r}), spellRanges(slot.Set{ranges[at]}))
		}
		ranges = append(ranges, r)
	}
	return ranges, args, nil
}

// targetNode reads "NODE id".
func (v view) targetNode(args [][]byte) (topology.NodeID, error) {
	if len(args) < 2 || !command.Is(args[0], "node") {
		return "", command.ErrSyntax
	}
	switch id := topology.NodeID(args[1]); {
	case len(id) != 2*idBytes:
		return "", command.Errorf("ERR Invalid node name: %s", id)
	case v.Node(id) == nil:
		return "", command.Errorf("ERR Unknown node name: %s", id)
	case id == v.self:
		return "", command.Error("ERR Target node can not be this node.")
	default:
		return id, nil
	}
}

func (f *family) getSlotMigrations(c *command.Call) error {
	moves := f.draftView(c).moves()
	c.Reply.Array(len(moves))
	for _, m := range moves {
		f.describeJob(m, c.Tx.NowMs()).write(c.Reply)
	}
	return nil
}

func (f *family) describeJob(m *topology.Move, nowMs int64) (job fields) {
	operation, updatedMs, message := "IMPORT", max(m.BegunMs, m.EndedMs), m.Reason
	if m.SourceNode == f.Self() {
		operation = "EXPORT"
	}
	if m.State == topology.Begun {
		updatedMs = nowMs
	}
	if m.Cancelled {
		message = ""
	}
	job.text("name", string(m.ID))
	job.text("operation", operation)
	job.text("slot_ranges", spellRanges(m.Slots))
	job.text("target_node", string(m.TargetNode))
	job.text("source_node", string(m.SourceNode))
	job.number("create_time", m.BegunMs/1000)
	job.number("last_update_time", updatedMs/1000)
	job.number("last_ack_time", updatedMs/1000)
	job.text("state", f.phaseOf(m).valkey)
	job.text("message", message)
	job.number("cow_size", 0)
	job.number("remaining_repl_size", f.Mover().Progress(m.ID).BacklogBytes)
	return job
}

func (f *family) cancelSlotMigrations(c *command.Call) error {
	v := f.draftView(c)
	exports := slices.DeleteFunc(v.moves(), func(m *topology.Move) bool { return m.State != topology.Begun || m.SourceNode != v.self })
	if len(exports) == 0 {
		return command.Error("ERR No migrations ongoing")
	}
	return f.cancelMoves(c, exports, func(w *resp.Writer, _ int) { w.OK() })
}
