package compile

import (
	"math"

	"github.com/quoitdb/quoit/internal/lua/code"
)

// operator is a binary operator. It binds its right operand less tightly than
// its left if it associates to the right. The zero value is no operator.
type operator struct {
	op          code.Op // Test for "and" and "or"
	left, right int
	// inverse picks "or" over "and", "~=" over "==", ">" over "<" and ">=" over "<=".
	inverse bool
}

const unaryPrecedence = 8

var operators = [tokenEOF + 1]operator{
	tokenOr:     {code.Test, 1, 1, true},
	tokenAnd:    {code.Test, 2, 2, false},
	tokenEq:     {code.Eq, 3, 3, false},
	tokenNe:     {code.Eq, 3, 3, true},
	'<':         {code.Lt, 3, 3, false},
	'>':         {code.Lt, 3, 3, true},
	tokenLe:     {code.Le, 3, 3, false},
	tokenGe:     {code.Le, 3, 3, true},
	tokenConcat: {code.Concat, 5, 4, false},
	'+':         {code.Add, 6, 6, false},
	'-':         {code.Sub, 6, 6, false},
	'*':         {code.Mul, 7, 7, false},
	'/':         {code.Div, 7, 7, false},
	'%':         {code.Mod, 7, 7, false},
	'^':         {code.Pow, 10, 9, false},
}

// exits returns the exits that e takes when its truth is as given, then the others.
func (e *expr) exits(truth bool) (same, opposite *jumpList) {
	if truth {
		return &e.whenTrue, &e.whenFalse
	}
	return &e.whenFalse, &e.whenTrue
}

// exitWhen makes e take an exit if its truth is as given, and otherwise carry on here.
func (f *function) exitWhen(e *expr, truth bool) {
	f.read(e)
	var exit jumpList
	switch {
	case truth && (e.kind == exprNil || e.kind == exprFalse):
	case !truth && (e.kind == exprTrue || e.kind == exprNumber || e.kind == exprString):
	case e.kind == exprCompare:
		f.Code[e.index].A ^= uint8(flag(!truth))
		exit = e.branch
	case e.kind == exprResult && f.Code[e.index].Op == code.Not:
		negated := int(f.Code[e.index].B)
		f.Code, f.Lines = f.Code[:e.index], f.Lines[:e.index]
		f.emit(code.Test, negated, 0, flag(!truth))
		exit = f.jump()
	default:
		f.emit(code.TestSet, noRegister, f.loadBriefly(e), flag(truth))
		exit = f.jump()
	}
	same, opposite := e.exits(truth)
	*same = f.join(*same, exit)
	f.landHere(*opposite)
	*opposite = jumpList{}
}

func (f *function) unary(kind tokenKind, e *expr) {
	op := code.Len
	switch {
	case kind == tokenNot:
		f.not(e)
		return
	case kind == '-' && e.isNumeral():
		e.number = -e.number
		return
	case kind == '-':
		op = code.Unm
	}
	register := f.register(e)
	f.release(register)
	e.become(exprResult, f.emit(op, 0, register, 0))
}

func (f *function) not(e *expr) {
	f.read(e)
	switch e.kind {
	case exprNil, exprFalse:
		e.kind = exprTrue
	case exprTrue, exprNumber, exprString:
		e.kind = exprFalse
	case exprCompare:
		f.Code[e.index].A ^= 1
	default:
		e.become(exprResult, f.emit(code.Not, 0, f.loadBriefly(e), 0))
	}
	e.whenTrue, e.whenFalse = e.whenFalse, e.whenTrue
	dropValue := func(pc int) { f.deliver(pc, noRegister) }
	f.each(e.whenTrue, dropValue)
	f.each(e.whenFalse, dropValue)
}

// beginBinary deals with the left operand, before any code of the right one.
func (f *function) beginBinary(o operator, left *expr) {
	switch o.op {
	case code.Test:
		f.exitWhen(left, o.inverse)
	case code.Concat:
		f.push(left)
	case code.Eq, code.Lt, code.Le:
		f.operand(left)
	default:
		if !left.isNumeral() {
			f.operand(left)
		}
	}
}

// endBinary leaves the operation's result in left.
func (f *function) endBinary(o operator, left, right *expr) {
	switch o.op {
	case code.Test:
		f.read(right)
		early, _ := left.exits(o.inverse)
		late, _ := right.exits(o.inverse)
		*late = f.join(*late, *early)
		*left = *right
	case code.Concat:
		f.concat(left, right)
	case code.Eq, code.Lt, code.Le:
		f.compare(o, left, right)
	default:
		if left.isNumeral() && right.isNumeral() {
			if result := fold(o.op, left.number, right.number); !math.IsNaN(result) {
				left.number = result
				return
			}
		}
		f.arithmetic(o.op, left, right)
	}
}

func (f *function) arithmetic(op code.Op, left, right *expr) {
	c := f.operand(right)
	b := f.operand(left)
	f.release(b)
	f.release(c)
	left.become(exprResult, f.emit(op, 0, b, c))
}

// concat joins a whole chain of ".." in one instruction.
func (f *function) concat(left, right *expr) {
	f.settle(right)
	if right.kind == exprResult && f.Code[right.index].Op == code.Concat {
		f.releaseExpr(left)
		f.Code[right.index].B = uint16(left.index)
		left.become(exprResult, right.index)
		return
	}
	f.push(right)
	f.arithmetic(code.Concat, left, right)
}

func (f *function) compare(o operator, left, right *expr) {
	b, c := f.operand(left), f.operand(right)
	f.release(b)
	f.release(c)
	if o.inverse && o.op != code.Eq {
		b, c = c, b
	}
	left.become(exprCompare, f.emit(o.op, flag(!o.inverse || o.op != code.Eq), b, c))
	left.branch = f.jump()
}

// fold computes an operation on two numerals, or gives NaN to leave it until run time.
func fold(op code.Op, a, b float64) float64 {
	switch {
	case op == code.Add:
		return a + b
	case op == code.Sub:
		return a - b
	case op == code.Mul:
		return a * b
	case op == code.Div && b != 0:
		return a / b
	case op == code.Mod && b != 0:
		// The conversion forbids a fused multiply-add, which rounds differently.
		return a - float64(math.Floor(a/b)*b)
	case op == code.Pow && a == math.Trunc(a) && b == math.Trunc(b):
		// Only exact powers: how the others round is the machine's business.
		if power := math.Pow(a, b); a == 2 || b >= 0 && math.Abs(power) < 1<<53 {
			return power
		}
	}
	return math.NaN()
}
