package mover

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// Writers that are ten times as fast as the target end up slower, and are never held for long.
func TestThrottleLetsTheTargetGain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const step, sentBytes = 100 * time.Microsecond, 10_000
		var backlogBytes atomic.Int64
		var held atomic.Bool
		backlogBytes.Store(2 * largeBacklogBytes)
		slow := startThrottle(t.Context(), backlogBytes.Load, held.Store)
		for start, heldFor := time.Now(), time.Duration(0); backlogBytes.Add(-sentBytes) > 0; time.Sleep(step) {
			if heldFor += step; !held.Load() {
				heldFor = 0
				backlogBytes.Add(10 * sentBytes)
			}
			if heldFor > throttleHold+step || time.Since(start) > time.Minute {
				t.Errorf("after %v, %d bytes are left and clients have waited %v", time.Since(start), backlogBytes.Load(), heldFor)
				break
			}
		}
		if slow.stop(); held.Load() {
			t.Error("clients are still held")
		}
	})
}

func TestThrottleLeavesClientsAloneWhileTheTargetGains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var backlogBytes atomic.Int64
		backlogBytes.Store(2 * largeBacklogBytes)
		slow := startThrottle(t.Context(), func() int64 { return backlogBytes.Add(-1) }, func(bool) { t.Error("clients are held") })
		time.Sleep(time.Minute)
		slow.stop()
	})
}
