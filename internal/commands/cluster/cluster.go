// Package cluster is the CLUSTER command.
//
// A subcommand that shows the cluster reads one immutable map. One that changes it parks
// its client, and answers once the change has been voted on and applied on this node. The
// local map may lag, so it refuses only what concerns this node itself; the vote judges the rest.
package cluster

import (
	"github.com/quoitdb/quoit/internal/cluster/mover"
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/control/gossip"
	"github.com/quoitdb/quoit/internal/control/peer"
	"github.com/quoitdb/quoit/internal/control/shard"
	"github.com/quoitdb/quoit/internal/control/topology"
	"github.com/quoitdb/quoit/internal/replication/duty"
	"github.com/quoitdb/quoit/internal/spec"
)

// Cluster is a node's part in its cluster. No method waits, and each done is called once,
// from any goroutine.
type Cluster interface {
	Self() topology.NodeID
	// Address is what this node announces, or is about to.
	Address() topology.Address
	// Map lacks this node once it has been forgotten.
	Map() *topology.Map
	// Health is asked about this node too, for its Load.
	Health(topology.NodeID) gossip.Health
	// Up is CLUSTER INFO's cluster_state.
	Up() bool
	// Leader is the vote's, or empty.
	Leader() topology.NodeID
	// IsReplica reports whether this node is one, or was when it was forgotten.
	IsReplica() bool
	// Copy says which process this is, and how much of its shard it holds.
	Copy() (duty.Incarnation, duty.Position)
	Links() []peer.Link
	Traffic() peer.Traffic
	Mover() *mover.Mover

	// Propose is done once the change is applied here, or refused, or with CLUSTERDOWN has timed out.
	Propose(change topology.Change, done func(error))
	// Await is done once the present map or a later one is reached, or gives an error.
	Await(reached func(*topology.Map) (bool, error), done func(error))
	Meet(host string, busPort int, done func(error))
	Reset(hard bool, done func(error))
	Recover(done func(error))
	Failover(mode shard.Mode, done func(error))
}

type family struct {
	Cluster
	costs        Costs
	endpointType *config.String
}

// Register adds CLUSTER. With a nil cluster, each subcommand says that it is disabled.
func Register(t *command.Table, cfg *config.Config, cluster Cluster, costs Costs) {
	if cluster == nil {
		for _, sub := range spec.Cluster.Subcommands {
			t.Add(sub, func(*command.Call) error { return command.ErrNoCluster })
		}
		return
	}
	f := &family{Cluster: cluster, costs: costs, endpointType: cfg.String("cluster-preferred-endpoint-type")}
	f.registerViews(t)
	f.registerEdits(t)
	f.registerMigration(t)
	t.Add(&spec.ClusterKeySlot, keySlot)
	t.Add(&spec.ClusterCountKeysInSlot, countKeysInSlot).Open()
	t.Add(&spec.ClusterGetKeysInSlot, getKeysInSlot).Open()
	t.Add(&spec.ClusterSlotStats, f.slotStats).Open()
	t.Add(&spec.ClusterSyncSlots, func(c *command.Call) error {
		c.Client.Closing = true // as Redis does, since what follows may be a stream
		return command.Error("ERR CLUSTER SYNCSLOTS subcommands are only allowed for internal clients")
	})
}

func (f *family) registerViews(t *command.Table) {
	t.Add(&spec.ClusterInfo, f.showing(view.info))
	t.Add(&spec.ClusterMyID, f.showing(view.myID))
	t.Add(&spec.ClusterMyShardID, f.showing(view.myShardID))
	t.Add(&spec.ClusterNodes, f.showing(view.nodes))
	t.Add(&spec.ClusterReplicas, f.showing(view.replicasOf))
	t.Add(&spec.ClusterSlaves, f.showing(view.replicasOf))
	t.Add(&spec.ClusterSlots, f.showing(view.slots))
	t.Add(&spec.ClusterShards, f.showing(view.shards))
	t.Add(&spec.ClusterCountFailureReports, f.showing(view.countFailureReports))
	t.Add(&spec.ClusterLinks, f.links)
	t.Add(&spec.ClusterTopology, f.topology)
}

func (f *family) registerEdits(t *command.Table) {
	t.Add(&spec.ClusterAddSlots, f.listingSlots(f.claim))
	t.Add(&spec.ClusterAddSlotsRange, f.listingRanges(&spec.ClusterAddSlotsRange, f.claim))
	t.Add(&spec.ClusterDelSlots, f.listingSlots(f.release))
	t.Add(&spec.ClusterDelSlotsRange, f.listingRanges(&spec.ClusterDelSlotsRange, f.release))
	t.Add(&spec.ClusterFlushSlots, f.flushSlots).Open()
	t.Add(&spec.ClusterSetSlot, f.setSlot)
	t.Add(&spec.ClusterSetConfigEpoch, f.setConfigEpoch)
	t.Add(&spec.ClusterBumpEpoch, f.bumpEpoch)
	t.Add(&spec.ClusterMeet, f.meet)
	t.Add(&spec.ClusterForget, f.forget)
	t.Add(&spec.ClusterReplicate, f.replicate).Open()
	t.Add(&spec.ClusterReset, f.reset).Open()
	t.Add(&spec.ClusterFailover, f.failover)
	t.Add(&spec.ClusterRecover, func(c *command.Call) error { return perform(c, f.Recover) })
	t.Add(&spec.ClusterSaveConfig, saveConfig)
}

func errSubcommandSyntax(c *command.Call) error {
	return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%s'. Try CLUSTER HELP.", c.Args[1])
}
