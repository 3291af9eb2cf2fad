package cluster

import (
	"strconv"
	"time"

	"github.com/quoitdb/quoit/internal/cluster/nodesconf"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/rdb"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

// heritage is what a node has from before it was in this cluster.
type heritage struct {
	// file is nil unless the node has yet to learn its part in what was a Redis Cluster.
	file *nodesconf.File
	// loadedKeys does not change after Serve.
	loadedKeys bool
}

func (c *Cluster) openHeritage(v *view) (err error) {
	if v.Estate.Holds(v.self) && v.Node(v.self) != nil {
		c.heritage.file, err = nodesconf.Original(c.config.Path("cluster-config-file"), v.self)
	}
	return err
}

// Declare tells the vote of the data that has been loaded, where that decides who has its slots.
// facts are the dump's, or nil. It comes before Serve, and waits for every lock.
func (c *Cluster) Declare(facts []rdb.Aux) {
	data := c.describeData(facts)
	c.heritage.loadedKeys = data.Keys > 0
	if f := c.heritage.file; f != nil {
		c.insist(f.Testimony(data), nil)
		c.guard.do(func(time.Duration) { c.goroutines.Go(c.explainWait) })
		return
	}
	v := c.view.Load()
	if unowned := data.Strays.Without(v.Assigned()); len(v.Nodes) == 1 && len(unowned) > 0 {
		c.log.Info("Claiming the slots that this node has keys in", "slots", unowned.Len())
		c.insist(topology.Change{Claim: &topology.Claim{Node: v.self, Slots: unowned}}, nil)
	}
}

func (c *Cluster) describeData(facts []rdb.Aux) (data topology.Copy) {
	var occupied []slot.Range
	c.Engine.Exclusively(func(tx *store.Tx) {
		for id := range slot.Every().All() {
			if keys := tx.CountSlot(id); keys > 0 {
				data.Keys, occupied = data.Keys+keys, append(occupied, slot.Range{First: id, Last: id})
			}
		}
	})
	data.Strays = slot.NewSet(occupied...)
	for _, fact := range facts {
		number, _ := strconv.ParseInt(fact.Value, 10, 64) // 0 proves nothing
		switch fact.Name {
		case "repl-id":
			data.History = fact.Value
		case "repl-offset":
			data.Offset = number
		case "ctime":
			data.SavedAtSeconds = number
		}
	}
	return data
}

// explainWait says now and then what the takeover lacks, until it is over.
func (c *Cluster) explainWait() {
	const firstPause, longestPause = 5 * time.Second, time.Minute
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(pause):
		}
		switch v := c.view.Load(); {
		case !v.Estate.Holds(v.self) || v.Node(v.self) == nil:
			return
		case c.voteReachable():
			c.log.Warn("The takeover of the Redis Cluster waits for some nodes. Start Quoit on each, with a nodes.conf that lists "+
				"the same nodes as this one. Use CLUSTER FORGET for one that is gone for good.", "nodes", v.Awaited())
		default:
			c.log.Warn("The takeover of the Redis Cluster waits for a majority of its nodes. Only those whose nodes.conf lists "+
				"the same nodes count. If the rest are gone for good, use quoit cluster recover.", "listed", len(v.Nodes))
		}
	}
}

// report is replication's, except that Redis's data counts as the start of the shard's stream.
// So a node that is emptied before its replicas have followed it does not then empty them.
func (c *Cluster) report() duty.Report {
	report, v := c.Replication.Report(), &c.guard.view
	if report.Position == (duty.Position{}) && c.heritage.loadedKeys && v.Estate != nil {
		if own := v.ShardOf(v.self); own != nil && own.Epoch <= 1 {
			report.Position = duty.Position{Shard: string(own.ID), Offset: 1}
		}
	}
	return report
}
