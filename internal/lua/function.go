package lua

// GoFunction is a Lua function written in Go. It returns how many values on top
// of the stack are its results.
type GoFunction func(l *State) int

// Function is a Lua closure or a Go function.
type Function struct {
	object
	proto    *proto // nil for a Go function
	upvalues []*upvalue
	env      *Table
	native   GoFunction
}

// upvalue is a captured variable. It is open while the variable is still on a
// stack, and closed once it has moved here.
type upvalue struct {
	value  *Value
	closed Value
	index  int      // in the stack, while open
	next   *upvalue // while open
	owner  *Thread  // the coroutine whose stack it is open on, if any
	mark   uint16
}

// NewFunction returns fn as a value. The values that fn captures should be
// given as holds, so that they count as reachable from it.
func (l *State) NewFunction(fn GoFunction, holds ...Value) Value {
	f := l.newFunction(l.globals, len(holds))
	f.native = fn
	for i, v := range holds {
		u := &upvalue{closed: v}
		u.value = &u.closed
		f.upvalues[i] = u
	}
	return f.Value()
}

// Register stores fn in t under name.
func (l *State) Register(t *Table, name string, fn GoFunction) {
	l.RawSetField(t, name, l.NewFunction(fn))
}

func (l *State) newFunction(env *Table, upvalues int) *Function {
	l.Charge(functionBytes + upvalues*upvalueBytes)
	f := &Function{env: env, upvalues: make([]*upvalue, upvalues)}
	l.initObject(&f.object, TypeFunction, f)
	return f
}

// Value returns f as a value.
func (f *Function) Value() Value { return Value{p: &f.object} }

// IsGo reports whether f is written in Go.
func (f *Function) IsGo() bool { return f.proto == nil }

// Env returns the table in which f finds its globals.
func (f *Function) Env() *Table { return f.env }

// SetEnv changes the table in which f finds its globals.
func (f *Function) SetEnv(env *Table) { f.env = env }

// newClosure makes a function of p, which the function in f defines.
func (l *State) newClosure(p *proto, f *frame) Value {
	closure := l.newFunction(f.fn.env, len(p.source.Upvalues))
	closure.proto = p
	for i, from := range p.source.Upvalues {
		if from.InStack {
			closure.upvalues[i] = l.capture(f.base + int(from.Index))
		} else {
			closure.upvalues[i] = f.fn.upvalues[from.Index]
		}
	}
	return closure.Value()
}

// capture returns the one open upvalue for a slot of the stack.
func (l *State) capture(index int) *upvalue {
	link := &l.open
	for *link != nil && (*link).index > index {
		link = &(*link).next
	}
	if *link == nil || (*link).index != index {
		*link = &upvalue{value: &l.stack[index], index: index, next: *link, owner: l.thread}
	}
	return *link
}

// closeUpvalues closes those open at index and above.
func (c *context) closeUpvalues(index int) {
	for c.open != nil && c.open.index >= index {
		u := c.open
		c.open = u.next
		u.closed = *u.value
		u.value, u.next, u.owner = &u.closed, nil, nil
	}
}

// NextFunction returns Lua's next. A for loop over it, as pairs should start,
// runs without calling it.
func (l *State) NextFunction() Value { return l.next }

// IpairsIterator returns the function that ipairs should return. A for loop
// over it runs without calling it.
func (l *State) IpairsIterator() Value { return l.ipairs }

func nextEntry(l *State) int {
	key, value := l.Next(l.CheckTable(1), l.Arg(2))
	l.Push(key)
	if key.IsNil() {
		return 1
	}
	l.Push(value)
	return 2
}

func nextItem(l *State) int {
	i := l.CheckInt(2) + 1
	value := l.CheckTable(1).GetInt(i)
	if value.IsNil() {
		return 0
	}
	l.Push(Int(i))
	l.Push(value)
	return 2
}
