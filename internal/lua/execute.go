package lua

import "github.com/quoitdb/quoit/internal/lua/code"

// execute runs Lua functions, starting with the current frame, until one that
// was called from Go returns or the coroutine yields. Instructions run in
// runQuick when they can; the code here gives each its whole meaning.
//
// Anything that calls or allocates may move the stack, so no pointer into it is
// kept across such a step.
func (l *State) execute() {
	for {
		in := l.runQuick()
		l.Work(1)
		if in == nil {
			continue
		}
		f := l.frame
		slot, goesOn := f.base+int(in.a), true
		switch in.op {
		case opCall:
			l.top = slot + 1 + int(in.b)
			goesOn = l.callFromLua(slot, int(in.x))
		case opForEach:
			l.iterate(f, slot, int(in.c))
		default:
			goesOn = l.step(f)
		}
		if !goesOn {
			return
		}
	}
}

// callFromLua begins a call, and reports false if it yielded.
func (l *State) callFromLua(slot, want int) bool {
	fn := l.stack[slot].AsFunction()
	if fn == nil {
		fn = l.callable(slot)
	}
	if fn.IsGo() {
		return l.callGo(fn, slot, want)
	}
	l.enter(fn, slot, want)
	return true
}

// step runs the instruction before f's pc, and reports whether execute goes on.
func (l *State) step(f *frame) bool {
	p := f.fn.proto
	in := p.source.Code[f.pc-1]
	a, b, c := f.base+int(in.A), int(in.B), int(in.C)
	switch in.Op {
	case code.Call:
		l.endList(a, b)
		return l.callFromLua(a, c-1)
	case code.TailCall:
		l.endList(a, b)
		return l.tailCall(f, a)
	case code.Return:
		l.endList(a-1, b)
		l.closeUpvalues(f.base)
		l.leave(a, l.top-a)
		return !f.fromGo
	case code.LoadNil:
		clear(l.stack[a : f.base+b+1])
	case code.SetGlobal:
		l.setIndex(f.fn.env.Value(), p.constants[c], l.stack[a], noRegister)
	case code.SetTable:
		l.setIndex(l.stack[a], l.operand(f, b), l.operand(f, c), int(in.A))
	case code.Eq, code.Lt, code.Le:
		if l.compare(in.Op, l.operand(f, b), l.operand(f, c)) != (in.A != 0) {
			f.pc++
		}
	case code.ForPrep:
		l.convertLoopBounds(a)
		f.pc--
	case code.TForLoop:
		l.iterate(f, a, c)
	case code.SetList:
		l.setList(a, b, c)
	case code.Close:
		l.closeUpvalues(a)
	case code.Vararg:
		l.copyVarargs(f, a, b-1)
	default:
		result := l.evaluate(f, in)
		l.stack[a] = result
	}
	return true
}

// evaluate returns the value that an instruction puts in register A.
func (l *State) evaluate(f *frame, in code.Instruction) Value {
	b, c := int(in.B), int(in.C)
	switch in.Op {
	case code.GetGlobal:
		return l.index(f.fn.env.Value(), f.fn.proto.constants[c], noRegister)
	case code.GetTable:
		return l.index(l.stack[f.base+b], l.operand(f, c), b)
	case code.Self:
		receiver, key := l.stack[f.base+b], l.operand(f, c)
		l.stack[f.base+int(in.A)+1] = receiver
		return l.index(receiver, key, b)
	case code.NewTable:
		return l.NewTable(c, b).Value()
	case code.Closure:
		return l.newClosure(f.fn.proto.protos[c], f)
	case code.Len:
		return l.length(l.stack[f.base+b], b)
	case code.Concat:
		return l.concat(f, b, c)
	case code.Unm:
		return l.arithmetic(f, eventUnm, b, b)
	default:
		return l.arithmetic(f, eventAdd+event(in.Op-code.Add), b, c)
	}
}

// operand returns the register or constant that an RK operand names.
func (l *State) operand(f *frame, rk int) Value {
	if k, ok := f.fn.proto.constantAt(rk); ok {
		return k
	}
	return l.stack[f.base+rk]
}

// endList sets top after the size values from first on. A size of 0 means that
// the instruction before has set it.
func (l *State) endList(first, size int) {
	if size != 0 {
		l.top = first + size
	}
}

// tailCall lets a Lua function take f's place. A Go function is called as
// usual, and the Return that follows passes its results on.
func (l *State) tailCall(f *frame, slot int) bool {
	fn := l.callable(slot)
	if fn.IsGo() {
		return l.callGo(fn, slot, AllResults)
	}
	l.closeUpvalues(f.base)
	l.top = f.slot + copy(l.stack[f.slot:], l.stack[slot:l.top])
	tailCalls, fromGo := f.tailCalls+1, f.fromGo
	l.frame = f.caller
	l.enter(fn, f.slot, f.want)
	l.frame.tailCalls, l.frame.fromGo = tailCalls, fromGo
	return true
}

// convertLoopBounds leaves numbers in the three slots of a numeric for.
func (l *State) convertLoopBounds(first int) {
	for i, name := range [...]string{"initial value", "limit", "step"} {
		n, ok := l.ToNumber(l.stack[first+i])
		if !ok {
			l.runtimeError("'for' " + name + " must be a number")
		}
		l.stack[first+i] = Number(n)
	}
}

// iterate takes one step of a generic for, whose function is at first.
func (l *State) iterate(f *frame, first, variables int) {
	generator, t, control := l.stack[first], l.stack[first+1].AsTable(), l.stack[first+2]
	results := first + 3
	position, direct := 0, generator.p == l.next.p && variables <= 2
	if direct {
		l.countKey(control)
		position, direct = t.positionAfter(control)
	}
	if direct {
		l.stack[results], l.stack[results+1] = l.entry(t, position)
	} else {
		l.top = results + copy(l.stack[results:results+3], l.stack[first:])
		l.call(results, variables)
	}
	if l.stack[results].IsNil() {
		f.pc++
	} else {
		l.stack[first+2] = l.stack[results]
	}
}

// setList stores the count values above the table at slot after its first items.
func (l *State) setList(slot, count, items int) {
	if count == 0 {
		count = l.top - slot - 1
	}
	t := l.stack[slot].AsTable()
	if items+count > len(t.array) {
		l.resize(t, items+count, len(t.nodes))
	}
	copy(t.array[items:], l.stack[slot+1:slot+1+count])
}

func (l *State) copyVarargs(f *frame, first, want int) {
	if want == AllResults {
		want = len(l.varargs(f))
		l.reach(first + want)
		l.top = first + want
		l.budget -= want
	}
	results := l.stack[first : first+want]
	clear(results[copy(results, l.varargs(f)):])
}
