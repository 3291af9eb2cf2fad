package spec

// The commands on hashes.
var (
	HDel = Command{
		Name: "hdel", Group: GroupHash, Since: "2.0.0", Arity: -3,
		Summary: "Remove fields from a hash.",
		Syntax:  "key field...",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Delete),
	}
	HExists = Command{
		Name: "hexists", Group: GroupHash, Since: "2.0.0", Arity: 3,
		Summary: "Tell whether a hash has a field.",
		Syntax:  "key field",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO),
	}
	HExpire = Command{
		Name: "hexpire", Group: GroupHash, Since: "7.4.0", Arity: -6,
		Summary: "Let fields live for some seconds.",
		Syntax:  "key seconds:int [NX|XX|GT|LT] (FIELDS numfields:int field...)",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HExpireAt = Command{
		Name: "hexpireat", Group: GroupHash, Since: "7.4.0", Arity: -6,
		Summary: "Give fields a deadline in Unix seconds.",
		Syntax:  "key unix-time-seconds:time [NX|XX|GT|LT] (FIELDS numfields:int field...)",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HExpireTime = Command{
		Name: "hexpiretime", Group: GroupHash, Since: "7.4.0", Arity: -5,
		Summary: "Read fields' deadlines in Unix seconds.",
		Syntax:  "key (FIELDS numfields:int field...)",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO | Access),
	}
	HGet = Command{
		Name: "hget", Group: GroupHash, Since: "2.0.0", Arity: 3,
		Summary: "Read one field of a hash.",
		Syntax:  "key field",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO | Access),
	}
	HGetAll = Command{
		Name: "hgetall", Group: GroupHash, Since: "2.0.0", Arity: 2,
		Summary: "Read a whole hash.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutputOrder,
	}
	HGetDel = Command{
		Name: "hgetdel", Group: GroupHash, Since: "8.0.0", Arity: -5,
		Summary: "Remove fields and return what they held.",
		Syntax:  "key (FIELDS numfields:int field...)",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Access | Delete),
	}
	HGetEx = Command{
		Name: "hgetex", Group: GroupHash, Since: "8.0.0", Arity: -5,
		Summary: "Read fields and change their deadlines.",
		Syntax: "key [EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT unix-time-milliseconds:time|PERSIST] " +
			"(FIELDS numfields:int field...)",
		Flags: Write | Fast, ACL: CatHash, Keys: oneKey(RW | Access | Update),
	}
	HIncrBy = Command{
		Name: "hincrby", Group: GroupHash, Since: "2.0.0", Arity: 4,
		Summary: "Add an integer to a field.",
		Syntax:  "key field increment:int",
		Flags:   Write | DenyOOM | Fast, ACL: CatHash, Keys: oneKey(RW | Access | Update),
	}
	HIncrByFloat = Command{
		Name: "hincrbyfloat", Group: GroupHash, Since: "2.6.0", Arity: 4,
		Summary: "Add a decimal number to a field.",
		Syntax:  "key field increment:double",
		Flags:   Write | DenyOOM | Fast, ACL: CatHash, Keys: oneKey(RW | Access | Update),
	}
	HKeys = Command{
		Name: "hkeys", Group: GroupHash, Since: "2.0.0", Arity: 2,
		Summary: "List the field names of a hash.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutputOrder,
	}
	HLen = Command{
		Name: "hlen", Group: GroupHash, Since: "2.0.0", Arity: 2,
		Summary: "Count the fields of a hash.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO),
	}
	HMGet = Command{
		Name: "hmget", Group: GroupHash, Since: "2.0.0", Arity: -3,
		Summary: "Read several fields of a hash.",
		Syntax:  "key field...",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO | Access),
	}
	HMSet = Command{
		Name: "hmset", Group: GroupHash, Since: "2.0.0", Arity: -4,
		Summary: "Write several fields of a hash.",
		Syntax:  "key (field value)...",
		Flags:   Write | DenyOOM | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
		DeprecatedSince: "4.0.0", ReplacedBy: "HSET",
	}
	HPersist = Command{
		Name: "hpersist", Group: GroupHash, Since: "7.4.0", Arity: -5,
		Summary: "Clear fields' deadlines.",
		Syntax:  "key (FIELDS numfields:int field...)",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HPExpire = Command{
		Name: "hpexpire", Group: GroupHash, Since: "7.4.0", Arity: -6,
		Summary: "Let fields live for some milliseconds.",
		Syntax:  "key milliseconds:int [NX|XX|GT|LT] (FIELDS numfields:int field...)",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HPExpireAt = Command{
		Name: "hpexpireat", Group: GroupHash, Since: "7.4.0", Arity: -6,
		Summary: "Give fields a deadline in Unix milliseconds.",
		Syntax:  "key unix-time-milliseconds:time [NX|XX|GT|LT] (FIELDS numfields:int field...)",
		Flags:   Write | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HPExpireTime = Command{
		Name: "hpexpiretime", Group: GroupHash, Since: "7.4.0", Arity: -5,
		Summary: "Read fields' deadlines in Unix milliseconds.",
		Syntax:  "key (FIELDS numfields:int field...)",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO | Access),
	}
	HPTTL = Command{
		Name: "hpttl", Group: GroupHash, Since: "7.4.0", Arity: -5,
		Summary: "Tell how many milliseconds fields have left.",
		Syntax:  "key (FIELDS numfields:int field...)",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	HRandField = Command{
		Name: "hrandfield", Group: GroupHash, Since: "6.2.0", Arity: -2,
		Summary: "Pick fields of a hash by chance.",
		Syntax:  "key [count:int [WITHVALUES]]",
		Flags:   ReadOnly, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	HScan = Command{
		Name: "hscan", Group: GroupHash, Since: "2.8.0", Arity: -3,
		Summary: "Walk a hash, a few fields at a time.",
		Syntax:  "key cursor:int [MATCH pattern] [COUNT count:int] [NOVALUES]",
		Flags:   ReadOnly, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	HSet = Command{
		Name: "hset", Group: GroupHash, Since: "2.0.0", Arity: -4,
		Summary: "Write fields of a hash and count the new ones.",
		Syntax:  "key (field value)...",
		Flags:   Write | DenyOOM | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HSetEx = Command{
		Name: "hsetex", Group: GroupHash, Since: "8.0.0", Arity: -6,
		Summary: "Write fields of a hash, with one condition and deadline.",
		Syntax: "key [FNX|FXX] " +
			"[EX seconds:int|PX milliseconds:int|EXAT unix-time-seconds:time|PXAT unix-time-milliseconds:time|KEEPTTL] " +
			"(FIELDS numfields:int (field value)...)",
		Flags: Write | DenyOOM | Fast, ACL: CatHash, Keys: oneKey(RW | Update),
	}
	HSetNX = Command{
		Name: "hsetnx", Group: GroupHash, Since: "2.0.0", Arity: 4,
		Summary: "Write a field, provided that the hash lacks it.",
		Syntax:  "key field value",
		Flags:   Write | DenyOOM | Fast, ACL: CatHash, Keys: oneKey(RW | Insert),
	}
	HStrLen = Command{
		Name: "hstrlen", Group: GroupHash, Since: "3.2.0", Arity: 3,
		Summary: "Count the bytes in a field's value.",
		Syntax:  "key field",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO),
	}
	HTTL = Command{
		Name: "httl", Group: GroupHash, Since: "7.4.0", Arity: -5,
		Summary: "Tell how many seconds fields have left.",
		Syntax:  "key (FIELDS numfields:int field...)",
		Flags:   ReadOnly | Fast, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	HVals = Command{
		Name: "hvals", Group: GroupHash, Since: "2.0.0", Arity: 2,
		Summary: "List the values of a hash.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatHash, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutputOrder,
	}
)
