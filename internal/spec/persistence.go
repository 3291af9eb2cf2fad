package spec

// The commands on the dump and the log.
var (
	BGRewriteAOF = Command{
		Name: "bgrewriteaof", Group: GroupServer, Since: "1.0.0", Arity: 1,
		Summary: "Start to replace the log with a snapshot of the data.",
		Flags:   Admin | NoScript | NoAsyncLoading,
	}
	BGSave = Command{
		Name: "bgsave", Group: GroupServer, Since: "1.0.0", Arity: -1,
		Summary: "Start to write the dump.",
		Syntax:  "[SCHEDULE]",
		Flags:   Admin | NoScript | NoAsyncLoading,
	}
	LastSave = Command{
		Name: "lastsave", Group: GroupServer, Since: "1.0.0", Arity: 1,
		Summary: "Give the time at which the dump was last written.",
		Flags:   Loading | Stale | Fast, ACL: CatAdmin | CatDangerous,
		Tips: NondeterministicOutput,
	}
	Save = Command{
		Name: "save", Group: GroupServer, Since: "1.0.0", Arity: 1,
		Summary: "Write the dump, and reply when it is on disk.",
		Flags:   Admin | NoScript | NoAsyncLoading | NoMulti,
	}
)
