package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/test/simulation/history"
	"github.com/quoitdb/quoit/test/simulation/server"
	"github.com/quoitdb/quoit/test/simulation/world"
)

// formPairs returns a cluster on default settings, with a replica for each primary.
func formPairs(t *testing.T, seed uint64, nodes int) *cluster {
	t.Helper()
	c := newCluster(seed, false)
	for range nodes {
		c.addSite(server.Always, nodeTimeout)
	}
	c.form(c.sites, nodes/2, healingLimit)
	mustBeWell(t, c)
	return c
}

func mustBeWell(t *testing.T, c *cluster) {
	t.Helper()
	if c.Err() != nil {
		t.Fatal(c.readable(c.Err().Error()))
	}
}

// leadByPrimary returns the leader of the vote, once a planned failover has made sure that it is a primary.
func (c *cluster) leadByPrimary() (leader *site) {
	c.Await(time.Second, 10*time.Minute, func() error {
		leader = c.byID[c.sites[0].node.votes.Leader()]
		if leader != nil && !leader.node.isPrimary() {
			leader.node.deciding.Later(0, func() { _ = leader.node.shard.Failover(leader.Clock(), shard.Planned) })
		}
		return unmet(leader != nil && leader.node.isPrimary(), "no primary leads the vote")
	})
	c.Await(lookInterval, healingLimit, c.unsettled)
	return leader
}

func TestWritesResumeAfterAKill(t *testing.T) {
	const target = 1500 * time.Millisecond
	for _, ledTheVote := range []bool{false, true} {
		var outages []time.Duration
		for seed := range testkit.Setting(t, "QUOIT_KILLS", 20) {
			c := formPairs(t, seed, 6)
			outages = append(outages, c.measureOutage(ledTheVote))
			mustBeWell(t, c)
		}
		slices.Sort(outages)
		worst := outages[len(outages)-1]
		t.Logf("led the vote: %t; %d kills, median %v, worst %v", ledTheVote, len(outages), outages[len(outages)/2], worst)
		if worst > target {
			t.Errorf("that is over %v", target)
		}
	}
}

// measureOutage kills a primary, and returns how long its shard takes to acknowledge a write.
func (c *cluster) measureOutage(ledTheVote bool) time.Duration {
	victim := c.leadByPrimary()
	if leader := victim; !ledTheVote {
		for victim == leader {
			victim = c.byID[c.anyShard().Primary]
		}
	}
	own := c.truth.ShardOf(victim.node.id)
	key := modelSlots(own.Slots)[0] * server.KeysPerSlot
	c.Run(c.Between(0, time.Second))
	victim.kill()
	killedAt := c.Now()
	var op *history.Op
	c.Await(time.Millisecond, healingLimit, func() error {
		if n := c.primaryOf(c.truth.Shard(own.ID)); op == nil && n.isPrimary() {
			op = c.send(n.site, c.newOp(key, true), false, 0)
		}
		return unmet(op != nil && op.Outcome == history.Done, "the shard takes no write")
	})
	return c.Now() - killedAt
}

// TestScale compares a cluster with one that is a tenth of its size.
func TestScale(t *testing.T) {
	const recoveryTarget, allowedGrowth = 5 * time.Second, 1.1
	large := int(testkit.Setting(t, "QUOIT_NODES", 200))
	var loads []traffic
	for _, nodes := range []int{large / 10, large} {
		c := formPairs(t, testkit.Setting(t, "QUOIT_SEED", 1), nodes)
		formedAt, leader := c.Now(), c.leadByPrimary()
		load := c.measureIdleTraffic()
		killed, recovery := c.killThird(leader)
		mustBeWell(t, c)
		t.Logf("%d nodes form in %v; idle, one with no vote sends and receives %.1f messages and %.0f bytes a second; all shards serve %v after %d primaries are killed",
			nodes, formedAt, load.messages, load.bytes, recovery, killed)
		if loads = append(loads, load); recovery > recoveryTarget {
			t.Errorf("that is over %v", recoveryTarget)
		}
	}
	if loads[0].messages == 0 || loads[1].messages > allowedGrowth*loads[0].messages || loads[1].bytes > allowedGrowth*loads[0].bytes {
		t.Error("the traffic is not flat")
	}
}

type traffic struct{ messages, bytes float64 }

// measureIdleTraffic returns the mean, each second, of the nodes that have no vote.
func (c *cluster) measureIdleTraffic() (mean traffic) {
	const span = 2 * time.Second
	c.Run(span) // for those that proposed to stop following the leader
	c.meter = &meter{messages: map[*site]int{}, bytes: map[*site]int{}}
	c.Run(span)
	share := 1 / span.Seconds() / float64(len(c.sites)-len(c.truth.Voters))
	for _, s := range c.sites {
		if _, isVoter := c.truth.Voter(s.node.id); !isVoter {
			mean.messages += share * float64(c.meter.messages[s])
			mean.bytes += share * float64(c.meter.bytes[s])
		}
	}
	c.meter = nil
	return mean
}

// killThird kills that many of the primaries at once, with the leader and as many other voters
// as leave a quorum. It returns how long all shards take to serve again.
func (c *cluster) killThird(leader *site) (killed int, recovery time.Duration) {
	victims, spareVoters := []*site{leader}, (len(c.truth.Voters)-1)/2-1
	for _, v := range c.truth.Voters {
		if s := c.byID[v.Node]; s != leader && s.node.isPrimary() && spareVoters > 0 {
			victims, spareVoters = append(victims, s), spareVoters-1
		}
	}
	for 3*len(victims) < len(c.truth.Shards) {
		s := world.Pick(c.World, c.sites...)
		if _, isVoter := c.truth.Voter(s.node.id); !isVoter && s.node.isPrimary() && !slices.Contains(victims, s) {
			victims = append(victims, s)
		}
	}
	for _, s := range victims {
		s.kill()
	}
	killedAt := c.Now()
	c.Await(10*time.Millisecond, healingLimit, func() error {
		return unmet(!slices.ContainsFunc(c.truth.Shards, func(s *topology.Shard) bool { return !c.primaryOf(s).isPrimary() }), "some shards do not serve")
	})
	return len(victims), c.Now() - killedAt
}
