package dumps

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
)

// Fence keeps a MIGRATE that was cut short from leaving a stale copy of a key on the
// slot's target. Its methods are called under the slot's lock.
type Fence interface {
	// Stamp returns what to send with a slot's keys to the node at a port, or "" for nothing.
	Stamp(id slot.ID, port int) string
	// Admit returns why a key that came with a stamp is too late, or nil.
	Admit(id slot.ID, stamp string) error
	// CutShort is told that some keys with a stamp may or may not have arrived.
	CutShort(id slot.ID)
}

// restoreAsking is RESTORE, but between nodes of a cluster it ends with "FROM stamp".
func (f family) restoreAsking(c *command.Call) error {
	const fixedArgs = 4
	end := len(c.Args) - 2
	if f.fence == nil || end < fixedArgs || !command.Is(c.Args[end], "from") {
		return f.restore(c)
	}
	if err := f.fence.Admit(slot.Of(c.Args[1]), string(c.Args[end+1])); err != nil {
		return err
	}
	c.Args = c.Args[:end]
	changes := c.Tx.Changes
	err := f.restore(c)
	if c.Tx.Changes != changes && !c.Rewritten {
		c.Rewrite(c.Args...)
	}
	return err
}
