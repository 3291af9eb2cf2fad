package spec

const runsScript = NoScript | Stale | SkipMonitor | NoMandatoryKeys

// The commands on Lua scripts and functions.
var (
	Eval = Command{
		Name: "eval", Group: GroupScripting, Since: "2.6.0", Arity: -3,
		Summary: "Run a Lua script.",
		Syntax:  "script numkeys:int [key...] [arg...]",
		Flags:   runsScript, ACL: CatScripting, Keys: []Key{counted(2, RW|Access|Update)},
	}
	EvalRO = Command{
		Name: "eval_ro", Group: GroupScripting, Since: "7.0.0", Arity: -3,
		Summary: "Run a Lua script that may only read.",
		Syntax:  "script numkeys:int [key...] [arg...]",
		Flags:   ReadOnly | runsScript, ACL: CatScripting, Keys: []Key{counted(2, RO|Access)},
	}
	EvalSHA = Command{
		Name: "evalsha", Group: GroupScripting, Since: "2.6.0", Arity: -3,
		Summary: "Run a cached script.",
		Syntax:  "sha1 numkeys:int [key...] [arg...]",
		Flags:   runsScript, ACL: CatScripting, Keys: []Key{counted(2, RW|Access|Update)},
	}
	EvalSHARO = Command{
		Name: "evalsha_ro", Group: GroupScripting, Since: "7.0.0", Arity: -3,
		Summary: "Run a cached script that may only read.",
		Syntax:  "sha1 numkeys:int [key...] [arg...]",
		Flags:   ReadOnly | runsScript, ACL: CatScripting, Keys: []Key{counted(2, RO|Access)},
	}
	FCall = Command{
		Name: "fcall", Group: GroupScripting, Since: "7.0.0", Arity: -3,
		Summary: "Call a function.",
		Syntax:  "function numkeys:int [key...] [arg...]",
		Flags:   runsScript, ACL: CatScripting, Keys: []Key{counted(2, RW|Access|Update)},
	}
	FCallRO = Command{
		Name: "fcall_ro", Group: GroupScripting, Since: "7.0.0", Arity: -3,
		Summary: "Call a function that only reads.",
		Syntax:  "function numkeys:int [key...] [arg...]",
		Flags:   ReadOnly | runsScript, ACL: CatScripting, Keys: []Key{counted(2, RO|Access)},
	}

	Script = Command{
		Name: "script", Group: GroupScripting, Since: "2.6.0", Arity: -2,
		Summary: "Manage the cache of scripts.",
		Subcommands: []*Command{
			&ScriptDebug, &ScriptExists, &ScriptFlush, &ScriptHelp, &ScriptKill, &ScriptLoad,
		},
	}
	ScriptDebug = Command{
		Name: "script|debug", Group: GroupScripting, Since: "3.2.0", Arity: 3,
		Summary: "Turn the debugger off; it cannot be turned on.",
		Syntax:  "(YES|SYNC|NO)",
		Flags:   NoScript, ACL: CatScripting,
	}
	ScriptExists = Command{
		Name: "script|exists", Group: GroupScripting, Since: "2.6.0", Arity: -3,
		Summary: "Tell which of some scripts are cached.",
		Syntax:  "sha1...",
		Flags:   NoScript, ACL: CatScripting,
		Tips: RequestAllShards | ResponseAggLogicalAnd,
	}
	ScriptFlush = Command{
		Name: "script|flush", Group: GroupScripting, Since: "2.6.0", Arity: -2,
		Summary: "Empty the cache.",
		Syntax:  "[ASYNC|SYNC]",
		Flags:   NoScript, ACL: CatScripting,
		Tips: RequestAllNodes | ResponseAllSucceeded,
	}
	ScriptHelp = Command{
		Name: "script|help", Group: GroupScripting, Since: "5.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatScripting,
	}
	ScriptKill = Command{
		Name: "script|kill", Group: GroupScripting, Since: "2.6.0", Arity: 2,
		Summary: "Stop the running script, unless it has written.",
		Flags:   NoScript | AllowBusy, ACL: CatScripting,
		Tips: RequestAllShards | ResponseOneSucceeded,
	}
	ScriptLoad = Command{
		Name: "script|load", Group: GroupScripting, Since: "2.6.0", Arity: 3,
		Summary: "Cache a script and return its digest.",
		Syntax:  "script",
		Flags:   NoScript | Stale, ACL: CatScripting,
		Tips: RequestAllNodes | ResponseAllSucceeded,
	}

	Function = Command{
		Name: "function", Group: GroupScripting, Since: "7.0.0", Arity: -2,
		Summary: "Manage libraries of functions.",
		Subcommands: []*Command{
			&FunctionDelete, &FunctionDump, &FunctionFlush, &FunctionHelp, &FunctionKill, &FunctionList,
			&FunctionLoad, &FunctionRestore, &FunctionStats,
		},
	}
	FunctionDelete = Command{
		Name: "function|delete", Group: GroupScripting, Since: "7.0.0", Arity: 3,
		Summary: "Remove a library.",
		Syntax:  "library-name",
		Flags:   Write | NoScript, ACL: CatScripting,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	FunctionDump = Command{
		Name: "function|dump", Group: GroupScripting, Since: "7.0.0", Arity: 2,
		Summary: "Serialize every library.",
		Flags:   NoScript, ACL: CatScripting,
	}
	FunctionFlush = Command{
		Name: "function|flush", Group: GroupScripting, Since: "7.0.0", Arity: -2,
		Summary: "Remove every library.",
		Syntax:  "[ASYNC|SYNC]",
		Flags:   Write | NoScript, ACL: CatScripting,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	FunctionHelp = Command{
		Name: "function|help", Group: GroupScripting, Since: "7.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale, ACL: CatScripting,
	}
	FunctionKill = Command{
		Name: "function|kill", Group: GroupScripting, Since: "7.0.0", Arity: 2,
		Summary: "Stop the running function, unless it has written.",
		Flags:   NoScript | AllowBusy, ACL: CatScripting,
		Tips: RequestAllShards | ResponseOneSucceeded,
	}
	FunctionList = Command{
		Name: "function|list", Group: GroupScripting, Since: "7.0.0", Arity: -2,
		Summary: "Describe the libraries and their functions.",
		Syntax:  "[LIBRARYNAME library-name-pattern] [WITHCODE]",
		Flags:   NoScript, ACL: CatScripting,
		Tips: NondeterministicOutputOrder,
	}
	FunctionLoad = Command{
		Name: "function|load", Group: GroupScripting, Since: "7.0.0", Arity: -3,
		Summary: "Add a library.",
		Syntax:  "[REPLACE] function-code",
		Flags:   Write | DenyOOM | NoScript, ACL: CatScripting,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	FunctionRestore = Command{
		Name: "function|restore", Group: GroupScripting, Since: "7.0.0", Arity: -3,
		Summary: "Add the libraries that FUNCTION DUMP serialized.",
		Syntax:  "serialized-value [FLUSH|APPEND|REPLACE]",
		Flags:   Write | DenyOOM | NoScript, ACL: CatScripting,
		Tips: RequestAllShards | ResponseAllSucceeded,
	}
	FunctionStats = Command{
		Name: "function|stats", Group: GroupScripting, Since: "7.0.0", Arity: 2,
		Summary: "Describe the running function, and count the others.",
		Flags:   NoScript | AllowBusy, ACL: CatScripting,
		Tips: NondeterministicOutput | RequestAllShards | ResponseSpecial,
	}
)

// RunsScript reports whether the command is a form of EVAL or FCALL.
func (c *Command) RunsScript() bool { return c.Flags&runsScript == runsScript }
