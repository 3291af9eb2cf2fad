package spec

// The commands on sorted sets.
var (
	BZMPop = Command{
		Name: "bzmpop", Group: GroupSortedSet, Since: "7.0.0", Arity: -5,
		Summary: "Take members from the first sorted set that has any, waiting if need be.",
		Syntax:  "timeout:double numkeys:int key... (MIN|MAX) [COUNT count:int]",
		Flags:   Write | Blocking, ACL: CatSortedSet, Keys: []Key{counted(2, RW|Access|Delete)},
	}
	BZPopMax = Command{
		Name: "bzpopmax", Group: GroupSortedSet, Since: "5.0.0", Arity: -3,
		Summary: "Take the top member of the first sorted set that has one, waiting if need be.",
		Syntax:  "key... timeout:double",
		Flags:   Write | Blocking | Fast, ACL: CatSortedSet, Keys: []Key{allButLast(1, RW|Access|Delete)},
	}
	BZPopMin = Command{
		Name: "bzpopmin", Group: GroupSortedSet, Since: "5.0.0", Arity: -3,
		Summary: "Take the bottom member of the first sorted set that has one, waiting if need be.",
		Syntax:  "key... timeout:double",
		Flags:   Write | Blocking | Fast, ACL: CatSortedSet, Keys: []Key{allButLast(1, RW|Access|Delete)},
	}
	ZAdd = Command{
		Name: "zadd", Group: GroupSortedSet, Since: "1.2.0", Arity: -4,
		Summary: "Give members scores in a sorted set.",
		Syntax:  "key [NX|XX] [GT|LT] [CH] [INCR] (score:double member)...",
		Flags:   Write | DenyOOM | Fast, ACL: CatSortedSet, Keys: oneKey(RW | Update),
	}
	ZCard = Command{
		Name: "zcard", Group: GroupSortedSet, Since: "1.2.0", Arity: 2,
		Summary: "Count the members of a sorted set.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO),
	}
	ZCount = Command{
		Name: "zcount", Group: GroupSortedSet, Since: "2.0.0", Arity: 4,
		Summary: "Count the members between two scores.",
		Syntax:  "key min:double max:double",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZDiff = Command{
		Name: "zdiff", Group: GroupSortedSet, Since: "6.2.0", Arity: -3,
		Summary: "List the members of the first sorted set that no other has.",
		Syntax:  "numkeys:int key... [WITHSCORES]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: []Key{counted(1, RO|Access)},
	}
	ZDiffStore = Command{
		Name: "zdiffstore", Group: GroupSortedSet, Since: "6.2.0", Arity: -4,
		Summary: "Store the members of the first sorted set that no other has.",
		Syntax:  "destination:key numkeys:int key...",
		Flags:   Write | DenyOOM, ACL: CatSortedSet, Keys: []Key{at(1, OW|Update), counted(2, RO|Access)},
	}
	ZIncrBy = Command{
		Name: "zincrby", Group: GroupSortedSet, Since: "1.2.0", Arity: 4,
		Summary: "Add to a member's score.",
		Syntax:  "key increment:int member",
		Flags:   Write | DenyOOM | Fast, ACL: CatSortedSet, Keys: oneKey(RW | Access | Update),
	}
	ZInter = Command{
		Name: "zinter", Group: GroupSortedSet, Since: "6.2.0", Arity: -3,
		Summary: "List the members that all the sorted sets share.",
		Syntax:  "numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM|MIN|MAX|COUNT)] [WITHSCORES]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: []Key{counted(1, RO|Access)},
	}
	ZInterCard = Command{
		Name: "zintercard", Group: GroupSortedSet, Since: "7.0.0", Arity: -3,
		Summary: "Count the members that all the sorted sets share.",
		Syntax:  "numkeys:int key... [LIMIT limit:int]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: []Key{counted(1, RO|Access)},
	}
	ZInterStore = Command{
		Name: "zinterstore", Group: GroupSortedSet, Since: "2.0.0", Arity: -4,
		Summary: "Store the members that all the sorted sets share.",
		Syntax:  "destination:key numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM|MIN|MAX|COUNT)]",
		Flags:   Write | DenyOOM, ACL: CatSortedSet, Keys: []Key{at(1, OW|Update), counted(2, RO|Access)},
	}
	ZLexCount = Command{
		Name: "zlexcount", Group: GroupSortedSet, Since: "2.8.9", Arity: 4,
		Summary: "Count the members between two names.",
		Syntax:  "key min max",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZMPop = Command{
		Name: "zmpop", Group: GroupSortedSet, Since: "7.0.0", Arity: -4,
		Summary: "Take members from the first sorted set that has any.",
		Syntax:  "numkeys:int key... (MIN|MAX) [COUNT count:int]",
		Flags:   Write, ACL: CatSortedSet, Keys: []Key{counted(1, RW|Access|Delete)},
	}
	ZMScore = Command{
		Name: "zmscore", Group: GroupSortedSet, Since: "6.2.0", Arity: -3,
		Summary: "Read several members' scores.",
		Syntax:  "key member...",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZPopMax = Command{
		Name: "zpopmax", Group: GroupSortedSet, Since: "5.0.0", Arity: -2,
		Summary: "Take members from the top of a sorted set.",
		Syntax:  "key [count:int]",
		Flags:   Write | Fast, ACL: CatSortedSet, Keys: oneKey(RW | Access | Delete),
	}
	ZPopMin = Command{
		Name: "zpopmin", Group: GroupSortedSet, Since: "5.0.0", Arity: -2,
		Summary: "Take members from the bottom of a sorted set.",
		Syntax:  "key [count:int]",
		Flags:   Write | Fast, ACL: CatSortedSet, Keys: oneKey(RW | Access | Delete),
	}
	ZRandMember = Command{
		Name: "zrandmember", Group: GroupSortedSet, Since: "6.2.0", Arity: -2,
		Summary: "Pick members of a sorted set by chance.",
		Syntax:  "key [count:int [WITHSCORES]]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	ZRange = Command{
		Name: "zrange", Group: GroupSortedSet, Since: "1.2.0", Arity: -4,
		Summary: "List the members between two ranks, scores or names.",
		Syntax:  "key start stop [BYSCORE|BYLEX] [REV] [LIMIT offset:int count:int] [WITHSCORES]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZRangeByLex = Command{
		Name: "zrangebylex", Group: GroupSortedSet, Since: "2.8.9", Arity: -4,
		Summary: "List the members between two names.",
		Syntax:  "key min max [LIMIT offset:int count:int]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "ZRANGE ... BYLEX",
	}
	ZRangeByScore = Command{
		Name: "zrangebyscore", Group: GroupSortedSet, Since: "1.0.5", Arity: -4,
		Summary: "List the members between two scores.",
		Syntax:  "key min:double max:double [WITHSCORES] [LIMIT offset:int count:int]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "ZRANGE ... BYSCORE",
	}
	ZRangeStore = Command{
		Name: "zrangestore", Group: GroupSortedSet, Since: "6.2.0", Arity: -5,
		Summary: "Store the members between two ranks, scores or names.",
		Syntax:  "dst:key src:key min max [BYSCORE|BYLEX] [REV] [LIMIT offset:int count:int]",
		Flags:   Write | DenyOOM, ACL: CatSortedSet, Keys: []Key{at(1, OW|Update), at(2, RO|Access)},
	}
	ZRank = Command{
		Name: "zrank", Group: GroupSortedSet, Since: "2.0.0", Arity: -3,
		Summary: "Tell a member's place, counting from the bottom.",
		Syntax:  "key member [WITHSCORE]",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZRem = Command{
		Name: "zrem", Group: GroupSortedSet, Since: "1.2.0", Arity: -3,
		Summary: "Drop members from a sorted set.",
		Syntax:  "key member...",
		Flags:   Write | Fast, ACL: CatSortedSet, Keys: oneKey(RW | Delete),
	}
	ZRemRangeByLex = Command{
		Name: "zremrangebylex", Group: GroupSortedSet, Since: "2.8.9", Arity: 4,
		Summary: "Drop the members between two names.",
		Syntax:  "key min max",
		Flags:   Write, ACL: CatSortedSet, Keys: oneKey(RW | Delete),
	}
	ZRemRangeByRank = Command{
		Name: "zremrangebyrank", Group: GroupSortedSet, Since: "2.0.0", Arity: 4,
		Summary: "Drop the members between two ranks.",
		Syntax:  "key start:int stop:int",
		Flags:   Write, ACL: CatSortedSet, Keys: oneKey(RW | Delete),
	}
	ZRemRangeByScore = Command{
		Name: "zremrangebyscore", Group: GroupSortedSet, Since: "1.2.0", Arity: 4,
		Summary: "Drop the members between two scores.",
		Syntax:  "key min:double max:double",
		Flags:   Write, ACL: CatSortedSet, Keys: oneKey(RW | Delete),
	}
	ZRevRange = Command{
		Name: "zrevrange", Group: GroupSortedSet, Since: "1.2.0", Arity: -4,
		Summary: "List the members between two ranks, from the top down.",
		Syntax:  "key start:int stop:int [WITHSCORES]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "ZRANGE ... REV",
	}
	ZRevRangeByLex = Command{
		Name: "zrevrangebylex", Group: GroupSortedSet, Since: "2.8.9", Arity: -4,
		Summary: "List the members between two names, from the top down.",
		Syntax:  "key max min [LIMIT offset:int count:int]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "ZRANGE ... REV BYLEX",
	}
	ZRevRangeByScore = Command{
		Name: "zrevrangebyscore", Group: GroupSortedSet, Since: "2.2.0", Arity: -4,
		Summary: "List the members between two scores, from the top down.",
		Syntax:  "key max:double min:double [WITHSCORES] [LIMIT offset:int count:int]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		DeprecatedSince: "6.2.0", ReplacedBy: "ZRANGE ... REV BYSCORE",
	}
	ZRevRank = Command{
		Name: "zrevrank", Group: GroupSortedSet, Since: "2.0.0", Arity: -3,
		Summary: "Tell a member's place, counting from the top.",
		Syntax:  "key member [WITHSCORE]",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZScan = Command{
		Name: "zscan", Group: GroupSortedSet, Since: "2.8.0", Arity: -3,
		Summary: "Walk a sorted set, a few members at a time.",
		Syntax:  "key cursor:int [MATCH pattern] [COUNT count:int]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	ZScore = Command{
		Name: "zscore", Group: GroupSortedSet, Since: "1.2.0", Arity: 3,
		Summary: "Read a member's score.",
		Syntax:  "key member",
		Flags:   ReadOnly | Fast, ACL: CatSortedSet, Keys: oneKey(RO | Access),
	}
	ZUnion = Command{
		Name: "zunion", Group: GroupSortedSet, Since: "6.2.0", Arity: -3,
		Summary: "List the members found in any of the sorted sets.",
		Syntax:  "numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM|MIN|MAX|COUNT)] [WITHSCORES]",
		Flags:   ReadOnly, ACL: CatSortedSet, Keys: []Key{counted(1, RO|Access)},
	}
	ZUnionStore = Command{
		Name: "zunionstore", Group: GroupSortedSet, Since: "2.0.0", Arity: -4,
		Summary: "Store the members found in any of the sorted sets.",
		Syntax:  "destination:key numkeys:int key... [WEIGHTS weight:int...] [AGGREGATE (SUM|MIN|MAX|COUNT)]",
		Flags:   Write | DenyOOM, ACL: CatSortedSet, Keys: []Key{at(1, OW|Update), counted(2, RO|Access)},
	}
)
