package spec

// The commands that make up a transaction.
var (
	Discard = Command{
		Name: "discard", Group: GroupTransactions, Since: "2.0.0", Arity: 1,
		Summary: "Abandon the queued commands.",
		Flags:   NoScript | Loading | Stale | Fast | AllowBusy, ACL: CatTransaction,
	}
	Exec = Command{
		Name: "exec", Group: GroupTransactions, Since: "1.2.0", Arity: 1,
		Summary: "Run the queued commands as one.",
		Flags:   NoScript | Loading | Stale | SkipSlowlog, ACL: CatTransaction,
	}
	Multi = Command{
		Name: "multi", Group: GroupTransactions, Since: "1.2.0", Arity: 1,
		Summary: "Begin queueing commands for EXEC.",
		Flags:   NoScript | Loading | Stale | Fast | AllowBusy, ACL: CatTransaction,
	}
	Unwatch = Command{
		Name: "unwatch", Group: GroupTransactions, Since: "2.2.0", Arity: 1,
		Summary: "Stop watching every key.",
		Flags:   NoScript | Loading | Stale | Fast | AllowBusy, ACL: CatTransaction,
	}
	Watch = Command{
		Name: "watch", Group: GroupTransactions, Since: "2.2.0", Arity: -2,
		Summary: "Make the next EXEC fail if any of the keys changes first.",
		Syntax:  "key...",
		Flags:   NoScript | Loading | Stale | Fast | AllowBusy, ACL: CatTransaction, Keys: []Key{from(1, RO)},
	}
)
