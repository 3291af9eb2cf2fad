package spec

// The commands on HyperLogLogs.
var (
	PFAdd = Command{
		Name: "pfadd", Group: GroupHyperLogLog, Since: "2.8.9", Arity: -2,
		Summary: "Record elements in a HyperLogLog.",
		Syntax:  "key [element...]",
		Flags:   Write | DenyOOM | Fast, ACL: CatHyperLogLog, Keys: oneKey(RW | Insert),
	}
	PFCount = Command{
		Name: "pfcount", Group: GroupHyperLogLog, Since: "2.8.9", Arity: -2,
		Summary: "Estimate how many distinct elements some HyperLogLogs have seen.",
		Syntax:  "key...",
		Flags:   ReadOnly, ACL: CatHyperLogLog, Keys: []Key{from(1, RW|Access)},
	}
	PFDebug = Command{
		Name: "pfdebug", Group: GroupHyperLogLog, Since: "2.8.9", Arity: 3,
		Summary: "Inspect the registers of a HyperLogLog.",
		Syntax:  "subcommand key",
		Flags:   Write | DenyOOM | Admin, ACL: CatHyperLogLog, Keys: []Key{at(2, RW|Access)},
		Internal: true,
	}
	PFMerge = Command{
		Name: "pfmerge", Group: GroupHyperLogLog, Since: "2.8.9", Arity: -2,
		Summary: "Fold several HyperLogLogs into one.",
		Syntax:  "destkey:key [sourcekey:key...]",
		Flags:   Write | DenyOOM, ACL: CatHyperLogLog, Keys: []Key{at(1, RW|Access|Insert), from(2, RO|Access)},
	}
	PFSelfTest = Command{
		Name: "pfselftest", Group: GroupHyperLogLog, Since: "2.8.9", Arity: 1,
		Summary: "Check the HyperLogLog estimator against known counts.",
		Flags:   Admin, ACL: CatHyperLogLog,
		Internal: true,
	}
)
