package spec

const (
	// clusterView are the flags of a subcommand that shows the cluster, and clusterEdit
	// those of one that changes it.
	clusterView = Loading | Stale
	clusterEdit = Admin | Stale | NoAsyncLoading

	slotRanges = "(start-slot:int end-slot:int)..."
)

// CLUSTER and its subcommands.
var (
	Cluster = Command{
		Name: "cluster", Group: GroupCluster, Since: "3.0.0", Arity: -2,
		Summary: "Inspect and change the cluster.",
		Subcommands: []*Command{
			&ClusterAddSlots, &ClusterAddSlotsRange, &ClusterBumpEpoch, &ClusterCancelSlotMigrations,
			&ClusterCountFailureReports, &ClusterCountKeysInSlot, &ClusterDelSlots, &ClusterDelSlotsRange,
			&ClusterFailover, &ClusterFlushSlots, &ClusterForget, &ClusterGetKeysInSlot, &ClusterGetSlotMigrations,
			&ClusterHelp, &ClusterInfo, &ClusterKeySlot, &ClusterLinks, &ClusterMeet, &ClusterMigrateSlots,
			&ClusterMigration, &ClusterMyID, &ClusterMyShardID, &ClusterNodes, &ClusterRecover, &ClusterReplicas,
			&ClusterReplicate, &ClusterReset, &ClusterSaveConfig, &ClusterSetConfigEpoch, &ClusterSetSlot,
			&ClusterShards, &ClusterSlaves, &ClusterSlotStats, &ClusterSlots, &ClusterSyncSlots, &ClusterTopology,
		},
	}
	ClusterAddSlots = Command{
		Name: "cluster|addslots", Group: GroupCluster, Since: "3.0.0", Arity: -3,
		Summary: "Give this node slots that have no owner.",
		Syntax:  "slot:int...",
		Flags:   clusterEdit,
	}
	ClusterAddSlotsRange = Command{
		Name: "cluster|addslotsrange", Group: GroupCluster, Since: "7.0.0", Arity: -4,
		Summary: "Give this node ranges of slots that have no owner.",
		Syntax:  slotRanges,
		Flags:   clusterEdit,
	}
	ClusterBumpEpoch = Command{
		Name: "cluster|bumpepoch", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "Make this node's config epoch the highest.",
		Flags:   clusterEdit, Tips: NondeterministicOutput,
	}
	ClusterCancelSlotMigrations = Command{
		Name: "cluster|cancelslotmigrations", Group: GroupCluster, Since: "9.0.0", Arity: 2,
		Summary: "Abort the atomic moves of slots out of this node.",
		Flags:   clusterEdit, Origin: OfValkey,
	}
	ClusterCountFailureReports = Command{
		Name: "cluster|count-failure-reports", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: "Count the reports that a node has failed.",
		Syntax:  "node-id",
		Flags:   Admin | clusterView, Tips: NondeterministicOutput,
	}
	ClusterCountKeysInSlot = Command{
		Name: "cluster|countkeysinslot", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: "Count this node's keys in a slot.",
		Syntax:  "slot:int",
		Flags:   Stale,
	}
	ClusterDelSlots = Command{
		Name: "cluster|delslots", Group: GroupCluster, Since: "3.0.0", Arity: -3,
		Summary: "Leave slots without an owner.",
		Syntax:  "slot:int...",
		Flags:   clusterEdit,
	}
	ClusterDelSlotsRange = Command{
		Name: "cluster|delslotsrange", Group: GroupCluster, Since: "7.0.0", Arity: -4,
		Summary: "Leave ranges of slots without an owner.",
		Syntax:  slotRanges,
		Flags:   clusterEdit,
	}
	ClusterFailover = Command{
		Name: "cluster|failover", Group: GroupCluster, Since: "3.0.0", Arity: -2,
		Summary: "Make this replica its shard's primary.",
		Syntax:  "[FORCE|TAKEOVER]",
		Flags:   clusterEdit,
	}
	ClusterFlushSlots = Command{
		Name: "cluster|flushslots", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "Give up all of this empty node's slots.",
		Flags:   clusterEdit,
	}
	ClusterForget = Command{
		Name: "cluster|forget", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: "Remove a node from the cluster.",
		Syntax:  "node-id",
		Flags:   clusterEdit,
	}
	ClusterGetKeysInSlot = Command{
		Name: "cluster|getkeysinslot", Group: GroupCluster, Since: "3.0.0", Arity: 4,
		Summary: "List some of this node's keys in a slot.",
		Syntax:  "slot:int count:int",
		Flags:   Stale, Tips: NondeterministicOutput,
	}
	ClusterGetSlotMigrations = Command{
		Name: "cluster|getslotmigrations", Group: GroupCluster, Since: "9.0.0", Arity: 2,
		Summary: "List this node's atomic moves of slots.",
		Flags:   clusterEdit, Origin: OfValkey,
	}
	ClusterHelp = Command{
		Name: "cluster|help", Group: GroupCluster, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   clusterView,
	}
	ClusterInfo = Command{
		Name: "cluster|info", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "Report the cluster's state and counts.",
		Flags:   clusterView, Tips: NondeterministicOutput,
	}
	ClusterKeySlot = Command{
		Name: "cluster|keyslot", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: "Return a key's slot.",
		Syntax:  "key:string",
		Flags:   clusterView,
	}
	ClusterLinks = Command{
		Name: "cluster|links", Group: GroupCluster, Since: "7.0.0", Arity: 2,
		Summary: "List the connections to and from other nodes.",
		Flags:   clusterView, Tips: NondeterministicOutput,
	}
	ClusterMeet = Command{
		Name: "cluster|meet", Group: GroupCluster, Since: "3.0.0", Arity: -4,
		Summary: "Join this node's cluster with another's.",
		Syntax:  "ip port:int [cluster-bus-port:int]",
		Flags:   clusterEdit,
	}
	ClusterMigrateSlots = Command{
		Name: "cluster|migrateslots", Group: GroupCluster, Since: "9.0.0", Arity: -4,
		Summary: "Begin to move slots atomically from this node to others.",
		Syntax:  "(SLOTSRANGE " + slotRanges + " NODE node-id)...",
		Flags:   clusterEdit, Origin: OfValkey,
	}
	ClusterMigration = Command{
		Name: "cluster|migration", Group: GroupCluster, Since: "8.4.0", Arity: -4,
		Summary: "Begin, cancel or inspect atomic moves of slots to this node.",
		Syntax:  "(IMPORT " + slotRanges + "|CANCEL (ID task-id|ALL)|STATUS ([ID task-id]|[ALL]))",
		Flags:   clusterEdit,
	}
	ClusterMyID = Command{
		Name: "cluster|myid", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "Return this node's id.",
		Flags:   clusterView,
	}
	ClusterMyShardID = Command{
		Name: "cluster|myshardid", Group: GroupCluster, Since: "7.2.0", Arity: 2,
		Summary: "Return the id of this node's shard.",
		Flags:   clusterView, Tips: NondeterministicOutput,
	}
	ClusterNodes = Command{
		Name: "cluster|nodes", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "Describe each node in a line of text.",
		Flags:   clusterView, Tips: NondeterministicOutput,
	}
	ClusterRecover = Command{
		Name: "cluster|recover", Group: GroupCluster, Since: "8.8.0", Arity: 2,
		Summary: "Start a new vote on this node, after most voters are lost for good.",
		Flags:   clusterEdit | NoScript, Origin: OfQuoit,
	}
	ClusterReplicas = Command{
		Name: "cluster|replicas", Group: GroupCluster, Since: "5.0.0", Arity: 3,
		Summary: "Describe a primary's replicas.",
		Syntax:  "node-id",
		Flags:   Admin | clusterView, Tips: NondeterministicOutput,
	}
	ClusterReplicate = Command{
		Name: "cluster|replicate", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: "Make this node a replica of a primary.",
		Syntax:  "node-id",
		Flags:   clusterEdit,
	}
	ClusterReset = Command{
		Name: "cluster|reset", Group: GroupCluster, Since: "3.0.0", Arity: -2,
		Summary: "Leave the cluster, and with HARD take a new id.",
		Syntax:  "[HARD|SOFT]",
		Flags:   Admin | NoScript | Stale,
	}
	ClusterSaveConfig = Command{
		Name: "cluster|saveconfig", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "Confirm that the cluster's state is on disk, as it is after every change.",
		Flags:   clusterEdit,
	}
	ClusterSetConfigEpoch = Command{
		Name: "cluster|set-config-epoch", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: "Give a new node its first config epoch.",
		Syntax:  "config-epoch:int",
		Flags:   clusterEdit,
	}
	ClusterSetSlot = Command{
		Name: "cluster|setslot", Group: GroupCluster, Since: "3.0.0", Arity: -4,
		Summary: "Begin, end or abandon moving a slot key by key.",
		Syntax:  "slot:int (IMPORTING node-id|MIGRATING node-id|NODE node-id|STABLE)",
		Flags:   clusterEdit,
	}
	ClusterShards = Command{
		Name: "cluster|shards", Group: GroupCluster, Since: "7.0.0", Arity: 2,
		Summary: "List the shards, with their slots and nodes.",
		Flags:   clusterView, Tips: NondeterministicOutput,
	}
	ClusterSlaves = Command{
		Name: "cluster|slaves", Group: GroupCluster, Since: "3.0.0", Arity: 3,
		Summary: ClusterReplicas.Summary, Syntax: ClusterReplicas.Syntax,
		Flags: ClusterReplicas.Flags, Tips: ClusterReplicas.Tips,
		DeprecatedSince: "5.0.0", ReplacedBy: "CLUSTER REPLICAS",
	}
	ClusterSlotStats = Command{
		Name: "cluster|slot-stats", Group: GroupCluster, Since: "8.2.0", Arity: -4,
		Summary: "Report figures for each of this shard's slots.",
		Syntax:  "(SLOTSRANGE (start-slot:int end-slot:int)|ORDERBY (metric [LIMIT limit:int] [ASC|DESC]))",
		Flags:   clusterView, Tips: NondeterministicOutput | RequestAllShards,
	}
	ClusterSlots = Command{
		Name: "cluster|slots", Group: GroupCluster, Since: "3.0.0", Arity: 2,
		Summary: "List the ranges of slots, with the nodes that serve them.",
		Flags:   clusterView, Tips: NondeterministicOutput,
		DeprecatedSince: "7.0.0", ReplacedBy: "CLUSTER SHARDS",
	}
	ClusterSyncSlots = Command{
		Name: "cluster|syncslots", Group: GroupCluster, Since: "8.4.0", Arity: -3,
		Summary: "Carry an atomic move between Redis's nodes. Quoit's use their own port.",
		Syntax: "(SYNC (task-id " + slotRanges + ")|RDBCHANNEL task-id|SNAPSHOT-EOF|STREAM-EOF|" +
			"ACK (state offset:int)|FAIL error|CONF (option... value...))",
		Flags: clusterEdit, Tips: NondeterministicOutput,
	}
	ClusterTopology = Command{
		Name: "cluster|topology", Group: GroupCluster, Since: "8.8.0", Arity: 2,
		Summary: "Return the cluster's whole state as JSON.",
		Flags:   Admin | clusterView, Tips: NondeterministicOutput, Origin: OfQuoit,
	}
)

// The commands by which a client says how it is to be routed.
var (
	AskingCmd = Command{
		Name: "asking", Group: GroupCluster, Since: "3.0.0", Arity: 1,
		Summary: "Let the next command use a slot that this node is importing.",
		Flags:   Fast, ACL: CatConnection,
	}
	ReadOnlyCmd = Command{
		Name: "readonly", Group: GroupCluster, Since: "3.0.0", Arity: 1,
		Summary: "Let this connection read from a cluster's replica.",
		Flags:   Loading | Stale | Fast, ACL: CatConnection,
	}
	ReadWrite = Command{
		Name: "readwrite", Group: GroupCluster, Since: "3.0.0", Arity: 1,
		Summary: "Have a cluster's replica redirect this connection's reads again.",
		Flags:   Loading | Stale | Fast, ACL: CatConnection,
	}
)
