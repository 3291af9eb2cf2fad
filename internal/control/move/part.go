package move

import (
	"fmt"
	"slices"
	"time"

	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/slot"
)

// ReasonNotEmpty is why a handoff of a slot that still has keys is aborted, in Redis's words.
func ReasonNotEmpty(id slot.ID) string {
	return fmt.Sprintf("Can't assign hashslot %d to a different node while I still hold keys for this hash slot.", id)
}

// part is this node's end of a move that has begun.
type part struct {
	task
	source, handoff bool
	started         bool
	heldAt          time.Duration
}

func (p *part) hold(now time.Duration) { p.holds, p.heldAt = true, now }

func (m *Machine) trackMoves(now time.Duration) {
	m.parts = slices.DeleteFunc(m.parts, func(p *part) bool {
		move := m.current.Move(p.job.Move)
		return move == nil || move.State != topology.Begun
	})
	if !m.leads {
		for _, p := range m.parts {
			m.abort(now, p, "a primary has stepped down")
		}
		return
	}
	for _, move := range m.current.Moves {
		source, target := move.SourceNode == m.options.Self, move.TargetNode == m.options.Self
		if move.State != topology.Begun || !source && !target ||
			slices.ContainsFunc(m.parts, func(p *part) bool { return p.job.Move == move.ID }) {
			continue
		}
		p := &part{source: source, handoff: move.Handoff}
		p.job = Job{Slots: move.Slots, Move: move.ID, Peer: move.SourceNode}
		if source {
			p.job.Peer = move.TargetNode
		}
		m.parts = append(m.parts, p)
	}
}

func (m *Machine) advance(now time.Duration, p *part) {
	switch {
	case p.outcome != nil:
	case !p.started:
		p.started = m.begin(now, p)
	case p.holds && now-p.heldAt >= HoldLimit && p.source:
		m.abort(now, p, "timed out waiting for the data to be safe")
	case p.holds && now-p.heldAt >= HoldLimit:
		m.abort(now, p, "timed out waiting for the source node to let go")
	}
}

// begin takes the first step, unless that has to wait.
func (m *Machine) begin(now time.Duration, p *part) bool {
	switch {
	case p.source && p.handoff:
		if !m.options.VoteReachable() {
			return false
		}
		p.hold(now)
		m.start(&p.task, Seal)
	case p.source:
		m.start(&p.task, Copy)
	case p.handoff:
		p.hold(now)
	case len(m.shard.Trash.Intersect(p.job.Slots)) > 0:
		return false
	default:
		m.start(&p.task, Receive)
	}
	return true
}

func (m *Machine) stepDone(now time.Duration, p *part) {
	switch p.job.Step {
	case Copy:
		// Without the vote, nothing could release the slots.
		if m.options.VoteReachable() {
			p.hold(now)
			p.job.Step = Finish
		}
	case Receive:
		// The source may learn of the commit first, and send its clients here.
		p.hold(now)
		p.job.Step = Confirm
	case Confirm:
		p.job.Step = 0
	default:
		m.end(now, p, topology.EndMove{Commit: true})
	}
}

func (m *Machine) abort(now time.Duration, p *part, reason string) {
	if p.outcome == nil {
		m.end(now, p, topology.EndMove{Reason: reason})
	}
}

func (m *Machine) end(now time.Duration, p *part, how topology.EndMove) {
	how.ID = p.job.Move
	if m.options.NowMs != nil {
		how.NowMs = m.options.NowMs()
	}
	m.conclude(now, &p.task, topology.Change{EndMove: &how})
}
