package lua

import (
	"math"

	"github.com/quoitdb/quoit/internal/lua/code"
)

// instruction is the quick form of a compiled instruction: one that knows which
// operands are registers, and carries its constant with it.
type instruction struct {
	op      quickOp
	a, b, c uint8
	x       int16 // the results that a call wants, or minus the length of a loop
	pc      int32
	k       Value
	// next follows unless a test holds or a loop goes round, when jump does.
	// Links cost the dispatch loop far less than indexes, which Go would check.
	next, jump *instruction
}

type quickOp uint8

// Operands are as in package code. In a name, R stands for a register and K for
// the constant k. A test or an opForEach also does the work of the jump after it.
const (
	opGeneral quickOp = iota // no quick form
	opMove
	opLoad // R[a] = k
	opGetUpval
	opSetUpval
	opGetGlobal
	opGetField // R[a] = R[b][k], for a string k
	opGetItem  // R[a] = R[b][k], for a number k
	opGetTable // R[a] = R[b][R[c]]
	opSetRR    // R[a][R[b]] = R[c]
	opSetRK    // R[a][R[b]] = k
	opSetKR    // R[a][k] = R[c]
	opSetKK    // R[a][k] = constants[c]
	opSelf
	opAddRR
	opAddRK
	opSubRR
	opSubRK
	opSubKR
	opMulRR
	opMulRK
	opDivRR
	opDivRK
	opDivKR
	opModRR
	opModRK
	opUnm
	opNot
	opLen
	opJump
	opLoop // a jump backward
	opEqRR
	opEqRK
	opLtRR
	opLtRK
	opLtKR
	opLeRR
	opLeRK
	opLeKR
	opTest
	opTestSet
	opCall    // with b arguments, for x results
	opReturn0 // no values
	opReturn1
	opForPrep
	opForLoop
	opForEach
)

// forms lists an operation's quick forms by where its constant is. An operation
// that commutes has the same form for both sides.
type forms struct{ rr, rk, kr quickOp }

func (p *proto) specialise(pc int) instruction {
	in := p.source.Code[pc]
	quick := instruction{a: in.A, b: uint8(in.B), c: uint8(in.C), pc: int32(pc)}
	p.link(&quick, in, pc)
	switch in.Op {
	case code.LoadK:
		quick.op, quick.k = opLoad, p.constants[in.C]
	case code.LoadBool:
		quick.op, quick.k = opLoad, Bool(in.B != 0)
	case code.LoadNil:
		if uint16(in.A) == in.B {
			quick.op = opLoad
		}
	case code.GetGlobal:
		quick.op, quick.k = opGetGlobal, p.constants[in.C]
	case code.GetTable, code.Self:
		quick.op, quick.k = p.specialiseGet(in)
	case code.SetTable:
		quick.op, quick.k = p.specialiseSet(in)
	case code.Jump:
		if quick.op = opJump; in.C < 0 {
			quick.op = opLoop
		}
	case code.Call:
		if in.B != 0 {
			quick.op, quick.b, quick.x = opCall, uint8(in.B-1), int16(in.C-1)
		}
	case code.Return:
		if in.B == 1 || in.B == 2 {
			quick.op = opReturn0 + quickOp(in.B-1)
		}
	case code.TForLoop:
		if in.C <= 2 {
			quick.op = opForEach
		}
	default:
		p.specialiseOperands(in, &quick)
	}
	return quick
}

// link says what follows the instruction at pc. Only loops lead backward, so
// that they alone need count instructions.
func (p *proto) link(quick *instruction, in code.Instruction, pc int) {
	next, jump := pc+1, pc+1+int(in.C)
	switch in.Op {
	case code.LoadBool, code.ForPrep:
		next = jump
	case code.Jump, code.ForLoop:
		if jump > pc {
			next = jump
		}
	case code.TForLoop:
		jump = pc + 2 + int(p.source.Code[pc+1].C)
	case code.Eq, code.Lt, code.Le, code.Test, code.TestSet:
		next, jump = pc+2, pc+1+max(int(p.source.Code[pc+1].C)+1, 0)
	default:
		jump = next
	}
	if last := len(p.code) - 1; pc < last {
		quick.next, quick.jump = &p.code[next], &p.code[jump]
	}
	quick.x = int16(max(min(jump-pc-1, 0), math.MinInt16))
}

func (p *proto) specialiseGet(in code.Instruction) (quickOp, Value) {
	key, constant := p.constantAt(int(in.C))
	switch {
	case in.Op == code.Self && key.isString():
		return opSelf, key
	case in.Op == code.Self:
	case !constant:
		return opGetTable, key
	case key.isString():
		return opGetField, key
	case key.isNumber():
		return opGetItem, key
	}
	return opGeneral, key
}

func (p *proto) specialiseSet(in code.Instruction) (quickOp, Value) {
	key, constantKey := p.constantAt(int(in.B))
	value, constantValue := p.constantAt(int(in.C))
	switch {
	case constantKey && constantValue:
		return opSetKK, key
	case constantKey:
		return opSetKR, key
	case constantValue:
		return opSetRK, value
	}
	return opSetRR, value
}

// specialiseOperands leaves the one register of a form with a constant in b.
func (p *proto) specialiseOperands(in code.Instruction, quick *instruction) {
	choice := formsOf(in.Op)
	if choice.rk == opGeneral {
		quick.op = choice.rr
		return
	}
	left, constantLeft := p.constantAt(int(in.B))
	right, constantRight := p.constantAt(int(in.C))
	switch {
	case !constantLeft && !constantRight:
		quick.op = choice.rr
	case !constantLeft && (right.isNumber() || in.Op == code.Eq):
		quick.op, quick.k = choice.rk, right
	case !constantRight && (left.isNumber() || in.Op == code.Eq):
		quick.op, quick.k, quick.b = choice.kr, left, quick.c
	}
}

func formsOf(op code.Op) forms {
	return [code.Vararg + 1]forms{
		code.Move:     {rr: opMove},
		code.GetUpval: {rr: opGetUpval},
		code.SetUpval: {rr: opSetUpval},
		code.Add:      {opAddRR, opAddRK, opAddRK},
		code.Sub:      {opSubRR, opSubRK, opSubKR},
		code.Mul:      {opMulRR, opMulRK, opMulRK},
		code.Div:      {opDivRR, opDivRK, opDivKR},
		code.Mod:      {opModRR, opModRK, opGeneral},
		code.Unm:      {rr: opUnm},
		code.Not:      {rr: opNot},
		code.Len:      {rr: opLen},
		code.Eq:       {opEqRR, opEqRK, opEqRK},
		code.Lt:       {opLtRR, opLtRK, opLtKR},
		code.Le:       {opLeRR, opLeRK, opLeKR},
		code.Test:     {rr: opTest},
		code.TestSet:  {rr: opTestSet},
		code.ForPrep:  {rr: opForPrep},
		code.ForLoop:  {rr: opForLoop},
	}[op]
}

// constantAt returns the constant that an RK operand names, if it names one.
func (p *proto) constantAt(operand int) (Value, bool) {
	if operand < code.ConstantBase {
		return Value{}, false
	}
	return p.constants[operand-code.ConstantBase], true
}
