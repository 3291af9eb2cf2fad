package spec

// The commands on the server as a whole.
var (
	CommandCmd = Command{
		Name: "command", Group: GroupServer, Since: "2.8.13", Arity: -1,
		Summary: "Describe every command.",
		Flags:   Loading | Stale, ACL: CatConnection,
		Tips: NondeterministicOutputOrder,
		Subcommands: []*Command{
			&CommandCount, &CommandDocs, &CommandGetKeys, &CommandGetKeysAndFlags, &CommandHelp, &CommandInfo,
			&CommandList,
		},
	}
	CommandCount = Command{
		Name: "command|count", Group: GroupServer, Since: "2.8.13", Arity: 2,
		Summary: "Count the commands.",
		Flags:   Loading | Stale, ACL: CatConnection,
	}
	CommandDocs = Command{
		Name: "command|docs", Group: GroupServer, Since: "7.0.0", Arity: -2,
		Summary: "Give commands' summaries and arguments.",
		Syntax:  "[command-name...]",
		Flags:   Loading | Stale, ACL: CatConnection,
		Tips: NondeterministicOutputOrder,
	}
	CommandGetKeys = Command{
		Name: "command|getkeys", Group: GroupServer, Since: "2.8.13", Arity: -3,
		Summary: "Pick out the keys in a command line.",
		Syntax:  "command [arg...]",
		Flags:   Loading | Stale, ACL: CatConnection,
	}
	CommandGetKeysAndFlags = Command{
		Name: "command|getkeysandflags", Group: GroupServer, Since: "7.0.0", Arity: -3,
		Summary: "Pick out the keys in a command line, and how each is used.",
		Syntax:  "command [arg...]",
		Flags:   Loading | Stale, ACL: CatConnection,
	}
	CommandHelp = Command{
		Name: "command|help", Group: GroupServer, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatConnection,
	}
	CommandInfo = Command{
		Name: "command|info", Group: GroupServer, Since: "2.8.13", Arity: -2,
		Summary: "Give commands' arity, flags and key positions.",
		Syntax:  "[command-name...]",
		Flags:   Loading | Stale, ACL: CatConnection,
		Tips: NondeterministicOutputOrder,
	}
	CommandList = Command{
		Name: "command|list", Group: GroupServer, Since: "7.0.0", Arity: -2,
		Summary: "List the commands' names.",
		Syntax:  "[FILTERBY (MODULE module-name|ACLCAT category|PATTERN pattern)]",
		Flags:   Loading | Stale, ACL: CatConnection,
		Tips: NondeterministicOutputOrder,
	}
	Config = Command{
		Name: "config", Group: GroupServer, Since: "2.0.0", Arity: -2,
		Summary:     "Read and change settings.",
		Subcommands: []*Command{&ConfigGet, &ConfigHelp, &ConfigResetStat, &ConfigRewrite, &ConfigSet},
	}
	ConfigGet = Command{
		Name: "config|get", Group: GroupServer, Since: "2.0.0", Arity: -3,
		Summary: "Read the settings that fit some globs.",
		Syntax:  "parameter...",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	ConfigHelp = Command{
		Name: "config|help", Group: GroupServer, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	ConfigResetStat = Command{
		Name: "config|resetstat", Group: GroupServer, Since: "2.0.0", Arity: 2,
		Summary: "Zero the counters that INFO reports.",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
	ConfigRewrite = Command{
		Name: "config|rewrite", Group: GroupServer, Since: "2.8.0", Arity: 2,
		Summary: "Write the current settings to the configuration file.",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
	ConfigSet = Command{
		Name: "config|set", Group: GroupServer, Since: "2.0.0", Arity: -4,
		Summary: "Change settings while the server runs.",
		Syntax:  "(parameter value)...",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
	DBSize = Command{
		Name: "dbsize", Group: GroupServer, Since: "1.0.0", Arity: 1,
		Summary: "Count the keys in this database.",
		Flags:   ReadOnly | Fast, ACL: CatKeyspace,
		Tips: RequestAllShards | ResponseAggSum,
	}
	FlushAll = Command{
		Name: "flushall", Group: GroupServer, Since: "1.0.0", Arity: -1,
		Summary: "Empty every database.",
		Syntax:  "[ASYNC|SYNC]",
		Flags:   Write, ACL: CatKeyspace | CatDangerous,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	FlushDB = Command{
		Name: "flushdb", Group: GroupServer, Since: "1.0.0", Arity: -1,
		Summary: "Empty this database.",
		Syntax:  "[ASYNC|SYNC]",
		Flags:   Write, ACL: CatKeyspace | CatDangerous,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	Info = Command{
		Name: "info", Group: GroupServer, Since: "1.0.0", Arity: -1,
		Summary: "Report the server's state and counters.",
		Syntax:  "[section...]",
		Flags:   Loading | Stale, ACL: CatDangerous,
		Tips: NondeterministicOutput | RequestAllShards | ResponseSpecial,
	}
	Lolwut = Command{
		Name: "lolwut", Group: GroupServer, Since: "5.0.0", Arity: -1,
		Summary: "Draw a picture and give the version.",
		Syntax:  "[VERSION version:int]",
		Flags:   ReadOnly | Fast,
	}
	Module = Command{
		Name: "module", Group: GroupServer, Since: "4.0.0", Arity: -2,
		Summary:     "Inspect modules.",
		Subcommands: []*Command{&ModuleHelp, &ModuleList},
	}
	ModuleHelp = Command{
		Name: "module|help", Group: GroupServer, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	ModuleList = Command{
		Name: "module|list", Group: GroupServer, Since: "4.0.0", Arity: 2,
		Summary: "List the modules in use.",
		Flags:   Admin | NoScript,
		Tips:    NondeterministicOutputOrder,
	}
	Shutdown = Command{
		Name: "shutdown", Group: GroupServer, Since: "1.0.0", Arity: -1,
		Summary: "Stop the server.",
		Syntax:  "[NOSAVE|SAVE] [NOW] [FORCE] [ABORT]",
		Flags:   Admin | NoScript | Loading | Stale | NoMulti | AllowBusy,
	}
	SwapDB = Command{
		Name: "swapdb", Group: GroupServer, Since: "4.0.0", Arity: 3,
		Summary: "Exchange the contents of two databases.",
		Syntax:  "index1:int index2:int",
		Flags:   Write | Fast, ACL: CatKeyspace | CatDangerous,
	}
	TrimSlots = Command{
		Name: "trimslots", Group: GroupServer, Since: "8.4.0", Arity: -5,
		Summary: "Remove the keys of slots that this node does not serve.",
		Syntax:  "RANGES (numranges:int (startslot:int endslot:int)...)",
		Flags:   Write, ACL: CatKeyspace | CatDangerous,
	}
	Time = Command{
		Name: "time", Group: GroupServer, Since: "2.6.0", Arity: 1,
		Summary: "Read the server's clock.",
		Flags:   Loading | Stale | Fast,
		Tips:    NondeterministicOutput,
	}
)
