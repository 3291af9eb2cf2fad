package lua

// AllResults asks a call for however many results there are.
const AllResults = -1

// An error handler may go this much deeper than the limit that was just hit.
const (
	handlerFrames  = 200
	handlerGoDepth = MaxGoDepth / 8
)

// Call pops args arguments and the function pushed before them, calls it, and
// pushes the given number of results, or AllResults.
func (l *State) Call(args, results int) { l.call(l.top-args-1, results) }

// Call1 calls fn and returns its first result.
func (l *State) Call1(fn Value, args ...Value) Value {
	l.call(l.pushCall(fn, args), 1)
	return l.Pop()
}

// PCall is Call, but returns an error instead of passing it on, and then has
// popped the function and arguments and pushed nothing. Unless handler is nil,
// it is called with the error's value before the stack unwinds, and its result
// takes the value's place. The error of an Abort is always passed on.
func (l *State) PCall(args, results int, handler Value) *Error {
	err := l.protectedCall(l.top-args-1, results, handler)
	if err != nil && err.Aborted {
		panic(err)
	}
	return err
}

func (l *State) pushCall(fn Value, args []Value) (slot int) {
	slot = l.top
	l.reach(slot + 1 + len(args))
	l.stack[slot] = fn
	for i, v := range args {
		l.stack[slot+1+i] = v
	}
	l.top = slot + 1 + len(args)
	return slot
}

func (l *State) protectedCall(slot, want int, handler Value) *Error {
	f, base, goDepth := l.frame, l.base, l.goDepth
	err := l.try(func() { l.call(slot, want) })
	if err == nil {
		return nil
	}
	if !handler.IsNil() && !err.Aborted && !err.OutOfMemory {
		err = l.handle(err, handler)
	}
	l.closeUpvalues(slot)
	l.frame, l.base, l.top, l.goDepth = f, base, slot, goDepth
	return err
}

// try returns the error that work raises, leaving the stacks as they then were.
func (l *State) try(work func()) (err *Error) {
	finished := false
	defer func() {
		if finished {
			return
		}
		cause := recover()
		var ours bool
		if err, ours = cause.(*Error); !ours && cause != nil {
			panic(cause)
		}
	}()
	work()
	finished = true
	return nil
}

// handle runs an error handler on top of the frames that failed. As in Lua 5.1,
// an error in the handler goes to the handler again, while depth remains.
func (l *State) handle(err *Error, handler Value) *Error {
	defer func(was bool) { l.handling = was }(l.handling)
	l.handling = true
	for handler.Type() == TypeFunction && l.goDepth < MaxGoDepth+handlerGoDepth {
		l.top = l.liveTop()
		goDepth := l.goDepth
		again := l.try(func() { err.Value = l.Call1(handler, err.Value) })
		if again == nil {
			return err
		}
		if again.Aborted || again.OutOfMemory {
			return again
		}
		err, l.goDepth = again, max(l.goDepth, goDepth+1)
	}
	err.Value = l.Intern("error in error handling")
	return err
}

// liveTop is the first slot that no frame is using.
func (c *context) liveTop() int {
	if f := c.frame; f.isLua() {
		return max(c.top, f.base+f.fn.proto.registers)
	}
	return c.top
}

func (f *frame) isLua() bool { return f.fn != nil && f.fn.proto != nil }

// call runs the function at slot to its end, with the arguments up to top.
func (l *State) call(slot, want int) {
	if l.goDepth++; l.goDepth >= MaxGoDepth && (!l.handling || l.goDepth >= MaxGoDepth+handlerGoDepth) {
		l.runtimeError("C stack overflow")
	}
	base := l.base
	l.start(slot, want)
	l.base = base
	l.goDepth--
}

// start runs the function at slot until it ends or yields.
func (l *State) start(slot, want int) {
	l.Work(1)
	if fn := l.callable(slot); fn.IsGo() {
		l.callGo(fn, slot, want)
	} else {
		l.enter(fn, slot, want)
		l.frame.fromGo = true
		l.execute()
	}
}

// callable returns the function to call for the value at slot. If that is its
// __call, the value becomes the first argument.
func (l *State) callable(slot int) *Function {
	v := l.stack[slot]
	if fn := v.AsFunction(); fn != nil {
		return fn
	}
	fn := l.metamethod(v, eventCall).AsFunction()
	if fn == nil {
		l.operandError(v, slot-l.frame.base, "call")
	}
	l.Push(Value{})
	copy(l.stack[slot+1:l.top], l.stack[slot:])
	l.stack[slot] = fn.Value()
	return fn
}

func (f *frame) begin(fn *Function, slot, base, want int) {
	f.fn, f.slot, f.base, f.want = fn, slot, base, want
	f.pc, f.tailCalls, f.fromGo = 0, 0, false
}

// nextFrame returns the frame for a call from the current one.
func (l *State) nextFrame() *frame {
	if f := l.frame.callee; f != nil {
		return f
	}
	return l.linkFrame()
}

// linkFrame is where depth is checked: a frame past the limit is never kept
// for use again.
func (l *State) linkFrame() *frame {
	depth := l.frame.depth + 1
	if depth >= MaxCallDepth && (!l.handling || depth >= MaxCallDepth+handlerFrames) {
		l.runtimeError("stack overflow")
	}
	l.Charge(frameBytes)
	f := &frame{depth: depth, caller: l.frame}
	if depth < MaxCallDepth {
		l.frame.callee = f
	}
	return f
}

// callGo calls a Go function, and reports false if it yielded.
func (l *State) callGo(fn *Function, slot, want int) bool {
	f := l.nextFrame()
	f.begin(fn, slot, slot+1, want)
	l.frame, l.base = f, slot+1
	results := fn.native(l)
	if results == 1 && want == 1 {
		l.stack[slot] = l.stack[l.top-1]
		l.frame, l.top = f.caller, slot+1
		return true
	}
	if results == yielded {
		return false
	}
	l.leave(l.top-results, results)
	return true
}

// enter pushes the frame of a Lua function, whose arguments end at top.
func (l *State) enter(fn *Function, slot, want int) {
	p, f := fn.proto, l.nextFrame()
	base, args := slot+1, l.top-slot-1
	if p.source.IsVararg {
		base += max(args, p.params)
	}
	l.reach(base + p.registers)
	given := min(args, p.params)
	if p.source.IsVararg {
		copy(l.stack[base:base+given], l.stack[slot+1:])
	}
	clear(l.stack[base+given : base+p.registers])
	f.begin(fn, slot, base, want)
	l.frame = f
	l.budget -= len(p.code) + args
	if p.source.NeedsArg {
		extra := l.varargs(f)
		arg := l.NewTable(len(extra), 1)
		copy(arg.array, extra)
		l.RawSetField(arg, "n", Int(len(extra)))
		l.stack[base+p.params] = arg.Value()
	}
}

func (l *State) varargs(f *frame) []Value {
	return l.stack[f.slot+1+f.fn.proto.params : f.base]
}

// leave pops the current frame, whose count results start at first. They take
// the place of the function, and end at top.
func (l *State) leave(first, count int) {
	f := l.frame
	want := f.want
	if want == AllResults {
		want = count
	}
	l.reach(f.slot + want)
	l.budget -= want
	results := l.stack[f.slot : f.slot+want]
	for i := range results {
		if i < count {
			results[i] = l.stack[first+i]
		} else {
			results[i] = Value{}
		}
	}
	l.frame, l.top = f.caller, f.slot+want
}
