package save

import (
	"context"
	"time"

	"github.com/quoitdb/quoit/internal/config"
)

// slice is how long the walk works before it offers its core to others.
const slice = 500 * time.Microsecond

// pacer decides when the walk waits.
type pacer struct {
	sliceStart time.Time
	// keyDelay is rdb-key-save-delay: microseconds for each key or, if it is
	// negative, the number of keys for each microsecond.
	keyDelay    *config.Int
	delayedKeys int64
}

func newPacer(cfg *config.Config) *pacer {
	return &pacer{sliceStart: time.Now(), keyDelay: cfg.Int("rdb-key-save-delay")}
}

// yield lets clients in if it is time to, and reports whether it was. Sleeping would
// make the walk slow on an idle server, so it does that only for a client who waits.
func (p *pacer) yield(inTheWay bool) bool {
	switch {
	case inTheWay:
		nap()
	case time.Since(p.sliceStart) > slice:
		yieldCore()
	default:
		return false
	}
	p.sliceStart = time.Now()
	return true
}

// delay makes the walk as slow as a test has asked for.
func (p *pacer) delay(ctx context.Context, savedKeys int64) {
	keys, setting := savedKeys-p.delayedKeys, p.keyDelay.Load()
	if p.delayedKeys = savedKeys; setting == 0 || keys == 0 {
		return
	}
	wait := time.Duration(keys*setting) * time.Microsecond
	if setting < 0 {
		wait = time.Duration(keys * int64(time.Microsecond) / -setting)
	}
	select {
	case <-time.After(wait):
	case <-ctx.Done():
	}
}
