package lua

// ArgCheck calls ArgError unless ok.
func (l *State) ArgCheck(ok bool, i int, problem string) {
	if !ok {
		l.ArgError(i, problem)
	}
}

// CheckAny returns argument i, which may be nil but must have been given.
func (l *State) CheckAny(i int) Value {
	l.ArgCheck(i <= l.Top(), i, "value expected")
	return l.Arg(i)
}

// CheckType returns argument i, which must have type t.
func (l *State) CheckType(i int, t Type) Value {
	v := l.Arg(i)
	if v.Type() != t || i > l.Top() {
		l.TypeError(i, t.String())
	}
	return v
}

// CheckTable returns argument i, which must be a table.
func (l *State) CheckTable(i int) *Table {
	t := l.Arg(i).AsTable()
	if t == nil {
		l.TypeError(i, "table")
	}
	return t
}

// CheckNumber returns argument i, which must be a number or spell one.
func (l *State) CheckNumber(i int) float64 {
	v := l.Arg(i)
	if v.isNumber() {
		return v.n
	}
	n, ok := l.ToNumber(v)
	if !ok {
		l.TypeError(i, "number")
	}
	return n
}

// CheckInteger is CheckNumber truncated by [ToInteger], as luaL_checkinteger.
func (l *State) CheckInteger(i int) int64 { return ToInteger(l.CheckNumber(i)) }

// CheckInt is CheckInteger wrapped to 32 bits, as luaL_checkint.
func (l *State) CheckInt(i int) int { return int(int32(l.CheckInteger(i))) }

// CheckString returns argument i, which must be a string or a number. A number
// is replaced on the stack by its text.
func (l *State) CheckString(i int) string {
	v := l.Arg(i)
	if v.isNumber() {
		var buffer [maxNumberBytes]byte
		v = l.NewBytes(AppendNumber(buffer[:0], v.n))
		l.Args()[i-1] = v
	} else if !v.isString() {
		l.TypeError(i, "string")
	}
	return v.p.text
}

// OptNumber is CheckNumber, or fallback if the argument is nil or missing.
func (l *State) OptNumber(i int, fallback float64) float64 {
	return optional(l, i, fallback, (*State).CheckNumber)
}

// OptInteger is CheckInteger, or fallback if the argument is nil or missing.
func (l *State) OptInteger(i int, fallback int64) int64 {
	return optional(l, i, fallback, (*State).CheckInteger)
}

// OptInt is CheckInt, or fallback if the argument is nil or missing.
func (l *State) OptInt(i, fallback int) int {
	return optional(l, i, fallback, (*State).CheckInt)
}

// OptString is CheckString, or fallback if the argument is nil or missing.
func (l *State) OptString(i int, fallback string) string {
	return optional(l, i, fallback, (*State).CheckString)
}

func optional[T any](l *State, i int, fallback T, check func(*State, int) T) T {
	if l.Arg(i).IsNil() {
		return fallback
	}
	return check(l, i)
}

// ToNumber is [Value.ToNumber], counting the work of reading a long string.
func (l *State) ToNumber(v Value) (float64, bool) {
	if v.isString() {
		l.budget -= len(v.p.text)
	}
	return v.ToNumber()
}
