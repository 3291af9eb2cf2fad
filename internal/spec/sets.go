package spec

// The commands on sets.
var (
	SAdd = Command{
		Name: "sadd", Group: GroupSet, Since: "1.0.0", Arity: -3,
		Summary: "Put members in a set.",
		Syntax:  "key member...",
		Flags:   Write | DenyOOM | Fast, ACL: CatSet, Keys: oneKey(RW | Insert),
	}
	SCard = Command{
		Name: "scard", Group: GroupSet, Since: "1.0.0", Arity: 2,
		Summary: "Count the members of a set.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatSet, Keys: oneKey(RO),
	}
	SDiff = Command{
		Name: "sdiff", Group: GroupSet, Since: "1.0.0", Arity: -2,
		Summary: "List the members of the first set that no other has.",
		Syntax:  "key...",
		Flags:   ReadOnly, ACL: CatSet, Keys: []Key{from(1, RO|Access)},
		Tips: NondeterministicOutputOrder,
	}
	SDiffStore = Command{
		Name: "sdiffstore", Group: GroupSet, Since: "1.0.0", Arity: -3,
		Summary: "Store the members of the first set that no other has.",
		Syntax:  "destination:key key...",
		Flags:   Write | DenyOOM, ACL: CatSet, Keys: []Key{at(1, OW|Update), from(2, RO|Access)},
	}
	SInter = Command{
		Name: "sinter", Group: GroupSet, Since: "1.0.0", Arity: -2,
		Summary: "List the members that all the sets share.",
		Syntax:  "key...",
		Flags:   ReadOnly, ACL: CatSet, Keys: []Key{from(1, RO|Access)},
		Tips: NondeterministicOutputOrder,
	}
	SInterCard = Command{
		Name: "sintercard", Group: GroupSet, Since: "7.0.0", Arity: -3,
		Summary: "Count the members that all the sets share.",
		Syntax:  "numkeys:int key... [LIMIT limit:int]",
		Flags:   ReadOnly, ACL: CatSet, Keys: []Key{counted(1, RO|Access)},
	}
	SInterStore = Command{
		Name: "sinterstore", Group: GroupSet, Since: "1.0.0", Arity: -3,
		Summary: "Store the members that all the sets share.",
		Syntax:  "destination:key key...",
		Flags:   Write | DenyOOM, ACL: CatSet, Keys: []Key{at(1, OW|Update), from(2, RO|Access)},
	}
	SIsMember = Command{
		Name: "sismember", Group: GroupSet, Since: "1.0.0", Arity: 3,
		Summary: "Tell whether a set has a member.",
		Syntax:  "key member",
		Flags:   ReadOnly | Fast, ACL: CatSet, Keys: oneKey(RO),
	}
	SMembers = Command{
		Name: "smembers", Group: GroupSet, Since: "1.0.0", Arity: 2,
		Summary: "Read a whole set.",
		Syntax:  "key",
		Flags:   ReadOnly, ACL: CatSet, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutputOrder,
	}
	SMIsMember = Command{
		Name: "smismember", Group: GroupSet, Since: "6.2.0", Arity: -3,
		Summary: "Tell which of several members a set has.",
		Syntax:  "key member...",
		Flags:   ReadOnly | Fast, ACL: CatSet, Keys: oneKey(RO | Access),
	}
	SMove = Command{
		Name: "smove", Group: GroupSet, Since: "1.0.0", Arity: 4,
		Summary: "Hand a member over to another set.",
		Syntax:  "source:key destination:key member",
		Flags:   Write | Fast, ACL: CatSet, Keys: []Key{at(1, RW|Access|Delete), at(2, RW|Insert)},
	}
	SPop = Command{
		Name: "spop", Group: GroupSet, Since: "1.0.0", Arity: -2,
		Summary: "Take members from a set by chance.",
		Syntax:  "key [count:int]",
		Flags:   Write | Fast, ACL: CatSet, Keys: oneKey(RW | Access | Delete),
		Tips: NondeterministicOutput,
	}
	SRandMember = Command{
		Name: "srandmember", Group: GroupSet, Since: "1.0.0", Arity: -2,
		Summary: "Pick members of a set by chance.",
		Syntax:  "key [count:int]",
		Flags:   ReadOnly, ACL: CatSet, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	SRem = Command{
		Name: "srem", Group: GroupSet, Since: "1.0.0", Arity: -3,
		Summary: "Drop members from a set.",
		Syntax:  "key member...",
		Flags:   Write | Fast, ACL: CatSet, Keys: oneKey(RW | Delete),
	}
	SScan = Command{
		Name: "sscan", Group: GroupSet, Since: "2.8.0", Arity: -3,
		Summary: "Walk a set, a few members at a time.",
		Syntax:  "key cursor:int [MATCH pattern] [COUNT count:int]",
		Flags:   ReadOnly, ACL: CatSet, Keys: oneKey(RO | Access),
		Tips: NondeterministicOutput,
	}
	SUnion = Command{
		Name: "sunion", Group: GroupSet, Since: "1.0.0", Arity: -2,
		Summary: "List the members found in any of the sets.",
		Syntax:  "key...",
		Flags:   ReadOnly, ACL: CatSet, Keys: []Key{from(1, RO|Access)},
		Tips: NondeterministicOutputOrder,
	}
	SUnionStore = Command{
		Name: "sunionstore", Group: GroupSet, Since: "1.0.0", Arity: -3,
		Summary: "Store the members found in any of the sets.",
		Syntax:  "destination:key key...",
		Flags:   Write | DenyOOM, ACL: CatSet, Keys: []Key{at(1, OW|Update), from(2, RO|Access)},
	}
)
