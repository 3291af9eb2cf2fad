// Package scripting is the commands that run Lua and manage what is kept of it:
// EVAL, FCALL, SCRIPT and FUNCTION. Whichever of them reaches a VM, or changes a
// cache, runs as the open transaction, which is what package script relies on.
package scripting

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/script"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/stats"
)

type family struct{ *script.Engine }

// Register adds the family, and its fields of INFO.
func Register(t *command.Table, engine *script.Engine, info *stats.Registry) {
	f := family{engine}
	addRunners(t, &spec.Eval, &spec.EvalRO, f.eval, flagsOfSource)
	addRunners(t, &spec.EvalSHA, &spec.EvalSHARO, f.evalSHA, f.Scripts.FlagsOf)
	addRunners(t, &spec.FCall, &spec.FCallRO, f.fcall, f.Libraries.FlagsOf)

	t.Add(&spec.ScriptDebug, debug)
	t.Add(&spec.ScriptExists, f.exists).Open()
	t.Add(&spec.ScriptFlush, f.flushScripts).Open()
	t.Add(&spec.ScriptLoad, f.loadScript).Open()

	t.Add(&spec.FunctionDelete, showsLibraries(f.delete)).Open()
	t.Add(&spec.FunctionDump, showsLibraries(f.dump)).Open()
	t.Add(&spec.FunctionFlush, f.flushLibraries).Open()
	t.Add(&spec.FunctionList, showsLibraries(f.list)).Open()
	t.Add(&spec.FunctionLoad, showsLibraries(f.loadLibrary)).Open()
	t.Add(&spec.FunctionRestore, showsLibraries(f.restore)).Open()

	// These wait for a running script until it is overdue, so a brief one is never killed.
	waits := func([][]byte) bool { return f.Overdue() == nil }
	t.Add(&spec.ScriptKill, f.kill(script.Script)).OpenIf(waits)
	t.Add(&spec.FunctionKill, f.kill(script.Function)).OpenIf(waits)
	t.Add(&spec.FunctionStats, showsLibraries(f.stats)).OpenIf(waits)

	info.Add(stats.Memory, f.reportMemory)
	info.Add(stats.Stats, func(r *stats.Report) { r.Int("evicted_scripts", f.Scripts.Evicted.Load()) })
	info.OnReset(func() { f.Scripts.Evicted.Store(0) })
}

// addRunners adds the two forms of a command that runs a program. flagsOf finds the
// program's flags from the first argument.
func addRunners(t *command.Table, plain, readOnly *spec.Command, run func(c *command.Call, readOnly bool) error, flagsOf func([]byte) script.Flags) {
	for _, s := range []*spec.Command{plain, readOnly} {
		cmd := t.Add(s, func(c *command.Call) error {
			t.AnnounceScript(c)
			return run(c, s == readOnly)
		}).Open()
		cmd.FlagsOf = func(args [][]byte) spec.Flag { return flagsOf(args[1]).Adjust(s.Flags) }
		if s == plain {
			cmd.MayWriteIf = func(args [][]byte) bool { return flagsOf(args[1]).MayWrite() }
		}
	}
}

func (f family) kill(kind script.Kind) command.Handler {
	return func(c *command.Call) error {
		overdue := f.Overdue()
		if overdue == nil {
			return command.Error("NOTBUSY No scripts in execution right now.")
		}
		c.Reply.OK()
		return overdue.Kill(kind)
	}
}

func (f family) reportMemory(r *stats.Report) {
	scripts, functions := f.Scripts.Usage(), f.Libraries.Usage()
	r.Bytes("used_memory_lua", scripts.VMBytes)
	r.Int("used_memory_vm_eval", scripts.VMBytes)
	r.Int("used_memory_scripts_eval", scripts.SourceBytes)
	r.Int("number_of_cached_scripts", scripts.Programs)
	r.Int("number_of_functions", functions.Programs)
	r.Int("number_of_libraries", functions.Libraries)
	r.Int("used_memory_vm_functions", functions.VMBytes)
	r.Bytes("used_memory_vm_total", scripts.VMBytes+functions.VMBytes)
	r.Int("used_memory_functions", functions.SourceBytes)
	r.Bytes("used_memory_scripts", scripts.SourceBytes+functions.SourceBytes)
}

// countKeys reads the numkeys of EVAL or FCALL.
func countKeys(args [][]byte, notInteger error) (int, error) {
	switch n, err := command.Int(args[2]); {
	case err != nil:
		return 0, notInteger
	case n > int64(len(args)-3):
		return 0, command.Error("ERR Number of keys can't be greater than number of args")
	case n < 0:
		return 0, command.Error("ERR Number of keys can't be negative")
	default:
		return int(n), nil
	}
}

// isFlushMode reports whether a FLUSH has at most one of its two options, which
// mean the same: the garbage collector frees what is dropped.
func isFlushMode(options [][]byte) bool {
	return len(options) == 0 || len(options) == 1 && (command.Is(options[0], "sync") || command.Is(options[0], "async"))
}
