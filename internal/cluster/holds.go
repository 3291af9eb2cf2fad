package cluster

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/slot"
)

// overdueAfter is how long clients wait for a held slot. A hold that lasts longer needs the
// vote or a node that is gone, perhaps for good.
const overdueAfter = move.HoldLimit + patience

// holds is how long each held slot has been so.
type holds []hold

type hold struct {
	slots slot.Set
	since time.Duration
}

// overdue takes the slots that are held now, and returns those that have been for too long.
func (h *holds) overdue(now time.Duration, held slot.Set) (overdue slot.Set) {
	for i := range *h {
		old := &(*h)[i]
		old.slots, held = old.slots.Intersect(held), held.Without(old.slots)
		if now-old.since > overdueAfter {
			overdue = overdue.Union(old.slots)
		}
	}
	*h = slices.DeleteFunc(append(*h, hold{held, now}), func(old hold) bool { return len(old.slots) == 0 })
	return overdue
}

// heldSlots returns those that a primary holds, for the mover or because they are in doubt.
func (g *guard) heldSlots() slot.Set {
	if !g.view.isPrimary() {
		return nil
	}
	return g.held.Union(g.view.ShardOf(g.view.self).InDoubt())
}
