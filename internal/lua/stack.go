package lua

// Limits on the stacks of one thread.
const (
	// MaxCallDepth bounds the calls in progress.
	MaxCallDepth = 20000
	// MaxGoDepth bounds the calls in progress that pass through Go.
	MaxGoDepth = 200
	// MaxGoStack is the most values that HasRoom grants a Go function.
	MaxGoStack = 8000
)

const (
	// windowSize registers can be addressed from any base, so that indexing
	// them with a byte needs no check.
	windowSize = 256
	stackStep  = 16
	// Between runs a State keeps no more than this much stack.
	keptStackValues = 2048
	keptFrames      = 64
)

type window = [windowSize]Value

// context is what each thread has of its own.
type context struct {
	// stack is as long as the part that has been used, and has room for a
	// window beyond that, all nil.
	stack   []Value
	base    int // of the current frame, while it is a Go function's
	top     int // the first free slot, unless a Lua function is running
	frame   *frame
	open    *upvalue // in descending order of index
	globals *Table
}

// frame is a call in progress. Frames are linked once and used again; the one
// at depth 0 stands for the host.
//
//	| function | extra arguments, if vararg | registers or arguments ...
//	  ^ slot                                  ^ base
type frame struct {
	fn         *Function
	slot, base int
	pc         int // the next instruction
	want       int // results, or AllResults
	tailCalls  int // the frames that this one has replaced
	fromGo     bool
	depth      int

	caller, callee *frame
}

func newContext(globals *Table) context {
	return context{stack: make([]Value, 0, windowSize+2*stackStep), frame: &frame{}, globals: globals}
}

// reset forgets everything that a finished run left on the stacks.
func (c *context) reset() {
	if len(c.stack) > keptStackValues {
		*c = newContext(c.globals)
		return
	}
	clear(c.stack)
	c.stack, c.top = c.stack[:0], 0
	for f := c.frame.callee; f != nil && f.fn != nil; f = f.callee {
		f.fn = nil
		if f.depth == keptFrames {
			f.callee = nil
		}
	}
}

// reach makes the slots below end usable. It may move the stack.
func (l *State) reach(end int) {
	if end > len(l.stack) {
		l.extendStack(end)
	}
}

func (l *State) extendStack(end int) {
	end += stackStep
	if end+windowSize > cap(l.stack) {
		room := end + end/2 + windowSize
		l.Charge(room * valueBytes)
		l.stack = append(make([]Value, 0, room), l.stack...)
		for u := l.open; u != nil; u = u.next {
			u.value = &l.stack[u.index]
		}
	}
	l.stack = l.stack[:end]
}

// Top returns how many values the running Go function has on the stack: its
// arguments, and then whatever it has pushed.
func (l *State) Top() int { return l.top - l.base }

// SetTop drops values, or pushes nils, until there are n.
func (l *State) SetTop(n int) {
	end := l.base + n
	if end > l.top {
		l.reach(end)
		clear(l.stack[l.top:end])
	}
	l.top = end
}

// Arg returns the value at position i, counting from 1, or nil past the top.
func (l *State) Arg(i int) Value {
	if i += l.base - 1; i < l.top {
		return l.stack[i]
	}
	return Value{}
}

// Args returns the values at positions 1 to Top. The slice is the stack itself,
// and is valid until the next push or call.
func (l *State) Args() []Value { return l.stack[l.base:l.top] }

// Push puts v on top of the stack, which grows as needed.
func (l *State) Push(v Value) {
	l.reach(l.top + 1)
	l.stack[l.top] = v
	l.top++
}

// Pop removes the top value and returns it.
func (l *State) Pop() Value {
	l.top--
	return l.stack[l.top]
}

// Insert puts v at position i, moving the values from there on up by one.
func (l *State) Insert(i int, v Value) {
	l.Push(v)
	values := l.Args()[i-1:]
	copy(values[1:], values)
	values[0] = v
}

// Return pushes v and returns 1, to end a Go function that has one result.
func (l *State) Return(v Value) int {
	l.Push(v)
	return 1
}

// HasRoom reports whether Lua 5.1 would let a Go function push n more values.
// A function asks before it pushes as many as a script chooses.
func (l *State) HasRoom(n int) bool { return n <= MaxGoStack-l.Top() }

// CheckRoom fails with "stack overflow (what)" unless HasRoom(n).
func (l *State) CheckRoom(n int, what string) {
	if !l.HasRoom(n) {
		l.Errorf("stack overflow (%s)", what)
	}
}
