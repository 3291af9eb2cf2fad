package compile

import "github.com/quoitdb/quoit/internal/lua/code"

type exprKind uint8

const (
	exprNone exprKind = iota // an empty list
	exprNil
	exprFalse
	exprTrue
	exprNumber   // number
	exprString   // constant index
	exprLocal    // register index
	exprUpvalue  // upvalue index
	exprGlobal   // named by constant index
	exprField    // of the table in register index, at operand key
	exprCompare  // the comparison at pc index, which takes branch when it holds
	exprResult   // of the instruction at pc index, whose A is still to be chosen
	exprRegister // register index
	exprCall     // the Call at pc index
	exprVararg   // the Vararg at pc index
)

// expr is an expression whose last step is put off until its use is known, so
// that its value goes straight to where it is wanted.
type expr struct {
	kind   exprKind
	index  int
	key    int
	number float64
	branch jumpList
	// Early exits of "and" and "or", taken once the whole is known to be true or false.
	whenTrue, whenFalse jumpList
}

func (e *expr) hasExits() bool     { return !e.whenTrue.empty() || !e.whenFalse.empty() }
func (e *expr) isNumeral() bool    { return e.kind == exprNumber && !e.hasExits() }
func (e *expr) isMultiple() bool   { return e.kind == exprCall || e.kind == exprVararg }
func (e *expr) isAssignable() bool { return exprLocal <= e.kind && e.kind <= exprField }

func (e *expr) become(kind exprKind, index int) { e.kind, e.index = kind, index }

// literal is the value of a nil, boolean or number.
func (e *expr) literal() code.Constant {
	switch e.kind {
	case exprNil:
		return code.Constant{}
	case exprNumber:
		return code.Constant{Kind: code.Number, Number: e.number}
	default:
		return code.Constant{Kind: code.Boolean, Boolean: e.kind == exprTrue}
	}
}

// allValues is the count of values that stands for however many there are.
const allValues = -1

// expand makes a call or "..." yield count values, the first in a reserved register.
func (f *function) expand(e *expr, count int) {
	in := &f.Code[e.index]
	if e.kind == exprCall {
		in.C = int32(count + 1)
		return
	}
	in.A, in.B = uint8(f.reserve(1)), uint16(count+1)
}

// read turns a variable into its value, and a call or "..." into its first value.
func (f *function) read(e *expr) {
	switch e.kind {
	case exprLocal:
		e.kind = exprRegister
	case exprUpvalue:
		e.become(exprResult, f.emit(code.GetUpval, 0, e.index, 0))
	case exprGlobal:
		e.become(exprResult, f.emit(code.GetGlobal, 0, 0, e.index))
	case exprField:
		f.release(e.key)
		f.release(e.index)
		e.become(exprResult, f.emit(code.GetTable, 0, e.index, e.key))
	case exprCall:
		e.become(exprRegister, int(f.Code[e.index].A))
	case exprVararg:
		f.Code[e.index].B = 2
		e.kind = exprResult
	}
}

func (f *function) releaseExpr(e *expr) {
	if e.kind == exprRegister {
		f.release(e.index)
	}
}

// load puts the value that e has when it takes no exit in register.
// e has been read, and is not a comparison.
func (f *function) load(e *expr, register int) {
	switch e.kind {
	case exprNil:
		f.emitNil(register, 1)
	case exprFalse, exprTrue:
		f.emit(code.LoadBool, register, flag(e.kind == exprTrue), 0)
	case exprNumber:
		f.emit(code.LoadK, register, 0, f.constant(e.literal()))
	case exprString:
		f.emit(code.LoadK, register, 0, e.index)
	case exprResult:
		f.Code[e.index].A = uint8(register)
	case exprRegister:
		if e.index != register {
			f.emit(code.Move, register, e.index, 0)
		}
	}
	e.become(exprRegister, register)
}

// loadBriefly loads e into a register that only the next instruction may rely on.
func (f *function) loadBriefly(e *expr) int {
	if e.kind != exprRegister {
		f.load(e, f.reserve(1))
	}
	f.release(e.index)
	return e.index
}

// place puts e in register, whichever way it exits.
func (f *function) place(e *expr, register int) {
	f.read(e)
	isCompare := e.kind == exprCompare
	if isCompare {
		e.whenTrue = f.join(e.whenTrue, e.branch)
	} else {
		f.load(e, register)
	}
	if e.hasExits() {
		var loadFalse, loadTrue int
		if !f.allCarryValues(e.whenTrue) || !f.allCarryValues(e.whenFalse) {
			var loaded jumpList
			if !isCompare {
				loaded = f.jump()
			}
			loadFalse = f.emit(code.LoadBool, register, 0, 1)
			loadTrue = f.emit(code.LoadBool, register, 1, 0)
			f.landHere(loaded)
		}
		end := f.label()
		f.landValues(e.whenFalse, register, end, loadFalse)
		f.landValues(e.whenTrue, register, end, loadTrue)
	}
	*e = expr{kind: exprRegister, index: register}
}

// push puts e in a new temporary.
func (f *function) push(e *expr) {
	f.read(e)
	f.releaseExpr(e)
	f.place(e, f.reserve(1))
}

// register puts e in a register, unless it is in one already.
func (f *function) register(e *expr) int {
	f.read(e)
	if e.kind != exprRegister || e.hasExits() {
		f.push(e)
	}
	return e.index
}

// settle reads e and gathers its exits.
func (f *function) settle(e *expr) {
	f.read(e)
	if e.hasExits() {
		f.push(e)
	}
}

// operand makes e a register or one of the constants that an operand can name.
func (f *function) operand(e *expr) int {
	f.settle(e)
	switch e.kind {
	case exprNil, exprFalse, exprTrue, exprNumber:
		if len(f.Constants) < code.ConstantBase {
			// From here on only its index matters, as with a string.
			e.become(exprString, f.constant(e.literal()))
		}
	}
	if e.kind == exprString && e.index < code.ConstantBase {
		return code.ConstantBase + e.index
	}
	return f.register(e)
}

// index turns table, which is in a register, into one of its fields.
func (f *function) index(table, key *expr) {
	table.kind, table.key = exprField, f.operand(key)
}

func (f *function) store(target, value *expr) {
	switch target.kind {
	case exprLocal:
		if value.kind == exprCall {
			f.read(value)
		}
		f.releaseExpr(value)
		f.place(value, target.index)
		return
	case exprUpvalue:
		f.emit(code.SetUpval, f.register(value), target.index, 0)
	case exprGlobal:
		f.emit(code.SetGlobal, f.register(value), 0, target.index)
	case exprField:
		f.emit(code.SetTable, target.index, target.key, f.operand(value))
	}
	f.releaseExpr(value)
}

// pushAdjusted pushes last, the end of a list of have expressions, padding the
// list to want values. Any surplus stays on the stack.
func (f *function) pushAdjusted(last *expr, have, want int) {
	missing := want - have
	if last.isMultiple() {
		f.expand(last, max(missing+1, 0))
		f.reserve(max(missing, 0))
		return
	}
	if last.kind != exprNone {
		f.push(last)
	}
	if missing > 0 {
		f.emitNil(f.reserve(missing), missing)
	}
}

func flag(b bool) int {
	if b {
		return 1
	}
	return 0
}
