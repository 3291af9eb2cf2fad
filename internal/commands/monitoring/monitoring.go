// Package monitoring is the commands that watch other commands: SLOWLOG, LATENCY,
// MONITOR and HOTKEYS. None costs a command anything until it is asked for, and
// whatever shows arguments passes them through the one redactor.
//
// Each part has its own lock, which is taken after the keyspace's. Only the lock
// of the slow threshold is ever taken under another of them.
package monitoring

import (
	"math"
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/clock"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

// Meter times commands.
type Meter interface {
	// Latencies returns a histogram for each command that has been called.
	Latencies() map[*command.Command]*stats.Histogram
	slotMap
}

// timings shares the one hook for commands' running times among its readers.
type timings struct {
	hooks   *command.Hooks
	slowLog *slowLog
	events  *eventLog
	hotKeys *hotKeys
	mu      sync.Mutex
}

// Register adds the family, with its hooks and its fields of INFO.
func Register(t *command.Table, cfg *config.Config, info *stats.Registry, meter Meter, clk *clock.Clock) {
	hide := redactor{cfg}
	all := &timings{hooks: &t.Hooks, slowLog: registerSlowLog(t, cfg, info, hide), events: registerEvents(t, cfg)}
	all.hotKeys = registerHotKeys(t, info, meter, clk, all.tune)
	registerHistograms(t, cfg, info, meter)
	registerMonitor(t, clk, hide)
	t.Slow = all.record
	all.tune()
	cfg.OnChange(func() error { all.tune(); return nil }, "slowlog-log-slower-than", "latency-monitor-threshold")
}

// tune asks to hear of the commands that any reader wants.
func (t *timings) tune() {
	t.mu.Lock()
	defer t.mu.Unlock()
	least := min(t.slowLog.threshold(), t.events.threshold(), t.hotKeys.threshold())
	if least == never {
		least = -1
	}
	t.hooks.SlowNanos.Store(int64(least))
}

func (t *timings) record(c *command.Call, cmd *command.Command, args [][]byte, elapsed time.Duration) {
	if elapsed >= t.slowLog.threshold() && cmd.Spec.Flags&spec.SkipSlowlog == 0 {
		t.slowLog.add(c, cmd, args, elapsed)
	}
	if elapsed >= t.events.threshold() {
		name := "command"
		if cmd.Spec.Flags&spec.Fast != 0 {
			name = "fast-command"
		}
		t.events.add(name, sample{c.Tx.NowMs() / 1000, elapsed.Milliseconds()})
	}
	if elapsed >= t.hotKeys.threshold() {
		t.hotKeys.addTime(cmd, args, elapsed)
	}
}

// never is the threshold of a reader that is off.
const never time.Duration = math.MaxInt64

// saturate returns count units of time, or never if that is too long.
func saturate(count int64, unit time.Duration) time.Duration {
	if count > int64(never/unit) {
		return never
	}
	return time.Duration(count) * unit
}
