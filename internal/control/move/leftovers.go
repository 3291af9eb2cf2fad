package move

import (
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// clearing is the deletion of the shard's Trash.
type clearing struct {
	task
	cleared topology.Cleared
}

func (m *Machine) trackTrash() {
	if m.shard == nil || len(m.shard.Trash) == 0 {
		m.clearing = nil
		return
	}
	// If this differs from the last, then that one can no longer commit.
	cleared := topology.Cleared{Shard: m.shard.ID, Epoch: m.shard.Epoch, Trashed: m.shard.Trashed}
	if m.clearing == nil || m.clearing.cleared != cleared {
		m.clearing = &clearing{task: task{job: Job{Slots: m.shard.Trash}}, cleared: cleared}
	}
}

// doubt is a slot that is migrating key by key, and of which the target may have a key that
// is still here. The copy here rules, so the slot is held until the other has gone.
type doubt struct {
	task
	slot  slot.ID
	epoch uint64
}

// Doubt reports that a MIGRATE of some of a slot's keys was cut short.
func (m *Machine) Doubt(now time.Duration, id slot.ID) {
	if m.shard != nil {
		m.addDoubt(id)
		m.trackDoubts()
		m.Tick(now)
	}
}

func (m *Machine) addDoubt(id slot.ID) {
	if !slices.ContainsFunc(m.doubts, func(d *doubt) bool { return d.slot == id && d.epoch == m.shard.Epoch && d.outcome == nil }) {
		m.doubts = append(m.doubts, &doubt{task: task{job: Job{Slots: slot.Only(id)}, holds: true}, slot: id, epoch: m.shard.Epoch})
	}
}

func (m *Machine) trackDoubts() {
	if m.shard == nil {
		m.doubts = nil
		return
	}
	inDoubt := m.shard.InDoubt()
	m.doubts = slices.DeleteFunc(m.doubts, func(d *doubt) bool {
		mark, found := m.shard.Mark(d.slot)
		return !found || mark.Importing || d.epoch != m.shard.Epoch || d.outcome != nil && !inDoubt.Has(d.slot)
	})
	for id := range inDoubt.All() {
		if !slices.ContainsFunc(m.doubts, func(d *doubt) bool { return d.slot == id }) {
			m.addDoubt(id)
		}
	}
	for _, d := range m.doubts {
		mark, _ := m.shard.Mark(d.slot)
		if target := m.current.Shard(mark.Other).Primary; d.job.Peer != target {
			d.job.Peer, d.job.Step = target, 0
		}
	}
}

func (m *Machine) reconciled(now time.Duration, d *doubt) {
	if m.shard.InDoubt().Has(d.slot) {
		m.conclude(now, &d.task, topology.Change{Reconciled: &topology.Reconciled{Shard: m.shard.ID, Epoch: d.epoch, Slot: d.slot}})
	} else {
		m.doubts = slices.DeleteFunc(m.doubts, func(other *doubt) bool { return other == d })
	}
}
