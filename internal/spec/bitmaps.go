package spec

// The commands that treat a string as bits.
var (
	BitCount = Command{
		Name: "bitcount", Group: GroupBitmap, Since: "2.6.0", Arity: -2,
		Summary: "Count the ones in a bitmap.",
		Syntax:  "key [start:int end:int [BYTE|BIT]]",
		Flags:   ReadOnly, ACL: CatBitmap, Keys: oneKey(RO | Access),
	}
	BitField = Command{
		Name: "bitfield", Group: GroupBitmap, Since: "3.2.0", Arity: -2,
		Summary: "Read, write and add to integers packed in a bitmap.",
		Syntax: "key [(GET encoding offset:int|[OVERFLOW (WRAP|SAT|FAIL)] " +
			"(SET encoding offset:int value:int|INCRBY encoding offset:int increment:int))...]",
		Flags: Write | DenyOOM, ACL: CatBitmap,
		Keys: []Key{{Index: 1, Step: 1, Mode: RW | Access | Update | VariableFlags, modeFor: bitFieldMode}},
	}
	BitFieldRO = Command{
		Name: "bitfield_ro", Group: GroupBitmap, Since: "6.0.0", Arity: -2,
		Summary: "Read integers packed in a bitmap.",
		Syntax:  "key [(GET encoding offset:int)...]",
		Flags:   ReadOnly | Fast, ACL: CatBitmap, Keys: oneKey(RO | Access),
	}
	BitOp = Command{
		Name: "bitop", Group: GroupBitmap, Since: "2.6.0", Arity: -4,
		Summary: "Combine bitmaps bit by bit and store the outcome.",
		Syntax:  "(AND|OR|XOR|NOT|DIFF|DIFF1|ANDOR|ONE) destkey:key key...",
		Flags:   Write | DenyOOM, ACL: CatBitmap, Keys: []Key{at(2, OW|Update), from(3, RO|Access)},
	}
	BitPos = Command{
		Name: "bitpos", Group: GroupBitmap, Since: "2.8.7", Arity: -3,
		Summary: "Locate the first one or zero in a bitmap.",
		Syntax:  "key bit:int [start:int [end:int [BYTE|BIT]]]",
		Flags:   ReadOnly, ACL: CatBitmap, Keys: oneKey(RO | Access),
	}
	GetBit = Command{
		Name: "getbit", Group: GroupBitmap, Since: "2.2.0", Arity: 3,
		Summary: "Read one bit.",
		Syntax:  "key offset:int",
		Flags:   ReadOnly | Fast, ACL: CatBitmap, Keys: oneKey(RO | Access),
	}
	SetBit = Command{
		Name: "setbit", Group: GroupBitmap, Since: "2.2.0", Arity: 4,
		Summary: "Write one bit and return what it was.",
		Syntax:  "key offset:int value:int",
		Flags:   Write | DenyOOM, ACL: CatBitmap, Keys: oneKey(RW | Access | Update),
	}
)
