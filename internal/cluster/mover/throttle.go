package mover

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"
)

const (
	// Clients are held for throttleHold at a time. The rests between start at maxRest, and
	// halve each time that the throttle is tightened.
	throttleHold = 15 * time.Millisecond
	maxRest      = 32 * time.Millisecond
	tightest     = 7

	// It tightens by itself if a backlog of over largeBacklogBytes has grown during a sample.
	sampleInterval    = 100 * time.Millisecond
	largeBacklogBytes = 8 << 20
)

// throttle slows the clients of a move's slots, and no others, to what the target can take.
type throttle struct {
	// level is 0 until it is first tightened.
	level   atomic.Int32
	cancel  context.CancelFunc
	stopped chan struct{}
}

func startThrottle(ctx context.Context, backlogBytes func() int64, hold func(bool)) *throttle {
	t := &throttle{stopped: make(chan struct{})}
	ctx, t.cancel = context.WithCancel(ctx)
	go func() {
		defer close(t.stopped)
		for sampledAt, sampledBytes := time.Now(), backlogBytes(); sleep(ctx, cmp.Or(t.rest(), maxRest)) == nil; {
			if t.rest() > 0 {
				hold(true)
				_ = sleep(ctx, throttleHold) // the hold ends either way
				hold(false)
			}
			if time.Since(sampledAt) >= sampleInterval {
				sizeBytes := backlogBytes()
				if sizeBytes > max(sampledBytes, largeBacklogBytes) {
					t.tighten()
				}
				sampledAt, sampledBytes = time.Now(), sizeBytes
			}
		}
	}()
	return t
}

// rest returns 0 while nobody is to be held.
func (t *throttle) rest() time.Duration {
	if level := min(t.level.Load(), tightest); level > 0 {
		return maxRest >> (level - 1)
	}
	return 0
}

// tighten reports false if it is already as tight as it goes.
func (t *throttle) tighten() bool { return t.level.Add(1) <= tightest }

// stop returns once nobody is held.
func (t *throttle) stop() {
	t.cancel()
	<-t.stopped
}
