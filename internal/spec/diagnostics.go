package spec

// The commands that show where time and memory go.
var (
	Debug = Command{
		Name: "debug", Group: GroupServer, Since: "1.0.0", Arity: -2,
		Summary:  "Inspect and disturb the server, for tests.",
		Flags:    Admin | NoScript | Loading | Stale,
		Internal: true,
	}
	HotKeys = Command{
		Name: "hotkeys", Group: GroupServer, Since: "8.6.0", Arity: -2,
		Summary:     "Find the keys that cost the most.",
		Subcommands: []*Command{&HotKeysGet, &HotKeysHelp, &HotKeysReset, &HotKeysStart, &HotKeysStop},
	}
	HotKeysGet = Command{
		Name: "hotkeys|get", Group: GroupServer, Since: "8.6.0", Arity: 2,
		Summary: "Report the costliest keys measured.",
		Flags:   Admin | NoScript,
		Tips:    NondeterministicOutput | RequestSpecial | ResponseSpecial,
	}
	HotKeysHelp = Command{
		Name: "hotkeys|help", Group: GroupServer, Since: "8.6.1", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	HotKeysReset = Command{
		Name: "hotkeys|reset", Group: GroupServer, Since: "8.6.0", Arity: 2,
		Summary: "Throw the measurements away.",
		Flags:   Admin | NoScript,
		Tips:    RequestSpecial,
	}
	HotKeysStart = Command{
		Name: "hotkeys|start", Group: GroupServer, Since: "8.6.0", Arity: -2,
		Summary: "Begin measuring what each key costs.",
		Syntax: "(METRICS count:int [CPU] [NET]) [COUNT k:int] [DURATION seconds:int] [SAMPLE ratio:int] " +
			"[SLOTS count:int slot:int...]",
		Flags: Admin | NoScript,
		Tips:  RequestSpecial,
	}
	HotKeysStop = Command{
		Name: "hotkeys|stop", Group: GroupServer, Since: "8.6.0", Arity: 2,
		Summary: "Finish measuring and keep the results.",
		Flags:   Admin | NoScript,
		Tips:    RequestSpecial,
	}
	Latency = Command{
		Name: "latency", Group: GroupServer, Since: "2.8.13", Arity: -2,
		Summary: "Inspect recorded delays.",
		Subcommands: []*Command{
			&LatencyDoctor, &LatencyGraph, &LatencyHelp, &LatencyHistogram, &LatencyHistory, &LatencyLatest,
			&LatencyReset,
		},
	}
	LatencyDoctor = Command{
		Name: "latency|doctor", Group: GroupServer, Since: "2.8.13", Arity: 2,
		Summary: "Explain the recorded delays in prose.",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    NondeterministicOutput | RequestAllNodes | ResponseSpecial,
	}
	LatencyGraph = Command{
		Name: "latency|graph", Group: GroupServer, Since: "2.8.13", Arity: 3,
		Summary: "Draw an event's delays as text.",
		Syntax:  "event",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    NondeterministicOutput | RequestAllNodes | ResponseSpecial,
	}
	LatencyHelp = Command{
		Name: "latency|help", Group: GroupServer, Since: "2.8.13", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	LatencyHistogram = Command{
		Name: "latency|histogram", Group: GroupServer, Since: "7.0.0", Arity: -2,
		Summary: "Show how commands' running times are spread.",
		Syntax:  "[command...]",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    NondeterministicOutput | RequestAllNodes | ResponseSpecial,
	}
	LatencyHistory = Command{
		Name: "latency|history", Group: GroupServer, Since: "2.8.13", Arity: 3,
		Summary: "List an event's delays over time.",
		Syntax:  "event",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    NondeterministicOutput | RequestAllNodes | ResponseSpecial,
	}
	LatencyLatest = Command{
		Name: "latency|latest", Group: GroupServer, Since: "2.8.13", Arity: 2,
		Summary: "Show each event's last and worst delay.",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    NondeterministicOutput | RequestAllNodes | ResponseSpecial,
	}
	LatencyReset = Command{
		Name: "latency|reset", Group: GroupServer, Since: "2.8.13", Arity: -2,
		Summary: "Forget recorded delays.",
		Syntax:  "[event...]",
		Flags:   Admin | NoScript | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAggSum,
	}
	Memory = Command{
		Name: "memory", Group: GroupServer, Since: "4.0.0", Arity: -2,
		Summary: "Inspect the use of memory.",
		Subcommands: []*Command{
			&MemoryDoctor, &MemoryHelp, &MemoryMallocStats, &MemoryPurge, &MemoryStats, &MemoryUsage,
		},
	}
	MemoryDoctor = Command{
		Name: "memory|doctor", Group: GroupServer, Since: "4.0.0", Arity: 2,
		Summary: "Explain the use of memory in prose.",
		Tips:    NondeterministicOutput | RequestAllShards | ResponseSpecial,
	}
	MemoryHelp = Command{
		Name: "memory|help", Group: GroupServer, Since: "4.0.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	MemoryMallocStats = Command{
		Name: "memory|malloc-stats", Group: GroupServer, Since: "4.0.0", Arity: 2,
		Summary: "Show the allocator's own figures.",
		Tips:    NondeterministicOutput | RequestAllShards | ResponseSpecial,
	}
	MemoryPurge = Command{
		Name: "memory|purge", Group: GroupServer, Since: "4.0.0", Arity: 2,
		Summary: "Give free pages back to the system.",
		Tips:    RequestAllShards | ResponseAllSucceeded,
	}
	MemoryStats = Command{
		Name: "memory|stats", Group: GroupServer, Since: "4.0.0", Arity: 2,
		Summary: "Break the use of memory down by purpose.",
		Tips:    NondeterministicOutput | RequestAllShards | ResponseSpecial,
	}
	MemoryUsage = Command{
		Name: "memory|usage", Group: GroupServer, Since: "4.0.0", Arity: -3,
		Summary: "Tell how many bytes a key and its value take.",
		Syntax:  "key [SAMPLES count:int]",
		Flags:   ReadOnly, Keys: []Key{at(2, RO)},
	}
	Monitor = Command{
		Name: "monitor", Group: GroupServer, Since: "1.0.0", Arity: 1,
		Summary: "Receive a copy of every command that the server runs.",
		Flags:   Admin | NoScript | Loading | Stale,
	}
	SlowLog = Command{
		Name: "slowlog", Group: GroupServer, Since: "2.2.12", Arity: -2,
		Summary:     "Inspect the record of slow commands.",
		Subcommands: []*Command{&SlowLogGet, &SlowLogHelp, &SlowLogLen, &SlowLogReset},
	}
	SlowLogGet = Command{
		Name: "slowlog|get", Group: GroupServer, Since: "2.2.12", Arity: -2,
		Summary: "Show the latest slow commands.",
		Syntax:  "[count:int]",
		Flags:   Admin | Loading | Stale,
		Tips:    RequestAllNodes | NondeterministicOutput,
	}
	SlowLogHelp = Command{
		Name: "slowlog|help", Group: GroupServer, Since: "6.2.0", Arity: 2,
		Summary: "List the subcommands.",
		Flags:   Loading | Stale,
	}
	SlowLogLen = Command{
		Name: "slowlog|len", Group: GroupServer, Since: "2.2.12", Arity: 2,
		Summary: "Count the recorded slow commands.",
		Flags:   Admin | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAggSum | NondeterministicOutput,
	}
	SlowLogReset = Command{
		Name: "slowlog|reset", Group: GroupServer, Since: "2.2.12", Arity: 2,
		Summary: "Forget the recorded slow commands.",
		Flags:   Admin | Loading | Stale,
		Tips:    RequestAllNodes | ResponseAllSucceeded,
	}
)
