package monitoring

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

// slotMap is what a survey needs to know of a cluster.
type slotMap interface {
	// Serves reports whether this node is a slot's primary.
	Serves(slot.ID) bool
	// ShardSlots returns the slots of the node's shard, or all outside a cluster.
	ShardSlots() slot.Set
}

// hotKeys holds the latest survey. While one runs, every command is timed alone.
type hotKeys struct {
	hooks  *command.Hooks
	slots  slotMap
	clock  *clock.Clock
	tap    command.Tap
	retune func()
	active atomic.Bool // changed under mu

	mu     sync.Mutex
	survey *survey
}

func registerHotKeys(t *command.Table, info *stats.Registry, slots slotMap, clk *clock.Clock, retune func()) *hotKeys {
	h := &hotKeys{hooks: &t.Hooks, slots: slots, clock: clk, retune: retune}
	h.tap.Ran = h.addTraffic
	t.Add(&spec.HotKeysStart, locked(&h.mu, h.start))
	t.Add(&spec.HotKeysStop, locked(&h.mu, h.stop))
	t.Add(&spec.HotKeysGet, locked(&h.mu, h.get))
	t.Add(&spec.HotKeysReset, locked(&h.mu, h.reset))
	info.Add(stats.Hotkeys, h.report)
	return h
}

func (h *hotKeys) threshold() time.Duration {
	if h.active.Load() {
		return 0
	}
	return never
}

func (h *hotKeys) setActive(on bool) {
	h.survey.end = read(h.clock.Now())
	h.active.Store(on)
	h.hooks.SetTap(&h.tap, on)
	h.retune()
}

// running reports whether a survey is on, having ended one whose time is up.
func (h *hotKeys) running() bool {
	if h.active.Load() && h.survey.limit != never && h.clock.Now().Sub(h.survey.start.at) >= h.survey.limit {
		h.setActive(false)
	}
	return h.active.Load()
}

func (h *hotKeys) addTime(cmd *command.Command, args [][]byte, elapsed time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// The commands of a transaction have each been counted.
	if h.running() && cmd.Spec != &spec.Exec && cmd.Spec != &spec.HotKeysStart {
		h.survey.charge(&h.survey.nanos, h.survey.byTime, cmd, args, int64(elapsed))
	}
}

func (h *hotKeys) addTraffic(c *command.Call, cmd *command.Command, args [][]byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.running() && c.Ready == nil && !c.InScript && cmd.Spec != &spec.HotKeysStart {
		size := requestBytes(args) + int64(max(c.Reply.Len()-c.ReplyStart, 0))
		h.survey.charge(&h.survey.trafficBytes, h.survey.byTraffic, cmd, args, size)
	}
}

// requestBytes returns the size of a command on the wire.
func requestBytes(args [][]byte) int64 {
	header := func(n int) int {
		size := len("*0\r\n")
		for ; n >= 10; n /= 10 {
			size++
		}
		return size
	}
	size := header(len(args))
	for _, arg := range args {
		size += header(len(arg)) + len(arg) + len("\r\n")
	}
	return int64(size)
}

func (h *hotKeys) start(c *command.Call) error {
	if h.running() {
		return command.Error("ERR hotkey tracking session already in progress")
	}
	var serves func(slot.ID) bool
	if c.Clustered {
		serves = h.slots.Serves
	}
	s, err := parseSurvey(c.Args[2:], serves)
	if err != nil {
		return err
	}
	h.survey, s.start = s, read(h.clock.Now())
	h.setActive(true)
	c.Reply.OK()
	return nil
}

func (h *hotKeys) stop(c *command.Call) error {
	if !h.running() {
		c.Reply.Null()
		return nil
	}
	h.setActive(false)
	c.Reply.OK()
	return nil
}

func (h *hotKeys) get(c *command.Call) error {
	if h.survey == nil {
		c.Reply.Null()
		return nil
	}
	active := h.running()
	if active {
		h.survey.end = read(h.clock.Now())
	}
	h.survey.write(c.Reply, active, h.slots.ShardSlots())
	return nil
}

func (h *hotKeys) reset(c *command.Call) error {
	if h.running() {
		return command.Error("ERR hotkey tracking session in progress, stop tracking first")
	}
	h.survey = nil
	c.Reply.OK()
	return nil
}

func (h *hotKeys) report(r *stats.Report) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.survey != nil {
		r.Flag("hotkeys-tracking-active", h.running())
	}
}
