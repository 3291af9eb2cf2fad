package lua

import (
	"strings"

	"github.com/quoitdb/quoit/internal/lua/code"
	"github.com/quoitdb/quoit/internal/lua/libm"
)

// arithmetic applies the operator of e to two RK operands.
func (l *State) arithmetic(f *frame, e event, left, right int) Value {
	a, b := l.operand(f, left), l.operand(f, right)
	x, leftOK := l.ToNumber(a)
	y, rightOK := l.ToNumber(b)
	if leftOK && rightOK {
		return Number(calculate(e, x, y))
	}
	method := l.eitherMetamethod(a, b, e)
	if method.IsNil() {
		if leftOK {
			a, left = b, right
		}
		l.operandError(a, left, "perform arithmetic on")
	}
	return l.callMetamethod(method, a, b)
}

func calculate(e event, x, y float64) float64 {
	switch e {
	case eventAdd:
		return x + y
	case eventSub:
		return x - y
	case eventMul:
		return x * y
	case eventDiv:
		return x / y
	case eventMod:
		return modulo(x, y)
	case eventPow:
		return libm.Pow(x, y)
	default:
		return -x
	}
}

func (l *State) compare(op code.Op, a, b Value) bool {
	switch op {
	case code.Eq:
		return l.Equal(a, b)
	case code.Lt:
		return l.Less(a, b)
	default:
		return l.lessOrEqual(a, b)
	}
}

// length is # for anything but a string. In Lua 5.1 a table has no __len.
func (l *State) length(v Value, register int) Value {
	if t := v.AsTable(); t != nil {
		return Int(t.Len())
	}
	method := l.metamethod(v, eventLen)
	if method.IsNil() {
		l.operandError(v, register, "get length of")
	}
	return l.callMetamethod(method, v, Value{})
}

func (v Value) isText() bool { return v.isNumber() || v.isString() }

// concat joins the registers first to last, from the right, each run of strings
// and numbers at once.
func (l *State) concat(f *frame, first, last int) Value {
	for last > first {
		operands := l.stack[f.base : f.base+last+1]
		start := last - 1
		var joined Value
		if operands[start].isText() && operands[last].isText() {
			for start > first && operands[start-1].isText() {
				start--
			}
			joined = l.join(operands[start:])
		} else {
			joined = l.concatBy(operands[start], operands[last], start)
		}
		l.stack[f.base+start], last = joined, start
	}
	return l.stack[f.base+first]
}

// concatBy calls __concat for a, which is in register, and b, in the next.
func (l *State) concatBy(a, b Value, register int) Value {
	method := l.eitherMetamethod(a, b, eventConcat)
	if method.IsNil() {
		if a.isText() {
			a, register = b, register+1
		}
		l.operandError(a, register, "concatenate")
	}
	return l.callMetamethod(method, a, b)
}

// join returns the concatenation of strings and numbers.
func (l *State) join(parts []Value) Value {
	mostBytes := 0
	for _, part := range parts {
		if mostBytes += len(part.p.text); part.isNumber() {
			mostBytes += maxNumberBytes
		}
	}
	if mostBytes > len(l.scratch) {
		return l.joinLong(parts, mostBytes)
	}
	text := l.scratch[:0]
	for _, part := range parts {
		if part.isNumber() {
			text = AppendNumber(text, part.n)
		} else {
			text = append(text, part.p.text...)
		}
	}
	return l.NewBytes(text)
}

func (l *State) joinLong(parts []Value, mostBytes int) Value {
	l.chargeString(mostBytes)
	var text strings.Builder
	text.Grow(mostBytes)
	for _, part := range parts {
		if part.isNumber() {
			text.Write(AppendNumber(l.scratch[:0], part.n))
		} else {
			text.WriteString(part.p.text)
		}
	}
	return l.wrapString(text.String())
}
