package spec

// The commands of replication.
var (
	Failover = Command{
		Name: "failover", Group: GroupServer, Since: "6.2.0", Arity: -1,
		Summary: "Swap roles with a replica, losing no write.",
		Syntax:  "[TO host port:int [FORCE]] [ABORT] [TIMEOUT milliseconds:int]",
		Flags:   Admin | NoScript | Stale,
	}
	PSync = Command{
		Name: "psync", Group: GroupServer, Since: "2.8.0", Arity: -3,
		Summary: "Become a replica, continuing from an offset if that is possible.",
		Syntax:  "replicationid offset:int",
		Flags:   Admin | NoScript | NoAsyncLoading | NoMulti,
	}
	ReplConf = Command{
		Name: "replconf", Group: GroupServer, Since: "3.0.0", Arity: -1,
		Summary: "Tell a primary about its replica.",
		Flags:   Admin | NoScript | Loading | Stale | AllowBusy,
	}
	ReplicaOf = Command{
		Name: "replicaof", Group: GroupServer, Since: "5.0.0", Arity: 3,
		Summary: "Follow another server, or stop following and become a primary.",
		Syntax:  "(host port:int|NO ONE)",
		Flags:   Admin | NoScript | Stale | NoAsyncLoading,
	}
	Role = Command{
		Name: "role", Group: GroupServer, Since: "2.8.12", Arity: 1,
		Summary: "Say whether the server is a primary or a replica, and of whom.",
		Flags:   NoScript | Loading | Stale | Fast, ACL: CatAdmin | CatDangerous,
	}
	SlaveOf = Command{
		Name: "slaveof", Group: GroupServer, Since: "1.0.0", Arity: 3,
		Summary: ReplicaOf.Summary, Syntax: ReplicaOf.Syntax, Flags: ReplicaOf.Flags,
		DeprecatedSince: "5.0.0", ReplacedBy: "REPLICAOF",
	}
	Sync = Command{
		Name: "sync", Group: GroupServer, Since: "1.0.0", Arity: 1,
		Summary: "Become a replica, starting with a copy of all the data.",
		Flags:   Admin | NoScript | NoAsyncLoading | NoMulti,
	}
)
