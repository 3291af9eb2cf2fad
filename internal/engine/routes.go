package engine

import (
	"sync/atomic"
	"time"

	"github.com/quoitdb/quoit/internal/command"
)

// cluster is what the engine has been told of its part in a cluster.
type cluster struct {
	routes atomic.Pointer[command.Routes]
	// leaseUntil is a time.Duration on clock.Boot.
	leaseUntil atomic.Int64
}

// SetRoutes replaces the routes. Any goroutine may call it, and it never waits. No command
// runs under older ones after a following Exclusively.
func (e *Engine) SetRoutes(routes *command.Routes) { e.cluster.routes.Store(routes) }

// SetLease lets the server use its data until a time on clock.Boot. With 0 it may not, and
// with math.MaxInt64 it always may.
func (e *Engine) SetLease(until time.Duration) { e.cluster.leaseUntil.Store(int64(until)) }
