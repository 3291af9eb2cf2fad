package spec

// The commands on streams.
var (
	XAck = Command{
		Name: "xack", Group: GroupStream, Since: "5.0.0", Arity: -4,
		Summary: "Mark entries as handled by a group.",
		Syntax:  "key group id...",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
	}
	XAckDel = Command{
		Name: "xackdel", Group: GroupStream, Since: "8.2.0", Arity: -6,
		Summary: "Mark entries as handled by a group and remove them.",
		Syntax:  "key group [KEEPREF|DELREF|ACKED] (IDS numids:int id...)",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Update | Delete),
	}
	XAdd = Command{
		Name: "xadd", Group: GroupStream, Since: "5.0.0", Arity: -5,
		Summary: "Put an entry at the end of a stream.",
		Syntax: "key [NOMKSTREAM] [KEEPREF|DELREF|ACKED] [IDMPAUTO pid|IDMP pid iid] [(MAXLEN|MINID) " +
			"[=|~] threshold [LIMIT count:int]] (*|id) (field value)...",
		Flags: Write | DenyOOM | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
		Tips: NondeterministicOutput,
	}
	XAutoClaim = Command{
		Name: "xautoclaim", Group: GroupStream, Since: "6.2.0", Arity: -6,
		Summary: "Scan for idle pending entries and hand them to a consumer.",
		Syntax:  "key group consumer min-idle-time start [COUNT count:int] [JUSTID]",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Delete),
		Tips: NondeterministicOutput,
	}
	XCfgSet = Command{
		Name: "xcfgset", Group: GroupStream, Since: "8.6.0", Arity: -2,
		Summary: "Tune how a stream remembers producers' duplicate checks.",
		Syntax:  "key [IDMP-DURATION idmp-duration:int] [IDMP-MAXSIZE idmp-maxsize:int]",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
	}
	XClaim = Command{
		Name: "xclaim", Group: GroupStream, Since: "5.0.0", Arity: -6,
		Summary: "Hand the named pending entries to a consumer.",
		Syntax: "key group consumer min-idle-time id... [IDLE ms:int] [TIME unix-time-milliseconds:time] " +
			"[RETRYCOUNT count:int] [FORCE] [JUSTID] [LASTID lastid]",
		Flags: Write | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
		Tips: NondeterministicOutput,
	}
	XDel = Command{
		Name: "xdel", Group: GroupStream, Since: "5.0.0", Arity: -3,
		Summary: "Drop entries from a stream.",
		Syntax:  "key id...",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Delete),
	}
	XDelEx = Command{
		Name: "xdelex", Group: GroupStream, Since: "8.2.0", Arity: -5,
		Summary: "Drop entries from a stream, choosing what becomes of groups' references.",
		Syntax:  "key [KEEPREF|DELREF|ACKED] (IDS numids:int id...)",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Delete),
	}
	XGroup = Command{
		Name: "xgroup", Group: GroupStream, Since: "5.0.0", Arity: -2,
		Summary: "Manage a stream's groups and their consumers.",
		Subcommands: []*Command{
			&XGroupCreate, &XGroupCreateConsumer, &XGroupDelConsumer, &XGroupDestroy, &XGroupHelp, &XGroupSetID,
		},
	}
	XGroupCreate = Command{
		Name: "xgroup|create", Group: GroupStream, Since: "5.0.0", Arity: -5,
		Summary: "Start a group at a position in a stream.",
		Syntax:  "key group (id|$) [MKSTREAM] [ENTRIESREAD entries-read:int]",
		Flags:   Write | DenyOOM, ACL: CatStream, Keys: []Key{at(2, RW|Insert)},
	}
	XGroupCreateConsumer = Command{
		Name: "xgroup|createconsumer", Group: GroupStream, Since: "6.2.0", Arity: 5,
		Summary: "Enrol a consumer in a group.",
		Syntax:  "key group consumer",
		Flags:   Write | DenyOOM, ACL: CatStream, Keys: []Key{at(2, RW|Insert)},
	}
	XGroupDelConsumer = Command{
		Name: "xgroup|delconsumer", Group: GroupStream, Since: "5.0.0", Arity: 5,
		Summary: "Drop a consumer and its pending entries.",
		Syntax:  "key group consumer",
		Flags:   Write, ACL: CatStream, Keys: []Key{at(2, RW|Delete)},
	}
	XGroupDestroy = Command{
		Name: "xgroup|destroy", Group: GroupStream, Since: "5.0.0", Arity: 4,
		Summary: "Drop a group.",
		Syntax:  "key group",
		Flags:   Write, ACL: CatStream, Keys: []Key{at(2, RW|Delete)},
	}
	XGroupHelp = Command{
		Name: "xgroup|help", Group: GroupStream, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatStream,
	}
	XGroupSetID = Command{
		Name: "xgroup|setid", Group: GroupStream, Since: "5.0.0", Arity: -5,
		Summary: "Move a group to another position in its stream.",
		Syntax:  "key group (id|$) [ENTRIESREAD entries-read:int]",
		Flags:   Write, ACL: CatStream, Keys: []Key{at(2, RW|Update)},
	}
	XIDMPRecord = Command{
		Name: "xidmprecord", Group: GroupStream, Since: "8.6.2", Arity: 5,
		Summary: "Tie a producer's duplicate check to an entry, as replay requires.",
		Syntax:  "key pid iid stream-id",
		Flags:   Write | DenyOOM | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
	}
	XInfo = Command{
		Name: "xinfo", Group: GroupStream, Since: "5.0.0", Arity: -2,
		Summary:     "Inspect a stream.",
		Subcommands: []*Command{&XInfoConsumers, &XInfoGroups, &XInfoHelp, &XInfoStream},
	}
	XInfoConsumers = Command{
		Name: "xinfo|consumers", Group: GroupStream, Since: "5.0.0", Arity: 4,
		Summary: "Describe each consumer of a group.",
		Syntax:  "key group",
		Flags:   ReadOnly, ACL: CatStream, Keys: []Key{at(2, RO|Access)},
		Tips: NondeterministicOutput,
	}
	XInfoGroups = Command{
		Name: "xinfo|groups", Group: GroupStream, Since: "5.0.0", Arity: 3,
		Summary: "Describe each group of a stream.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatStream, Keys: []Key{at(2, RO|Access)},
	}
	XInfoHelp = Command{
		Name: "xinfo|help", Group: GroupStream, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatStream,
	}
	XInfoStream = Command{
		Name: "xinfo|stream", Group: GroupStream, Since: "5.0.0", Arity: -3,
		Summary: "Describe a stream.",
		Syntax:  "key [FULL [COUNT count:int]]",
		Flags:   ReadOnly, ACL: CatStream, Keys: []Key{at(2, RO|Access)},
	}
	XLen = Command{
		Name: "xlen", Group: GroupStream, Since: "5.0.0", Arity: 2,
		Summary: "Count the entries of a stream.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatStream, Keys: oneKey(RO),
	}
	XNack = Command{
		Name: "xnack", Group: GroupStream, Since: "8.8.0", Arity: -7,
		Summary: "Give pending entries back to their group, unhandled.",
		Syntax:  "key group (SILENT|FAIL|FATAL) (IDS numids:int id...) [RETRYCOUNT count:int] [FORCE]",
		Flags:   Write | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
	}
	XPending = Command{
		Name: "xpending", Group: GroupStream, Since: "5.0.0", Arity: -3,
		Summary: "Show the entries that a group has delivered but not seen handled.",
		Syntax:  "key group [[IDLE min-idle-time:int] start end count:int [consumer]]",
		Flags:   ReadOnly, ACL: CatStream, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	XRange = Command{
		Name: "xrange", Group: GroupStream, Since: "5.0.0", Arity: -4,
		Summary: "Read the entries between two IDs.",
		Syntax:  "key start end [COUNT count:int]",
		Flags:   ReadOnly, ACL: CatStream, Keys: oneKey(RO | Access),
	}
	XRead = Command{
		Name: "xread", Group: GroupStream, Since: "5.0.0", Arity: -4,
		Summary: "Read the entries after given IDs, optionally waiting for some.",
		Syntax:  "[COUNT count:int] [BLOCK milliseconds:int] (STREAMS key... id...)",
		Flags:   ReadOnly | Blocking, ACL: CatStream, Keys: streamKeys(1),
	}
	XReadGroup = Command{
		Name: "xreadgroup", Group: GroupStream, Since: "5.0.0", Arity: -7,
		Summary: "Read entries as a consumer in a group, optionally waiting for some.",
		Syntax: "(GROUP group consumer) [COUNT count:int] [BLOCK milliseconds:int] [CLAIM min-idle-time:int] [NOACK] " +
			"(STREAMS key... id...)",
		Flags: Write | Blocking, ACL: CatStream, Keys: streamKeys(4),
	}
	XRevRange = Command{
		Name: "xrevrange", Group: GroupStream, Since: "5.0.0", Arity: -4,
		Summary: "Read the entries between two IDs, newest first.",
		Syntax:  "key end start [COUNT count:int]",
		Flags:   ReadOnly, ACL: CatStream, Keys: oneKey(RO | Access),
	}
	XSetID = Command{
		Name: "xsetid", Group: GroupStream, Since: "5.0.0", Arity: -3,
		Summary: "Overwrite a stream's last ID and counters.",
		Syntax:  "key last-id [ENTRIESADDED entries-added:int] [MAXDELETEDID max-deleted-id]",
		Flags:   Write | DenyOOM | Fast, ACL: CatStream, Keys: oneKey(RW | Update),
	}
	XTrim = Command{
		Name: "xtrim", Group: GroupStream, Since: "5.0.0", Arity: -4,
		Summary: "Drop a stream's oldest entries.",
		Syntax:  "key ((MAXLEN|MINID) [=|~] threshold [LIMIT count:int] [KEEPREF|DELREF|ACKED])",
		Flags:   Write, ACL: CatStream, Keys: oneKey(RW | Delete),
		Tips: NondeterministicOutput,
	}
)
