package spec

// The commands on lists.
var (
	BLMove = Command{
		Name: "blmove", Group: GroupList, Since: "6.2.0", Arity: 6,
		Summary: "Move an element between lists, waiting for one if need be.",
		Syntax:  "source:key destination:key (LEFT|RIGHT) (LEFT|RIGHT) timeout:double",
		Flags:   Write | DenyOOM | Blocking, ACL: CatList,
		Keys: []Key{at(1, RW|Access|Delete), at(2, RW|Insert)},
	}
	BLMPop = Command{
		Name: "blmpop", Group: GroupList, Since: "7.0.0", Arity: -5,
		Summary: "Take elements from the first list that has any, waiting if need be.",
		Syntax:  "timeout:double numkeys:int key... (LEFT|RIGHT) [COUNT count:int]",
		Flags:   Write | Blocking, ACL: CatList, Keys: []Key{counted(2, RW|Access|Delete)},
	}
	BLPop = Command{
		Name: "blpop", Group: GroupList, Since: "2.0.0", Arity: -3,
		Summary: "Take the head of the first list that has one, waiting if need be.",
		Syntax:  "key... timeout:double",
		Flags:   Write | Blocking, ACL: CatList, Keys: []Key{allButLast(1, RW|Access|Delete)},
	}
	BRPop = Command{
		Name: "brpop", Group: GroupList, Since: "2.0.0", Arity: -3,
		Summary: "Take the tail of the first list that has one, waiting if need be.",
		Syntax:  "key... timeout:double",
		Flags:   Write | Blocking, ACL: CatList, Keys: []Key{allButLast(1, RW|Access|Delete)},
	}
	BRPopLPush = Command{
		Name: "brpoplpush", Group: GroupList, Since: "2.2.0", Arity: 4,
		Summary: "Make one list's tail another's head, waiting if need be.",
		Syntax:  "source:key destination:key timeout:double",
		Flags:   Write | DenyOOM | Blocking, ACL: CatList,
		Keys:            []Key{at(1, RW|Access|Delete), at(2, RW|Insert)},
		DeprecatedSince: "6.2.0", ReplacedBy: "BLMOVE ... RIGHT LEFT",
	}
	LIndex = Command{
		Name: "lindex", Group: GroupList, Since: "1.0.0", Arity: 3,
		Summary: "Read the element at a position in a list.",
		Syntax:  "key index:int",
		Flags:   ReadOnly, ACL: CatList, Keys: oneKey(RO | Access),
	}
	LInsert = Command{
		Name: "linsert", Group: GroupList, Since: "2.2.0", Arity: 5,
		Summary: "Put an element next to another in a list.",
		Syntax:  "key (BEFORE|AFTER) pivot element",
		Flags:   Write | DenyOOM, ACL: CatList, Keys: oneKey(RW | Insert),
	}
	LLen = Command{
		Name: "llen", Group: GroupList, Since: "1.0.0", Arity: 2,
		Summary: "Count the elements of a list.",
		Syntax:  "key",
		Flags:   ReadOnly | Fast, ACL: CatList, Keys: oneKey(RO),
	}
	LMove = Command{
		Name: "lmove", Group: GroupList, Since: "6.2.0", Arity: 5,
		Summary: "Move an element from an end of one list to an end of another.",
		Syntax:  "source:key destination:key (LEFT|RIGHT) (LEFT|RIGHT)",
		Flags:   Write | DenyOOM, ACL: CatList, Keys: []Key{at(1, RW|Access|Delete), at(2, RW|Insert)},
	}
	LMPop = Command{
		Name: "lmpop", Group: GroupList, Since: "7.0.0", Arity: -4,
		Summary: "Take elements from the first list that has any.",
		Syntax:  "numkeys:int key... (LEFT|RIGHT) [COUNT count:int]",
		Flags:   Write, ACL: CatList, Keys: []Key{counted(1, RW|Access|Delete)},
	}
	LPop = Command{
		Name: "lpop", Group: GroupList, Since: "1.0.0", Arity: -2,
		Summary: "Take elements from the head of a list.",
		Syntax:  "key [count:int]",
		Flags:   Write | Fast, ACL: CatList, Keys: oneKey(RW | Access | Delete),
	}
	LPos = Command{
		Name: "lpos", Group: GroupList, Since: "6.0.6", Arity: -3,
		Summary: "Find where an element stands in a list.",
		Syntax:  "key element [RANK rank:int] [COUNT num-matches:int] [MAXLEN len:int]",
		Flags:   ReadOnly, ACL: CatList, Keys: oneKey(RO | Access),
	}
	LPush = Command{
		Name: "lpush", Group: GroupList, Since: "1.0.0", Arity: -3,
		Summary: "Put elements at the head of a list.",
		Syntax:  "key element...",
		Flags:   Write | DenyOOM | Fast, ACL: CatList, Keys: oneKey(RW | Insert),
	}
	LPushX = Command{
		Name: "lpushx", Group: GroupList, Since: "2.2.0", Arity: -3,
		Summary: "Put elements at the head of a list that already exists.",
		Syntax:  "key element...",
		Flags:   Write | DenyOOM | Fast, ACL: CatList, Keys: oneKey(RW | Insert),
	}
	LRange = Command{
		Name: "lrange", Group: GroupList, Since: "1.0.0", Arity: 4,
		Summary: "Read the elements between two positions in a list.",
		Syntax:  "key start:int stop:int",
		Flags:   ReadOnly, ACL: CatList, Keys: oneKey(RO | Access),
	}
	LRem = Command{
		Name: "lrem", Group: GroupList, Since: "1.0.0", Arity: 4,
		Summary: "Drop occurrences of an element from a list.",
		Syntax:  "key count:int element",
		Flags:   Write, ACL: CatList, Keys: oneKey(RW | Delete),
	}
	LSet = Command{
		Name: "lset", Group: GroupList, Since: "1.0.0", Arity: 4,
		Summary: "Replace the element at a position in a list.",
		Syntax:  "key index:int element",
		Flags:   Write | DenyOOM, ACL: CatList, Keys: oneKey(RW | Update),
	}
	LTrim = Command{
		Name: "ltrim", Group: GroupList, Since: "1.0.0", Arity: 4,
		Summary: "Keep only the elements between two positions in a list.",
		Syntax:  "key start:int stop:int",
		Flags:   Write, ACL: CatList, Keys: oneKey(RW | Delete),
	}
	RPop = Command{
		Name: "rpop", Group: GroupList, Since: "1.0.0", Arity: -2,
		Summary: "Take elements from the tail of a list.",
		Syntax:  "key [count:int]",
		Flags:   Write | Fast, ACL: CatList, Keys: oneKey(RW | Access | Delete),
	}
	RPopLPush = Command{
		Name: "rpoplpush", Group: GroupList, Since: "1.2.0", Arity: 3,
		Summary: "Make one list's tail another's head.",
		Syntax:  "source:key destination:key",
		Flags:   Write | DenyOOM, ACL: CatList, Keys: []Key{at(1, RW|Access|Delete), at(2, RW|Insert)},
		DeprecatedSince: "6.2.0", ReplacedBy: "LMOVE ... RIGHT LEFT",
	}
	RPush = Command{
		Name: "rpush", Group: GroupList, Since: "1.0.0", Arity: -3,
		Summary: "Put elements at the tail of a list.",
		Syntax:  "key element...",
		Flags:   Write | DenyOOM | Fast, ACL: CatList, Keys: oneKey(RW | Insert),
	}
	RPushX = Command{
		Name: "rpushx", Group: GroupList, Since: "2.2.0", Arity: -3,
		Summary: "Put elements at the tail of a list that already exists.",
		Syntax:  "key element...",
		Flags:   Write | DenyOOM | Fast, ACL: CatList, Keys: oneKey(RW | Insert),
	}
)
