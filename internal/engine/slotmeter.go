package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/slot"
)

// The bits of slotMeter.measures.
const (
	measuresCPU = 1 << iota
	measuresNetwork
)

// multiBytes is the size of a MULTI request, which counts towards its transaction's slot.
const multiBytes = len("*1\r\n$5\r\nMULTI\r\n")

// slotMeter counts the work done for each slot, under cluster-slot-stats-enabled.
type slotMeter struct {
	measures atomic.Uint32
	// slots is nil outside cluster mode.
	slots *[slot.Count]slotTotals
}

type slotTotals struct{ cpuNanos, inBytes, outBytes atomic.Int64 }

func (m *slotMeter) follow(cfg *config.Config) {
	const name = "cluster-slot-stats-enabled"
	m.slots = new([slot.Count]slotTotals)
	setting := cfg.Words(name)
	apply := func() error {
		var measures uint32
		for word, bits := range map[string]uint32{"cpu": measuresCPU, "net": measuresNetwork, "yes": measuresCPU | measuresNetwork} {
			if slices.Contains(setting.Load(), word) {
				measures |= bits
			}
		}
		m.measures.Store(measures)
		return nil
	}
	_ = apply() // it cannot fail
	cfg.OnChange(apply, name)
}

func (m *slotMeter) resetSlot(id slot.ID) {
	s := &m.slots[id]
	s.cpuNanos.Store(0)
	s.inBytes.Store(0)
	s.outBytes.Store(0)
}

func (m *slotMeter) resetSlots() {
	if m.slots != nil {
		for id := range slot.Every().All() {
			m.resetSlot(id)
		}
	}
}

// SlotStats returns what clients' commands have cost in a slot, since it arrived or since
// CONFIG RESETSTAT. The engine must be in cluster mode.
func (e *Engine) SlotStats(id slot.ID) command.SlotStats {
	s := &e.cluster.slots[id]
	return command.SlotStats{CPU: time.Duration(s.cpuNanos.Load()), InBytes: s.inBytes.Load(), OutBytes: s.outBytes.Load()}
}

// tally is a command that is being counted towards its slot. The zero tally counts nothing.
type tally struct {
	measures           uint32
	slot               slot.ID
	start              time.Duration
	inBytes, replyMark int
}

func (w *worker) startTally(id slot.ID, inBytes int) tally {
	t := tally{measures: w.engine.cluster.measures.Load(), slot: id, inBytes: inBytes, replyMark: w.call.Reply.Len()}
	if t.measures&measuresCPU != 0 {
		t.start = w.engine.Clock.Real()
	}
	return t
}

func (w *worker) tallyRequest(r *request) {
	keys, inBytes := r.keys, r.sizeBytes
	if multi := r.queue(); multi != nil {
		keys, inBytes = multi.keys[multi.watched:], inBytes+multi.requestBytes+multiBytes
	}
	if len(keys) > 0 {
		w.tally = w.startTally(keys[0].Slot, inBytes)
	}
}

func (w *worker) endTally(t *tally) {
	if t.measures&measuresCPU != 0 {
		w.engine.cluster.slots[t.slot].cpuNanos.Add(int64(w.engine.Clock.Real() - t.start))
	}
	if t.measures&measuresNetwork != 0 {
		s := &w.engine.cluster.slots[t.slot]
		s.inBytes.Add(int64(t.inBytes))
		s.outBytes.Add(int64(max(w.call.Reply.Len()-t.replyMark, 0)))
	}
	t.measures = 0
}
