package lua

// event is a metamethod that the machine itself looks for.
type event uint8

const (
	eventAdd event = iota
	eventSub
	eventMul
	eventDiv
	eventMod
	eventPow
	eventUnm
	eventLen
	eventConcat
	eventEq
	eventLt
	eventLe
	eventIndex
	eventNewIndex
	eventCall
	eventCount
)

func eventNames() [eventCount]string {
	return [...]string{
		"__add", "__sub", "__mul", "__div", "__mod", "__pow", "__unm", "__len",
		"__concat", "__eq", "__lt", "__le", "__index", "__newindex", "__call",
	}
}

// maxIndexChain bounds the tables that one access follows through __index or
// __newindex.
const maxIndexChain = 100

// metatableOf returns where v's metatable is kept.
func (l *State) metatableOf(v Value) **Table {
	if v.p != nil {
		switch body := v.p.body.(type) {
		case *Table:
			return &body.meta
		case *userdata:
			return &body.meta
		}
	}
	return &l.typeMetatables[v.Type()]
}

// Metatable returns the metatable of v, or nil. It ignores __metatable.
func (l *State) Metatable(v Value) *Table { return *l.metatableOf(v) }

// SetMetatable sets or, given nil, removes the metatable of a table or userdata,
// or that of every value of v's type. It fails for a read-only table.
func (l *State) SetMetatable(v Value, meta *Table) {
	if t := v.AsTable(); t != nil {
		l.checkWritable(t)
	}
	*l.metatableOf(v) = meta
}

// Metafield returns the field of v's metatable with the given name, or nil.
func (l *State) Metafield(v Value, name string) Value {
	if meta := l.Metatable(v); meta != nil {
		return meta.GetField(name)
	}
	return Value{}
}

func (l *State) metamethod(v Value, e event) Value {
	if meta := l.Metatable(v); meta != nil {
		return meta.Get(l.events[e])
	}
	return Value{}
}

// eitherMetamethod returns a's metamethod, or else b's.
func (l *State) eitherMetamethod(a, b Value, e event) Value {
	if method := l.metamethod(a, e); !method.IsNil() {
		return method
	}
	return l.metamethod(b, e)
}

// callMetamethod is Call1 from the middle of an instruction or a Go function.
func (l *State) callMetamethod(method Value, args ...Value) Value {
	l.top = l.liveTop()
	return l.Call1(method, args...)
}

// Index returns v[key], as a script would find it.
func (l *State) Index(v, key Value) Value { return l.index(v, key, noRegister) }

func (l *State) index(v, key Value, register int) Value {
	l.countKey(key)
	for range maxIndexChain {
		t := v.AsTable()
		if t != nil {
			if found := t.Get(key); !found.IsNil() || t.meta == nil {
				return found
			}
		}
		method := l.metamethod(v, eventIndex)
		switch {
		case method.Type() == TypeFunction:
			return l.callMetamethod(method, v, key)
		case !method.IsNil():
			v, register = method, noRegister
		case t == nil:
			l.operandError(v, register, "index")
		default:
			return Value{}
		}
	}
	l.runtimeError("loop in gettable")
	return Value{}
}

// SetIndex does v[key] = value, as a script would.
func (l *State) SetIndex(v, key, value Value) { l.setIndex(v, key, value, noRegister) }

func (l *State) setIndex(v, key, value Value, register int) {
	l.countKey(key)
	for range maxIndexChain {
		var method Value
		if t := v.AsTable(); t != nil {
			l.checkWritable(t)
			// As in Lua 5.1, the key gets a place even if __newindex takes the value.
			slot := l.place(t, key)
			if slot.IsNil() && t.meta != nil {
				method = t.meta.Get(l.events[eventNewIndex])
			}
			if method.IsNil() {
				*slot = value
				return
			}
		} else if method = l.metamethod(v, eventNewIndex); method.IsNil() {
			l.operandError(v, register, "index")
		}
		if method.Type() == TypeFunction {
			l.callMetamethod(method, v, key, value)
			return
		}
		v, register = method, noRegister
	}
	l.runtimeError("loop in settable")
}

// countKey counts the work of comparing v, if it is a string, with another.
func (l *State) countKey(v Value) {
	if v.p != nil {
		l.budget -= len(v.p.text) / bytesPerInstruction
	}
}

// Equal reports whether a == b, as a script would find.
func (l *State) Equal(a, b Value) bool {
	l.countKey(a)
	if RawEqual(a, b) {
		return true
	}
	if t := a.Type(); t != b.Type() || t != TypeTable && t != TypeUserdata {
		return false
	}
	result, _ := l.compareBy(a, b, eventEq)
	return result
}

// Less reports whether a < b, as a script would find. Strings compare by bytes.
func (l *State) Less(a, b Value) bool {
	switch {
	case a.isNumber() && b.isNumber():
		return a.n < b.n
	case a.isString() && b.isString():
		l.countKey(a)
		return a.p.text < b.p.text
	}
	result, ok := l.compareBy(a, b, eventLt)
	if !ok {
		l.orderError(a, b)
	}
	return result
}

func (l *State) lessOrEqual(a, b Value) bool {
	switch {
	case a.isNumber() && b.isNumber():
		return a.n <= b.n
	case a.isString() && b.isString():
		return !l.Less(b, a)
	}
	if result, ok := l.compareBy(a, b, eventLe); ok {
		return result
	}
	greater, ok := l.compareBy(b, a, eventLt)
	if !ok {
		l.orderError(a, b)
	}
	return !greater
}

// compareBy calls the metamethod for e, if a and b share one and a type.
func (l *State) compareBy(a, b Value, e event) (result, ok bool) {
	method := l.metamethod(a, e)
	if method.IsNil() || a.Type() != b.Type() || !RawEqual(method, l.metamethod(b, e)) {
		return false, false
	}
	return l.callMetamethod(method, a, b).Truthy(), true
}

func (l *State) orderError(a, b Value) {
	first, second := a.Type().String(), b.Type().String()
	// Lua 5.1 tells the names apart by their third letters, so it takes a string
	// and a thread for two of a kind.
	if first[2] == second[2] {
		l.runtimeError("attempt to compare two " + first + " values")
	}
	l.runtimeError("attempt to compare " + first + " with " + second)
}
