package cluster

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
)

func keySlot(c *command.Call) error {
	c.Reply.Int(int(slot.Of(c.Args[2])))
	return nil
}

func countKeysInSlot(c *command.Call) error {
	id, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	if id < 0 || id >= slot.Count {
		return command.Error("ERR Invalid slot")
	}
	c.Reply.Int(c.Tx.CountSlot(slot.ID(id)))
	return nil
}

func getKeysInSlot(c *command.Call) error {
	id, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	limit, err := command.Int(c.Args[3])
	if err != nil {
		return err
	}
	if id < 0 || id >= slot.Count || limit < 0 {
		return command.Error("ERR Invalid slot or number of keys")
	}
	count := min(int(limit), c.Tx.CountSlot(slot.ID(id)))
	c.Reply.Array(count)
	c.Tx.KeysInSlot(slot.ID(id), count, c.Reply.Bulk)
	return nil
}

// holdsKeys needs the open transaction.
func holdsKeys(c *command.Call) bool {
	for db := range c.Tx.Databases() {
		if c.Tx.Stats(db).Keys > 0 {
			return true
		}
	}
	return false
}
