package keys

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
)

// RegisterTrim adds TRIMSLOTS. A client may not trim a slot that this node serves, nor any
// outside a cluster. A log or a primary may do both.
func RegisterTrim(t *command.Table, serves func(slot.ID) bool) {
	t.Add(&spec.TrimSlots, func(c *command.Call) error { return trimSlots(c, serves) }).Open()
}

func trimSlots(c *command.Call, serves func(slot.ID) bool) error {
	if !c.Tx.Slotted() && !c.Tx.Replaying() {
		return command.ErrNoCluster
	}
	slots, err := parseTrim(c.Args[1:])
	if err != nil {
		return err
	}
	c.Tx.LockAll() // first, or a slot could be taken on and written to after the check
	for id := range slots.All() {
		if !c.Tx.Replaying() && serves(id) {
			return command.Errorf("ERR the slot %d is served by this node", id)
		}
	}
	c.Tx.DropSlots(slots)
	c.Reply.OK()
	return nil
}

func parseTrim(args [][]byte) (slot.Set, error) {
	if !command.Is(args[0], "ranges") {
		return nil, command.Error("ERR missing ranges argument")
	}
	count, err := command.Int(args[1])
	if err != nil {
		return nil, err
	}
	if count < 1 || count > slot.Count || int64(len(args[2:])) != 2*count {
		return nil, command.Error("ERR invalid number of ranges")
	}
	return command.SlotRanges(args[2:])
}
