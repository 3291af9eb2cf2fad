package lua

import "math"

// State is one Lua universe.
type State struct {
	context // of the running thread

	thread  *Thread // the running coroutine, or nil
	goDepth int     // calls in progress that recurse in Go
	// handling is set while an error handler runs, with some extra room.
	handling bool

	budget     int // instructions until the hook is due
	hookPeriod int
	hook       func(*State)

	memory
	slabs   stringSlabs
	names   map[string]*object
	serial  uint32
	scratch [256]byte // for concatenation

	events         [eventCount]Value
	typeMetatables [typeCount]*Table
	next, ipairs   Value
	memoryMessage  Value
}

// NewState returns a State with empty globals, no hook and no memory limit.
func NewState() *State {
	l := &State{names: map[string]*object{}}
	l.SetHook(math.MaxInt, nil)
	l.SetMemoryLimit(math.MaxInt / 2)
	l.context = newContext(nil)
	l.globals = l.NewTable(0, 0)
	for e, name := range eventNames() {
		l.events[e] = l.Intern(name)
	}
	l.memoryMessage = l.Intern("not enough memory")
	l.next, l.ipairs = l.NewFunction(nextEntry), l.NewFunction(nextItem)
	return l
}

// Globals returns the running thread's global table, which is the environment
// of the functions that Load and NewFunction make.
func (l *State) Globals() *Table { return l.globals }

// SetGlobals replaces the running thread's global table. A change made during
// a run ends with it.
func (l *State) SetGlobals(t *Table) { l.globals = t }

// Run calls fn from the host and returns its first result. Afterwards the State
// holds nothing of the run but what the script stored in tables and upvalues
// that outlive it. Run must not be called during a run.
func (l *State) Run(fn Value, args ...Value) (Value, *Error) {
	globals := l.globals
	l.budget, l.slabs.started = l.hookPeriod, 0
	l.top = 0
	l.pushCall(fn, args)
	l.running = true
	var err *Error
	if l.usedBytes > l.dueBytes {
		// A function can keep its arguments without allocating anything itself.
		err = l.try(func() { l.makeRoom(0) })
	}
	if err == nil {
		err = l.protectedCall(0, 1, Value{})
	}
	l.running = false
	var result Value
	if err == nil {
		result = l.stack[0]
	}
	l.globals = globals
	l.reset()
	return result, err
}

// SetHook has hook called after about every period instructions of a run. The
// hook may return, fail, or call Abort; it must not call Lua.
func (l *State) SetHook(period int, hook func(*State)) {
	l.hookPeriod, l.budget, l.hook = period, period, hook
}

// bytesPerInstruction is how much copying or comparing counts as an instruction.
const bytesPerInstruction = 32

// Work counts n instructions' worth of work done in Go, and calls the hook if
// it is due. Every long loop in a Go function calls it.
func (l *State) Work(n int) {
	if l.budget -= n; l.budget < 0 {
		l.callHook()
	}
}

// callHook is kept out of line so that Work is small enough to inline.
//
//go:noinline
func (l *State) callHook() {
	l.budget = l.hookPeriod
	if l.hook != nil && l.running {
		l.hook(l)
	}
}
