package monitoring

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/stats"
)

// SlotCosts adds up what the commands for each slot cost, for CLUSTER SLOT-STATS. While it
// counts time, every command is timed alone.
type SlotCosts struct {
	hooks   *command.Hooks
	setting *config.Words
	tap     command.Tap
	timed   atomic.Bool
	// bySlot is empty outside a cluster.
	bySlot []slotCost
}

type slotCost struct{ nanos, bytesIn, bytesOut atomic.Int64 }

func registerSlotCosts(t *command.Table, cfg *config.Config, info *stats.Registry) *SlotCosts {
	s := &SlotCosts{hooks: &t.Hooks, setting: cfg.Words("cluster-slot-stats-enabled")}
	if cfg.Bool("cluster-enabled").Load() {
		s.bySlot = make([]slotCost, slot.Count)
	}
	s.tap.Ran = s.addTraffic
	info.OnReset(s.reset)
	return s
}

// Counts reports whether the setting asks for "cpu", "net" or "mem".
func (s *SlotCosts) Counts(what string) bool {
	words := s.setting.Load()
	return s.bySlot != nil && (slices.Contains(words, what) || slices.Contains(words, "yes"))
}

// Micros returns the time that a slot's commands have taken.
func (s *SlotCosts) Micros(id slot.ID) int64 {
	return time.Duration(s.bySlot[id].nanos.Load()).Microseconds()
}

// BytesIn returns the size of a slot's commands.
func (s *SlotCosts) BytesIn(id slot.ID) int64 { return s.bySlot[id].bytesIn.Load() }

// BytesOut returns the size of their replies.
func (s *SlotCosts) BytesOut(id slot.ID) int64 { return s.bySlot[id].bytesOut.Load() }

func (s *SlotCosts) followSetting() {
	s.timed.Store(s.Counts("cpu"))
	s.hooks.SetTap(&s.tap, s.Counts("net"))
}

func (s *SlotCosts) threshold() time.Duration {
	if s.timed.Load() {
		return 0
	}
	return never
}

func (s *SlotCosts) reset() {
	for id := range s.bySlot {
		cost := &s.bySlot[id]
		cost.nanos.Store(0)
		cost.bytesIn.Store(0)
		cost.bytesOut.Store(0)
	}
}

// of returns where a command is charged, or nil if it names no key.
func (s *SlotCosts) of(cmd *command.Command, args [][]byte) *slotCost {
	var room [8]int
	if keys := cmd.Spec.AppendKeyIndexes(room[:0], args); len(keys) > 0 {
		return &s.bySlot[slot.Of(args[keys[0]])]
	}
	return nil
}

func (s *SlotCosts) addTime(c *command.Call, cmd *command.Command, args [][]byte, elapsed time.Duration) {
	if cost := s.of(cmd, args); cost != nil && !c.InScript {
		cost.nanos.Add(int64(elapsed))
	}
}

func (s *SlotCosts) addTraffic(c *command.Call, cmd *command.Command, args [][]byte) {
	if cost := s.of(cmd, args); cost != nil && !c.InScript {
		if c.Ready == nil {
			cost.bytesIn.Add(requestBytes(args))
		}
		cost.bytesOut.Add(int64(max(c.Reply.Len()-c.ReplyStart, 0)))
	}
}
