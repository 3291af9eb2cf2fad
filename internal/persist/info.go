package persist

import (
	"time"

	"github.com/quoitdb/quoit/internal/persist/aof"
	"github.com/quoitdb/quoit/internal/stats"
)

// AddInfo registers the Keeper's part of INFO.
func (k *Keeper) AddInfo(info *stats.Registry) {
	info.Add(stats.Persistence, k.report)
	info.Add(stats.Memory, func(r *stats.Report) {
		k.mu.Lock()
		defer k.mu.Unlock()
		r.Int("mem_aof_buffer", k.unwrittenBytes())
	})
	info.Add(stats.Server, func(r *stats.Report) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.endReplicaWait != nil {
			r.Int("shutdown_in_milliseconds", max(time.Until(k.replicaWaitDeadline).Milliseconds(), 0))
		}
	})
	info.OnReset(func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.saves.count, k.rewrites.count = 0, 0
	})
}

// unwrittenBytes is how much of the journal is waiting for the log.
func (k *Keeper) unwrittenBytes() int64 {
	if !k.logIsActive() {
		return 0
	}
	written := k.writer.Status().WrittenOffset
	return int64(k.Engine.Journal.Offset() - written)
}

func (k *Keeper) report(r *stats.Report) {
	changes := k.Engine.Changes()
	k.mu.Lock()
	defer k.mu.Unlock()
	saving, rewriting := k.jobs()
	var keys, totalKeys int64
	if k.snapshot != nil {
		keys, totalKeys = k.snapshot.Progress()
	}
	r.Flag("loading", k.loading != nil)
	// Nothing forks, so no page is copied.
	r.Zeroes("async_loading current_cow_peak current_cow_size current_cow_size_age")
	r.Textf("current_fork_perc", "%.2f", 100*float64(keys)/float64(max(totalKeys, 1)))
	r.Int("current_save_keys_processed", keys)
	r.Int("current_save_keys_total", totalKeys)
	r.Int("rdb_changes_since_last_save", max(changes-k.savedChanges, 0))
	r.Flag("rdb_bgsave_in_progress", saving)
	r.Int("rdb_last_save_time", k.savedAt.Unix())
	r.Text("rdb_last_bgsave_status", statusOf(k.saves.failure))
	r.Int("rdb_last_bgsave_time_sec", k.saves.lastSeconds)
	r.Int("rdb_current_bgsave_time_sec", k.runningSeconds(backgroundSaveJob))
	r.Int("rdb_saves", k.saves.count)
	r.Int("rdb_saves_consecutive_failures", k.saves.failuresInARow)
	r.Zeroes("rdb_last_cow_size")
	r.Int("rdb_last_load_keys_expired", k.lastLoad.dump.Expired.Load())
	r.Int("rdb_last_load_keys_loaded", k.lastLoad.dump.Keys.Load())
	k.reportLog(r, rewriting)
	if k.loading != nil {
		k.loading.report(r, k.Engine.Clock.Real())
	}
}

func statusOf(failure error) string {
	if failure != nil {
		return "err"
	}
	return "ok"
}

func (k *Keeper) runningSeconds(kind jobKind) int64 {
	if !k.runs(kind) {
		return -1
	}
	return int64((k.Engine.Clock.Elapsed() - k.running.began) / time.Second)
}

func (k *Keeper) reportLog(r *stats.Report, rewriting bool) {
	scheduled := !rewriting && (k.queued(rewriteJob) != nil || k.wanted && k.loading == nil && !k.logIsActive())
	r.Flag("aof_enabled", k.wanted)
	r.Flag("aof_rewrite_in_progress", rewriting)
	r.Flag("aof_rewrite_scheduled", scheduled)
	r.Int("aof_last_rewrite_time_sec", k.rewrites.lastSeconds)
	r.Int("aof_current_rewrite_time_sec", k.runningSeconds(rewriteJob))
	r.Text("aof_last_bgrewrite_status", statusOf(k.rewrites.failure))
	r.Int("aof_rewrites", k.rewrites.count)
	r.Int("aof_rewrites_consecutive_failures", k.rewrites.failuresInARow)
	r.Text("aof_last_write_status", statusOf(k.logTrouble()))
	r.Zeroes("aof_last_cow_size module_fork_in_progress module_fork_last_cow_size")
	if !k.wanted {
		return
	}
	var status aof.Status
	if k.writer != nil {
		status = k.writer.Status()
	}
	r.Int("aof_current_size", status.SizeBytes)
	r.Int("aof_base_size", status.BaseBytes)
	r.Flag("aof_pending_rewrite", scheduled)
	r.Int("aof_buffer_length", k.unwrittenBytes())
	r.Flag("aof_pending_bio_fsync", status.Syncing)
	r.Zeroes("aof_delayed_fsync") // no write ever waits for a sync in the background
}

func (l *loading) report(r *stats.Report, now time.Duration) {
	total, done := l.totalBytes.Load(), max(l.logBytes.Load(), l.dump.Bytes.Load())
	done = min(done, total)
	r.Int("loading_start_time", l.beganAt.Unix())
	r.Int("loading_total_bytes", total)
	r.Int("loading_loaded_bytes", done)
	r.Textf("loading_loaded_perc", "%.2f", 100*float64(done)/float64(max(total, 1)))
	etaSeconds := int64(1)
	if done > 0 {
		etaSeconds = int64((now - l.beganElapsed).Seconds() * float64(total-done) / float64(done))
	}
	r.Int("loading_eta_seconds", etaSeconds)
}
