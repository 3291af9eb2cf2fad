package spec

// The commands on strings and counters.
var (
	Append = Command{
		Name: "append", Group: GroupString, Since: "2.0.0", Arity: 3,
		Summary: "Add bytes to the end of a string.",
		Syntax:  "key value",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Insert),
	}
	Decr = Command{
		Name: "decr", Group: GroupString, Since: "1.0.0", Arity: 2,
		Summary: "Subtract one from a counter.",
		Syntax:  "key",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	DecrBy = Command{
		Name: "decrby", Group: GroupString, Since: "1.0.0", Arity: 3,
		Summary: "Subtract an integer from a counter.",
		Syntax:  "key decrement:int",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	DelEx = Command{
		Name: "delex", Group: GroupString, Since: "8.4.0", Arity: -2,
		Summary: "Remove a key, optionally only if its string or digest passes a test.",
		Syntax:  "key [IFEQ ifeq-value|IFNE ifne-value|IFDEQ ifdeq-digest:int|IFDNE ifdne-digest:int]",
		Flags:   Write | Fast, ACL: CatString,
		Keys: []Key{{Index: 1, Step: 1, Mode: RW | Delete | VariableFlags, modeFor: delExMode}},
	}
	DelIfEq = Command{
		Name: "delifeq", Group: GroupString, Since: "9.0.0", Arity: 3,
		Summary: "Remove a string only if it holds the given value.",
		Syntax:  "key value",
		Flags:   Write | Fast, ACL: CatString, Keys: oneKey(RM | Delete), Origin: OfValkey,
	}
	Digest = Command{
		Name: "digest", Group: GroupString, Since: "8.4.0", Arity: 2,
		Summary: "Hash a string with XXH3.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatString, Keys: oneKey(RO | Access),
	}
	Get = Command{
		Name: "get", Group: GroupString, Since: "1.0.0", Arity: 2,
		Summary: "Read a string.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatString, Keys: oneKey(RO | Access),
	}
	GetDel = Command{
		Name: "getdel", Group: GroupString, Since: "6.2.0", Arity: 2,
		Summary: "Remove a string and return what it held.",
		Syntax:  "key",
		Flags:   Write | Fast, ACL: CatString, Keys: oneKey(RW | Access | Delete),
	}
	GetEx = Command{
		Name: "getex", Group: GroupString, Since: "6.2.0", Arity: -2,
		Summary: "Read a string and change its deadline.",
		Syntax:  "key [EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT unix-time-milliseconds:time|PERSIST]",
		Flags:   Write | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	GetRange = Command{
		Name: "getrange", Group: GroupString, Since: "2.4.0", Arity: 4,
		Summary: "Read the bytes between two offsets of a string.",
		Syntax:  "key start:int end:int",
		Flags:   ReadOnly, ACL: CatString, Keys: oneKey(RO | Access),
	}
	GetSet = Command{
		Name: "getset", Group: GroupString, Since: "1.0.0", Arity: 3,
		Summary: "Replace a string and return what it held.",
		Syntax:  "key value",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
		DeprecatedSince: "6.2.0", ReplacedBy: "SET ... GET",
	}
	Incr = Command{
		Name: "incr", Group: GroupString, Since: "1.0.0", Arity: 2,
		Summary: "Add one to a counter.",
		Syntax:  "key",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	IncrBy = Command{
		Name: "incrby", Group: GroupString, Since: "1.0.0", Arity: 3,
		Summary: "Add an integer to a counter.",
		Syntax:  "key increment:int",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	IncrByFloat = Command{
		Name: "incrbyfloat", Group: GroupString, Since: "2.6.0", Arity: 3,
		Summary: "Add a decimal number to a counter.",
		Syntax:  "key increment:double",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	IncrEx = Command{
		Name: "increx", Group: GroupString, Since: "8.8.0", Arity: -2,
		Summary: "Add to a counter within bounds and change its deadline.",
		Syntax: "key [BYFLOAT float:double|BYINT integer:int] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] " +
			"[EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT unix-time-milliseconds:time|PERSIST] " +
			"[ENX]",
		Flags: Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(RW | Access | Update),
	}
	LCS = Command{
		Name: "lcs", Group: GroupString, Since: "7.0.0", Arity: -3,
		Summary: "Compute the longest subsequence that two strings share.",
		Syntax:  "key1:key key2:key [LEN] [IDX] [MINMATCHLEN min-match-len:int] [WITHMATCHLEN]",
		Flags:   ReadOnly, ACL: CatString, Keys: []Key{{Index: 1, Last: 1, Step: 1, Mode: RO | Access}},
	}
	MGet = Command{
		Name: "mget", Group: GroupString, Since: "1.0.0", Arity: -2,
		Summary: "Read several strings.",
		Syntax:  "key...",
		Flags:   ReadOnly | Fast, ACL: CatString, Keys: []Key{from(1, RO|Access)},
		Tips: RequestMultiShard,
	}
	MSet = Command{
		Name: "mset", Group: GroupString, Since: "1.0.1", Arity: -3,
		Summary: "Write several strings at once.",
		Syntax:  "(key value)...",
		Flags:   Write | DenyOOM, ACL: CatString, Keys: []Key{from(1, OW|Update).withValues()},
		Tips: RequestMultiShard | ResponseAllSucceeded,
	}
	MSetEx = Command{
		Name: "msetex", Group: GroupString, Since: "8.4.0", Arity: -4,
		Summary: "Write several strings at once, with one condition and deadline.",
		Syntax: "numkeys:int (key value)... [NX|XX] " +
			"[EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT unix-time-milliseconds:time|KEEPTTL]",
		Flags: Write | DenyOOM, ACL: CatString, Keys: []Key{counted(1, OW|Update).withValues()},
		Tips: RequestMultiShard | ResponseAllSucceeded,
	}
	MSetNX = Command{
		Name: "msetnx", Group: GroupString, Since: "1.0.1", Arity: -3,
		Summary: "Write several strings, provided that none of the keys is taken.",
		Syntax:  "(key value)...",
		Flags:   Write | DenyOOM, ACL: CatString, Keys: []Key{from(1, OW|Insert).withValues()},
	}
	PSetEx = Command{
		Name: "psetex", Group: GroupString, Since: "2.6.0", Arity: 4,
		Summary: "Write a string that lives for some milliseconds.",
		Syntax:  "key milliseconds:int value",
		Flags:   Write | DenyOOM, ACL: CatString, Keys: oneKey(OW | Update),
		DeprecatedSince: "2.6.12", ReplacedBy: "SET ... PX",
	}
	Set = Command{
		Name: "set", Group: GroupString, Since: "1.0.0", Arity: -3,
		Summary: "Write a string, optionally with a condition and a deadline.",
		Syntax: "key value [NX|XX|IFEQ ifeq-value|IFNE ifne-value|IFDEQ ifdeq-digest:int|IFDNE ifdne-digest:int] " +
			"[GET] " +
			"[EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT unix-time-milliseconds:time|KEEPTTL]",
		Flags: Write | DenyOOM, ACL: CatString,
		Keys: []Key{{Index: 1, Step: 1, Mode: RW | Access | Update | VariableFlags, modeFor: setMode}},
	}
	SetEx = Command{
		Name: "setex", Group: GroupString, Since: "2.0.0", Arity: 4,
		Summary: "Write a string that lives for some seconds.",
		Syntax:  "key seconds:int value",
		Flags:   Write | DenyOOM, ACL: CatString, Keys: oneKey(OW | Update),
		DeprecatedSince: "2.6.12", ReplacedBy: "SET ... EX",
	}
	SetNX = Command{
		Name: "setnx", Group: GroupString, Since: "1.0.0", Arity: 3,
		Summary: "Write a string, provided that the key is free.",
		Syntax:  "key value",
		Flags:   Write | DenyOOM | Fast, ACL: CatString, Keys: oneKey(OW | Insert),
		DeprecatedSince: "2.6.12", ReplacedBy: "SET ... NX",
	}
	SetRange = Command{
		Name: "setrange", Group: GroupString, Since: "2.2.0", Arity: 4,
		Summary: "Write bytes into a string at an offset.",
		Syntax:  "key offset:int value",
		Flags:   Write | DenyOOM, ACL: CatString, Keys: oneKey(RW | Update),
	}
	StrLen = Command{
		Name: "strlen", Group: GroupString, Since: "2.2.0", Arity: 2,
		Summary: "Count the bytes in a string.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatString, Keys: oneKey(RO),
	}
	Substr = Command{
		Name: "substr", Group: GroupString, Since: "1.0.0", Arity: 4,
		Summary: "Read the bytes between two offsets of a string.",
		Syntax:  "key start:int end:int",
		Flags:   ReadOnly, ACL: CatString, Keys: oneKey(RO | Access),
		DeprecatedSince: "2.0.0", ReplacedBy: "GETRANGE",
	}
)
