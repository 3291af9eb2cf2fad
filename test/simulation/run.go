package simulation

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// healingLimit allows for the longest fault, and then for the probation of a replica that was dropped often.
const healingLimit = 90 * time.Second

// Options vary a run.
type Options struct {
	Traced bool
	// Faults names the only kinds to inject. Without it, the seed chooses a few.
	Faults []string
}

// Result is how a run went.
type Result struct {
	// Failure is empty if all was well.
	Failure, Trace string
	// Tally counts the faults, and what came of them.
	Tally  map[string]int
	Time   time.Duration
	Events uint64
}

// Run forms a small cluster, lets faults befall it under load, waits for it to heal, and
// judges what its clients saw.
func Run(seed uint64, options Options) (result Result) {
	c := newCluster(seed, options.Traced)
	c.chooseFaults(options.Faults)
	defer func() {
		if cause := recover(); cause != nil {
			c.Failf("panic: %v\n%s", cause, debug.Stack())
		}
		result = Result{Trace: c.readable(c.Trace()), Tally: c.tally, Time: c.Now(), Events: c.Events()}
		if c.Err() != nil {
			result.Failure = c.readable(c.Err().Error())
		}
	}()
	for _, stage := range []func(){c.build, c.torment, c.heal, c.checkStrays, c.useEveryKey, c.checkHistory} {
		if stage(); c.Err() != nil {
			break
		}
	}
	return result
}

func (c *cluster) build() {
	type shape struct{ nodes, shards int }
	size := world.Pick(c.World, shape{2, 1}, shape{3, 1}, shape{3, 1}, shape{3, 2}, shape{4, 2}, shape{4, 2}, shape{5, 2}, shape{6, 2}, shape{6, 3})
	log := world.Pick(c.World, server.Always, server.Always, server.EverySec, server.NoLog)
	c.slowestOrders = world.Pick(c.World, time.Millisecond, 20*time.Millisecond, 200*time.Millisecond)
	c.backlogLoss = world.Pick(c.World, 0, 0.2, 1)
	c.Tracef("setup", "%+v, %v, orders take up to %v", size, log, c.slowestOrders)
	isMixed := c.Chance(0.2)
	for range size.nodes {
		timeout := nodeTimeout
		if isMixed {
			log = world.Pick(c.World, server.Always, server.EverySec, server.NoLog)
			timeout = world.Pick(c.World, nodeTimeout, nodeTimeout, 500*time.Millisecond, 1500*time.Millisecond)
		}
		c.addSite(log, timeout).priority = world.Pick(c.World, 100, 100, 100, 50)
	}
	c.form(c.sites, size.shards, healingLimit)
}

// heal waits for the faults to pass, as all do by themselves, and for the cluster to settle.
func (c *cluster) heal() {
	c.After(time.Second, func() { c.isQuiet = true })
	c.Await(2*lookInterval, healingLimit, func() error {
		c.tidy()
		if err := c.troubled(); err != nil {
			return err
		}
		for at := range server.Slots {
			if c.truth.Owner(slotID(at)) == nil {
				return fmt.Errorf("slot %d has no owner", slotID(at))
			}
		}
		return c.unsettled()
	})
}

// troubled returns a fault or a job that is still under way, or nil.
func (c *cluster) troubled() error {
	for _, s := range c.sites {
		s.storage.failsNext, s.node.lapse = false, 0
		s.node.server.Freeze(0)
	}
	return unmet(c.isQuiet && c.Now() >= c.calmAt && len(c.chores) == 0, "these have not ended: %v", c.chores)
}
