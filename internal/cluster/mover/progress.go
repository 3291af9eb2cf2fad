package mover

import (
	"time"

	"github.com/quoitdb/quoit/internal/control/move"
	"github.com/quoitdb/quoit/internal/control/topology"
)

// Progress is what one end knows of an atomic move, beyond the map.
type Progress struct {
	// Step is the last that this process has been at, or 0.
	Step move.Step
	// Paused is how long the slots were held for the move's end, once they no longer are.
	Paused time.Duration
	// BacklogBytes are the changes that the source has yet to send.
	BacklogBytes int64
}

type record struct {
	Progress
	heldAt time.Duration
	ended  bool
}

// Progress returns that of a move which the map still has.
func (m *Mover) Progress(id topology.MoveID) (p Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.records[id]; r != nil {
		p = r.Progress
	}
	for _, j := range m.jobs {
		if changes := j.changes.Load(); j.Move == id && changes != nil {
			p.BacklogBytes = changes.queue.Len()
		}
	}
	return p
}

// noteProgress keeps the records, and logs the start and end of each atomic move.
func (m *Mover) noteProgress(now time.Duration, state move.State) {
	for _, order := range state.Jobs {
		if order.Move == "" || order.Step == move.Seal {
			continue
		}
		r := m.records[order.Move]
		if r == nil {
			r = &record{}
			m.records[order.Move] = r
			m.options.Log.Info("Moving slots", "slots", order.Slots, "importing", order.Step == move.Receive, "peer", order.Peer, "id", order.Move)
		}
		if order.Step != r.Step && (order.Step == move.Finish || order.Step == move.Confirm) {
			r.heldAt = now
		}
		r.Step = order.Step
	}
	for id, r := range m.records {
		switch known := m.seen.Move(id); {
		case known == nil:
			delete(m.records, id)
		case !underWay(known) && !r.ended:
			if r.ended = true; r.heldAt != 0 {
				r.Paused = now - r.heldAt
			}
			if known.State == topology.Committed {
				m.options.Log.Info("Slots have moved", "slots", known.Slots, "paused", r.Paused, "id", id)
			} else {
				m.options.Log.Warn("Slots have not moved", "slots", known.Slots, "reason", known.Reason, "id", id)
			}
		}
	}
}
