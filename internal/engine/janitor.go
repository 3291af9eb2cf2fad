package engine

import (
	"sync"
	"time"

	"github.com/quoitdb/quoit/internal/store"
)

const (
	janitorInterval = 100 * time.Millisecond
	// choreBudget is the most that one chore takes of each interval.
	choreBudget = 25 * time.Millisecond
	// A chore rests after each slice, so that a loop on the same core runs at once.
	choreSlice = 500 * time.Microsecond
	choreRest  = 100 * time.Microsecond
	// idleSweepBudget is what a sweep takes while few of the keys that it checks
	// have expired: fewer than one in staleDivisor.
	idleSweepBudget = 2 * time.Millisecond
	staleDivisor    = 10

	rateSamples = 16
)

// janitor does the background work: it removes expired keys, frees large values,
// compacts and releases memory, and samples the figures that INFO gives as rates.
type janitor struct {
	engine  *Engine
	worker  *worker
	sweeper store.Sweeper
	stopped chan struct{}

	mu        sync.Mutex
	samples   []sample // oldest first
	peakBytes int64
}

type sample struct {
	at time.Duration
	*totals
}

func (j *janitor) start(e *Engine, w *worker) {
	j.engine, j.worker, j.stopped = e, w, make(chan struct{})
	j.sweeper.Allowed = e.expiresActively
	e.goroutines.Go(func() {
		ticker := time.NewTicker(janitorInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				j.round()
			case <-j.stopped:
				return
			}
		}
	})
}

func (j *janitor) stop() { close(j.stopped) }

func (j *janitor) round() {
	ks := j.engine.Keyspace
	j.sample()
	j.sweep()
	j.sweepLocal()
	j.pace(func(time.Duration) bool { return ks.Reap() })
	j.evict()
	// Garbage that is half freed would only look like waste.
	if !ks.HasGarbage() {
		ks.StartCompaction()
	}
	j.pace(func(time.Duration) bool {
		if !j.worker.tx.Compact() && ks.Compacting() {
			time.Sleep(choreRest) // for a busy partition
		}
		return ks.Compacting()
	})
	ks.Trim()
}

// pace repeats a step until it returns false or the budget is spent.
func (j *janitor) pace(step func(spent time.Duration) (more bool)) {
	defer j.worker.tx.Announce()
	clock := j.engine.Clock
	start := clock.Real()
	for now, sliceStart := start, start; now-start < choreBudget && step(now-start); {
		if now = clock.Real(); now-sliceStart > choreSlice {
			j.worker.tx.Announce()
			time.Sleep(choreRest)
			sliceStart = clock.Real()
			start += sliceStart - now
			now = sliceStart
		}
	}
}

func (j *janitor) sweep() {
	w := j.worker
	w.startLap()
	checked, expired := 0, 0
	j.pace(func(spent time.Duration) bool {
		if !j.engine.expiresActively() {
			return false
		}
		result := j.sweeper.Step(w.tx)
		w.commit()
		checked, expired = checked+result.Checked, expired+result.Expired
		w.endLap()
		w.refreshClock()
		// A loop that is behind with notifications gets time to catch up.
		congested := w.congested != nil
		w.congested = nil
		return !result.Done && !congested && (spent < idleSweepBudget || expired*staleDivisor >= checked)
	})
}

// sweepLocal expires the keys that a writable replica's own clients have given deadlines.
func (j *janitor) sweepLocal() {
	w := j.worker
	j.pace(func(time.Duration) bool {
		w.startLap()
		more := w.tx.SweepLocal(j.engine.expiresLocalKeys)
		w.commit()
		w.endLap()
		congested := w.congested != nil
		w.congested = nil
		return more && !congested
	})
}

func (j *janitor) evict() {
	w := j.worker
	j.pace(func(time.Duration) bool {
		w.startLap()
		w.sliceSpent = false
		w.makeRoom()
		return w.sliceSpent && w.obstacle == nil
	})
}

func (j *janitor) sample() {
	sum := j.engine.sum(false)
	j.peak(j.engine.Keyspace.RoughlyUsedBytes())
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.samples) == rateSamples {
		j.samples = append(j.samples[:0], j.samples[1:]...)
	}
	j.samples = append(j.samples, sample{j.engine.Clock.Real(), sum})
}

// peak notes the memory in use, and returns the most that has been.
func (j *janitor) peak(usedBytes int64) int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.peakBytes = max(j.peakBytes, usedBytes)
	return j.peakBytes
}

// rate returns how fast one of the totals has grown lately, in a second.
func (j *janitor) rate(of func(*totals) int64) float64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.samples) < 2 {
		return 0
	}
	first, last := j.samples[0], j.samples[len(j.samples)-1]
	return float64(max(of(last.totals)-of(first.totals), 0)) / (last.at - first.at).Seconds()
}

func (j *janitor) resetStats() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.samples, j.peakBytes = nil, 0
}
