package cluster

import (
	"sync/atomic"

	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/replication/duty"
)

// agent carries out the newest orders, which may take as long as a script does.
type agent struct {
	orders atomic.Pointer[duty.Orders]
	wake   chan struct{}
}

func (a *agent) order(next duty.Orders) {
	if last := a.orders.Load(); last == nil || !last.Equal(next) {
		a.orders.Store(new(next))
		signal(a.wake)
	}
}

func (c *Cluster) runAgent() {
	for {
		select {
		case <-c.agent.wake:
			c.Replication.Obey(*c.agent.orders.Load())
			c.guard.do(c.withMachine((*shard.Machine).Tick))
		case <-c.ctx.Done():
			return
		}
	}
}
