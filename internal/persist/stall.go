package persist

import "time"

// stallLimit is how long a write or a sync may take before the disk counts as failing.
const stallLimit = 5 * time.Second

// stall times a task by looking at it now and then, which spares the writer a clock.
type stall struct {
	task  uint64
	busy  bool
	since time.Duration
}

// see reports whether the same task has been under way for too long.
func (s *stall) see(task uint64, busy bool, now time.Duration) bool {
	if task != s.task || busy != s.busy {
		*s = stall{task, busy, now}
	}
	return busy && now-s.since >= stallLimit
}

// DiskFailing reports whether the log cannot be written, or a write or a sync of it has been
// under way since a call of 5 seconds ago.
func (k *Keeper) DiskFailing() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.writer == nil {
		k.turnStall, k.syncStall = stall{}, stall{}
		return k.logTrouble() != nil
	}
	now, status := k.Engine.Clock.Elapsed(), k.writer.Status()
	turn, busy := k.writer.Turn()
	turnStalled, syncStalled := k.turnStall.see(turn, busy, now), k.syncStall.see(status.SyncedOffset, status.Syncing, now)
	return turnStalled || syncStalled || k.logTrouble() != nil
}
