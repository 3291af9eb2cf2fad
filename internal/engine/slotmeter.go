package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/slot"
)

// The bits of SlotMeter.measures.
const (
	measuresCPU = 1 << iota
	measuresNetwork
)

// multiBytes is the size of a MULTI request, which counts towards its transaction's slot.
const multiBytes = len("*1\r\n$5\r\nMULTI\r\n")

// SlotMeter counts what clients' commands have cost in each slot, since it arrived or since
// CONFIG RESETSTAT, while cluster-slot-stats-enabled asks.
type SlotMeter struct {
	measures atomic.Uint32
	// These are nil outside cluster mode.
	setting *config.Words
	slots   *[slot.Count]slotTotals
}

type slotTotals struct{ cpuNanos, inBytes, outBytes atomic.Int64 }

func (m *SlotMeter) follow(cfg *config.Config) {
	const name = "cluster-slot-stats-enabled"
	m.slots, m.setting = new([slot.Count]slotTotals), cfg.Words(name)
	apply := func() error {
		var measures uint32
		if m.Counts("cpu") {
			measures |= measuresCPU
		}
		if m.Counts("net") {
			measures |= measuresNetwork
		}
		m.measures.Store(measures)
		return nil
	}
	_ = apply() // it cannot fail
	cfg.OnChange(apply, name)
}

func (m *SlotMeter) resetSlot(id slot.ID) {
	s := &m.slots[id]
	s.cpuNanos.Store(0)
	s.inBytes.Store(0)
	s.outBytes.Store(0)
}

func (m *SlotMeter) resetSlots() {
	if m.slots != nil {
		for id := range slot.Every().All() {
			m.resetSlot(id)
		}
	}
}

// SlotMeter returns the figures for CLUSTER SLOT-STATS.
func (e *Engine) SlotMeter() *SlotMeter { return &e.cluster.SlotMeter }

// Counts reports whether the server is in a cluster and the setting asks for "cpu", "net" or "mem".
func (m *SlotMeter) Counts(what string) bool {
	return m.setting != nil && slices.ContainsFunc(m.setting.Load(), func(word string) bool { return word == what || word == "yes" })
}

// Micros returns the time that a slot's commands have taken.
func (m *SlotMeter) Micros(id slot.ID) int64 {
	return time.Duration(m.slots[id].cpuNanos.Load()).Microseconds()
}

// BytesIn returns the size of a slot's commands.
func (m *SlotMeter) BytesIn(id slot.ID) int64 { return m.slots[id].inBytes.Load() }

// BytesOut returns the size of their replies.
func (m *SlotMeter) BytesOut(id slot.ID) int64 { return m.slots[id].outBytes.Load() }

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
