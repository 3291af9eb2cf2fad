package spec

// The commands on keys of any type.
var (
	Copy = Command{
		Name: "copy", Group: GroupGeneric, Since: "6.2.0", Arity: -3,
		Summary: "Duplicate a value under another key.",
		Syntax:  "source:key destination:key [DB destination-db:int] [REPLACE]",
		Flags:   Write | DenyOOM, ACL: CatKeyspace, Keys: []Key{at(1, RO|Access), at(2, OW|Update)},
	}
	Del = Command{
		Name: "del", Group: GroupGeneric, Since: "1.0.0", Arity: -2,
		Summary: "Remove keys.",
		Syntax:  "key...",
		Flags:   Write, ACL: CatKeyspace, Keys: []Key{from(1, RM|Delete)},
		Tips: RequestMultiShard | ResponseAggSum,
	}
	Dump = Command{
		Name: "dump", Group: GroupGeneric, Since: "2.6.0", Arity: 2,
		Summary: "Encode a value in the form that RESTORE takes.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatKeyspace, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	Exists = Command{
		Name: "exists", Group: GroupGeneric, Since: "1.0.0", Arity: -2,
		Summary: "Count how many of the keys are present.",
		Syntax:  "key...",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: []Key{from(1, RO)},
		Tips: RequestMultiShard | ResponseAggSum,
	}
	Expire = Command{
		Name: "expire", Group: GroupGeneric, Since: "1.0.0", Arity: -3,
		Summary: "Let a key live for some seconds.",
		Syntax:  "key seconds:int [NX|XX|GT|LT]",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: oneKey(RW | Update),
	}
	ExpireAt = Command{
		Name: "expireat", Group: GroupGeneric, Since: "1.2.0", Arity: -3,
		Summary: "Give a key a deadline in Unix seconds.",
		Syntax:  "key unix-time-seconds:time [NX|XX|GT|LT]",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: oneKey(RW | Update),
	}
	ExpireTime = Command{
		Name: "expiretime", Group: GroupGeneric, Since: "7.0.0", Arity: 2,
		Summary: "Read a key's deadline in Unix seconds.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: oneKey(RO | Access),
	}
	Keys = Command{
		Name: "keys", Group: GroupGeneric, Since: "1.0.0", Arity: 2,
		Summary: "List every key that fits a glob.",
		Syntax:  "pattern",
		Flags:   ReadOnly, ACL: CatKeyspace | CatDangerous,
		Tips: RequestAllShards | NondeterministicOutputOrder,
	}
	Migrate = Command{
		Name: "migrate", Group: GroupGeneric, Since: "2.6.0", Arity: -6,
		Summary: "Send keys to another server.",
		Syntax: "host port:int (key|\"\") destination-db:int timeout:int [COPY] [REPLACE] " +
			"[AUTH password|AUTH2 username password] [KEYS key...]",
		Flags: Write, ACL: CatKeyspace | CatDangerous, Keys: migrateKeys,
		Tips: NondeterministicOutput,
	}
	Move = Command{
		Name: "move", Group: GroupGeneric, Since: "1.0.0", Arity: 3,
		Summary: "Hand a key over to another database.",
		Syntax:  "key db:int",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: oneKey(RW | Access | Update),
	}
	Object = Command{
		Name: "object", Group: GroupGeneric, Since: "2.2.3", Arity: -2,
		Summary:     "Inspect how a value is kept.",
		Subcommands: []*Command{&ObjectEncoding, &ObjectFreq, &ObjectHelp, &ObjectIdleTime, &ObjectRefCount},
	}
	ObjectEncoding = Command{
		Name: "object|encoding", Group: GroupGeneric, Since: "2.2.3", Arity: 3,
		Summary: "Name the encoding of a value.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatKeyspace, Keys: []Key{at(2, RO)},
		Tips: NondeterministicOutput,
	}
	ObjectFreq = Command{
		Name: "object|freq", Group: GroupGeneric, Since: "4.0.0", Arity: 3,
		Summary: "Read the counter that tracks how often a key is used.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatKeyspace, Keys: []Key{at(2, RO)},
		Tips: NondeterministicOutput,
	}
	ObjectHelp = Command{
		Name: "object|help", Group: GroupGeneric, Since: "6.2.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatKeyspace,
	}
	ObjectIdleTime = Command{
		Name: "object|idletime", Group: GroupGeneric, Since: "2.2.3", Arity: 3,
		Summary: "Tell how many seconds ago a key was last used.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatKeyspace, Keys: []Key{at(2, RO)},
		Tips: NondeterministicOutput,
	}
	ObjectRefCount = Command{
		Name: "object|refcount", Group: GroupGeneric, Since: "2.2.3", Arity: 3,
		Summary: "Count the references to a value.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatKeyspace, Keys: []Key{at(2, RO)},
		Tips: NondeterministicOutput,
	}
	Persist = Command{
		Name: "persist", Group: GroupGeneric, Since: "2.2.0", Arity: 2,
		Summary: "Clear a key's deadline.",
		Syntax:  "key",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: oneKey(RW | Update),
	}
	PExpire = Command{
		Name: "pexpire", Group: GroupGeneric, Since: "2.6.0", Arity: -3,
		Summary: "Let a key live for some milliseconds.",
		Syntax:  "key milliseconds:int [NX|XX|GT|LT]",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: oneKey(RW | Update),
	}
	PExpireAt = Command{
		Name: "pexpireat", Group: GroupGeneric, Since: "2.6.0", Arity: -3,
		Summary: "Give a key a deadline in Unix milliseconds.",
		Syntax:  "key unix-time-milliseconds:time [NX|XX|GT|LT]",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: oneKey(RW | Update),
	}
	PExpireTime = Command{
		Name: "pexpiretime", Group: GroupGeneric, Since: "7.0.0", Arity: 2,
		Summary: "Read a key's deadline in Unix milliseconds.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: oneKey(RO | Access),
	}
	PTTL = Command{
		Name: "pttl", Group: GroupGeneric, Since: "2.6.0", Arity: 2,
		Summary: "Tell how many milliseconds a key has left.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	RandomKey = Command{
		Name: "randomkey", Group: GroupGeneric, Since: "1.0.0", Arity: 1,
		Summary: "Pick a key by chance.",
		Flags:   ReadOnly, ACL: CatKeyspace,
		Tips: RequestAllShards | ResponseSpecial | NondeterministicOutput,
	}
	Rename = Command{
		Name: "rename", Group: GroupGeneric, Since: "1.0.0", Arity: 3,
		Summary: "Give a key another name, replacing whatever had it.",
		Syntax:  "key newkey:key",
		Flags:   Write, ACL: CatKeyspace, Keys: []Key{at(1, RW|Access|Delete), at(2, OW|Update)},
	}
	RenameNX = Command{
		Name: "renamenx", Group: GroupGeneric, Since: "1.0.0", Arity: 3,
		Summary: "Give a key another name, provided that the name is free.",
		Syntax:  "key newkey:key",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: []Key{at(1, RW|Access|Delete), at(2, OW|Insert)},
	}
	Restore = Command{
		Name: "restore", Group: GroupGeneric, Since: "2.6.0", Arity: -4,
		Summary: "Write a value that DUMP encoded.",
		Syntax:  "key ttl:int serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds:int] [FREQ frequency:int]",
		Flags:   Write | DenyOOM, ACL: CatKeyspace | CatDangerous, Keys: oneKey(OW | Update),
	}
	RestoreAsking = Command{
		Name: "restore-asking", Group: GroupServer, Since: "3.0.0", Arity: -4,
		Summary: "Write a value that a cluster's node is moving here.",
		Syntax:  Restore.Syntax,
		Flags:   Write | DenyOOM | Asking, ACL: CatKeyspace | CatDangerous, Keys: oneKey(OW | Update),
	}
	Scan = Command{
		Name: "scan", Group: GroupGeneric, Since: "2.8.0", Arity: -2,
		Summary: "Walk the database, a few keys at a time.",
		Syntax:  "cursor:int [MATCH pattern] [COUNT count:int] [TYPE type]",
		Flags:   ReadOnly, ACL: CatKeyspace,
		Tips: NondeterministicOutput | RequestSpecial | ResponseSpecial,
	}
	Sort = Command{
		Name: "sort", Group: GroupGeneric, Since: "1.0.0", Arity: -2,
		Summary: "Order a collection's elements, and return or store them.",
		Syntax: "key [BY pattern] [LIMIT offset:int count:int] [(GET pattern)...] [ASC|DESC] [ALPHA] " +
			"[STORE destination:key]",
		Flags: Write | DenyOOM, ACL: CatSet | CatSortedSet | CatList | CatDangerous,
		Keys: []Key{at(1, RO|Access), sortPatterns, sortDestination},
	}
	SortRO = Command{
		Name: "sort_ro", Group: GroupGeneric, Since: "7.0.0", Arity: -2,
		Summary: "Order a collection's elements and return them.",
		Syntax:  "key [BY pattern] [LIMIT offset:int count:int] [(GET pattern)...] [ASC|DESC] [ALPHA]",
		Flags:   ReadOnly, ACL: CatSet | CatSortedSet | CatList | CatDangerous,
		Keys: []Key{at(1, RO|Access), sortPatterns},
	}
	Touch = Command{
		Name: "touch", Group: GroupGeneric, Since: "3.2.1", Arity: -2,
		Summary: "Mark keys as just used, and count those present.",
		Syntax:  "key...",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: []Key{from(1, RO)},
		Tips: RequestMultiShard | ResponseAggSum,
	}
	TTL = Command{
		Name: "ttl", Group: GroupGeneric, Since: "1.0.0", Arity: 2,
		Summary: "Tell how many seconds a key has left.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	Type = Command{
		Name: "type", Group: GroupGeneric, Since: "1.0.0", Arity: 2,
		Summary: "Name the kind of value that a key holds.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace, Keys: oneKey(RO),
	}
	Unlink = Command{
		Name: "unlink", Group: GroupGeneric, Since: "4.0.0", Arity: -2,
		Summary: "Remove keys, freeing their memory later.",
		Syntax:  "key...",
		Flags:   Write | Fast, ACL: CatKeyspace, Keys: []Key{from(1, RM|Delete)},
		Tips: RequestMultiShard | ResponseAggSum,
	}
	Wait = Command{
		Name: "wait", Group: GroupGeneric, Since: "3.0.0", Arity: 3,
		Summary: "Wait until enough replicas have this connection's writes.",
		Syntax:  "numreplicas:int timeout:int",
		Flags:   Blocking, ACL: CatConnection,
		Tips: RequestAllShards | ResponseAggMin,
	}
	WaitAOF = Command{
		Name: "waitaof", Group: GroupGeneric, Since: "7.2.0", Arity: 4,
		Summary: "Wait until enough logs have this connection's writes on disk.",
		Syntax:  "numlocal:int numreplicas:int timeout:int",
		Flags:   Blocking, ACL: CatConnection,
		Tips: RequestAllShards | ResponseAggMin,
	}
)
