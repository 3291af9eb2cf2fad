package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/shard"
)

// scenario plays something out under load on a few seeds, given one shard's two nodes.
func scenario(t *testing.T, play func(c *cluster, primary, replica *node)) {
	t.Helper()
	for seed := range uint64(5) {
		c := formPairs(t, seed, 6)
		c.Run(time.Second)
		chosen := c.anyShard()
		c.runClients(10 * time.Millisecond)
		play(c, c.primaryOf(chosen), c.byID[chosen.InSync[1].Node].node)
		c.checkHistory()
		mustBeWell(t, c)
	}
}

func (c *cluster) awaitPrimary(n *node, limit time.Duration) {
	c.Await(time.Millisecond, limit, func() error { return unmet(n.isPrimary(), "%s does not serve", n.Name) })
}

// demandNoFailedCommand stops the clients. Each must have had a result, or been redirected.
func (c *cluster) demandNoFailedCommand() {
	c.isQuiet = true
	if c.Run(time.Second); c.unanswered > 0 || c.tally["error"] > 0 {
		c.Failf("%d commands have had no reply, and %d an error", c.unanswered, c.tally["error"])
	}
}

func TestAPlannedFailoverFailsNoCommand(t *testing.T) {
	scenario(t, func(c *cluster, primary, replica *node) {
		for range 3 {
			c.failover(replica, shard.Planned)
			c.awaitPrimary(replica, nodeTimeout/2)
			c.Await(lookInterval, time.Second, func() error { return unmet(replica.state.Orders.Required != nil, "it is alone") })
			primary, replica = replica, primary
		}
		c.demandNoFailedCommand()
	})
}

func TestAPrimaryHandsOverBeforeItStops(t *testing.T) {
	scenario(t, func(c *cluster, primary, replica *node) {
		primary.stop(func() {})
		c.awaitPrimary(replica, nodeTimeout/2)
	})
}

func TestAPrimaryWithAStalledDiskStepsDown(t *testing.T) {
	scenario(t, func(c *cluster, primary, replica *node) {
		primary.site.data.StalledUntil = c.Now() + time.Hour
		primary.voting.Stall(time.Hour)
		if c.Run(4 * time.Second); replica.isPrimary() {
			c.Failf("it has not waited")
		}
		c.awaitPrimary(replica, 2*time.Second)
	})
}

func TestASlowReplicaIsDroppedOnlyAfterTheTimeout(t *testing.T) {
	scenario(t, func(c *cluster, primary, replica *node) {
		isInSync := func() bool { return slices.Contains(c.truth.ShardOf(primary.id).InSync, replica.member()) }
		replica.server.Stall(2 * time.Second)
		if c.Run(nodeTimeout - 2*shard.TickInterval); !isInSync() {
			c.Failf("it was dropped early")
		}
		c.Await(lookInterval, time.Second, func() error { return unmet(!isInSync(), "it is still in sync") })
		c.Await(lookInterval, 3*time.Second, func() error { return unmet(isInSync(), "it is not back in sync") })
	})
}

func TestWholeShardsServeWithoutTheVoters(t *testing.T) {
	scenario(t, func(c *cluster, _, _ *node) {
		for _, v := range c.truth.Voters {
			c.byID[v.Node].node.voting.Stall(time.Hour)
		}
		c.Run(5 * time.Second)
		c.demandNoFailedCommand()
	})
}
