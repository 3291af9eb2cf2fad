package index

import (
	"testing"

	"github.com/quoitdb/quoit/internal/store/arena"
)

func TestCaptureLeavesNoMarkWhereSegmentsMergeAndSplitBehindIt(t *testing.T) {
	m := newModel(t)
	m.resize(1200)
	// Each entry uses up a step, so that one can stop within a segment.
	c := m.table.Capture(func(arena.Ref) int { return stepBytes })
	for c.from == 0 {
		c.Step()
	}
	for m.table.dir.Load().depth > 0 {
		m.removeAny()
	}
	for range 50 {
		c.Step()
	}
	m.resize(1200)
	for !c.Step() {
	}

	saved := 0
	for c = m.table.Capture(func(arena.Ref) int { saved++; return 0 }); !c.Step(); {
	}
	if saved != m.table.Len() {
		t.Errorf("the next capture saved %d of %d entries", saved, m.table.Len())
	}
}
