package compile

import (
	"fmt"

	"github.com/quoitdb/quoit/internal/lua/code"
)

// function is a prototype under construction.
type function struct {
	*code.Proto
	lex       *lexer
	enclosing *function

	constants map[code.Constant]int // 0 and -0 are one key, and so one constant, as in Lua 5.1
	active    []*variable           // locals in scope; the index is the register
	captured  []*variable           // the variable behind each of Upvalues
	block     *block

	free       int      // the first unused register; temporaries are a stack above active
	lastTarget int      // the latest pc that a jump may land on
	arriving   jumpList // jumps to the next instruction emitted
}

func (f *function) pc() int { return len(f.Code) }

func (f *function) emit(op code.Op, a, b, c int) int {
	f.land(f.arriving, f.pc())
	f.arriving = jumpList{}
	f.Code = append(f.Code, code.Instruction{Op: op, A: uint8(a), B: uint16(b), C: int32(c)})
	f.Lines = append(f.Lines, int32(f.lex.lastLine))
	return f.pc() - 1
}

// blameLine attributes the last instruction to line.
func (f *function) blameLine(line int) { f.Lines[f.pc()-1] = int32(line) }

// emitNil clears count registers, for nothing where they are known to be
// clear or the instruction before can be stretched over them.
func (f *function) emitNil(first, count int) {
	last := first + count - 1
	switch {
	case f.lastTarget >= f.pc():
	case f.pc() == 0:
		if first >= len(f.active) {
			return
		}
	default:
		if in := &f.Code[f.pc()-1]; in.Op == code.LoadNil && int(in.A) <= first && first <= int(in.B)+1 {
			in.B = max(in.B, uint16(last))
			return
		}
	}
	f.emit(code.LoadNil, first, last, 0)
}

func (f *function) checkLimit(count, limit int, what string) {
	if count <= limit {
		return
	}
	where := "main function"
	if f.LineDefined != 0 {
		where = fmt.Sprintf("function at line %d", f.LineDefined)
	}
	f.lex.fail(fmt.Sprintf("%s has more than %d %s", where, limit, what))
}

// growFrame makes the frame hold count registers past those in use.
func (f *function) growFrame(count int) {
	if f.free+count >= code.MaxRegisters {
		f.lex.syntaxError("function or expression too complex")
	}
	f.Registers = max(f.Registers, f.free+count)
}

// reserve takes count registers and returns the first.
func (f *function) reserve(count int) int {
	f.growFrame(count)
	f.free += count
	return f.free - count
}

// release gives back an operand's register, if it is a temporary.
func (f *function) release(operand int) {
	if len(f.active) <= operand && operand < code.ConstantBase {
		f.free--
	}
}

const errConstantOverflow = Error("constant table overflow")

func (f *function) constant(k code.Constant) int {
	index, known := f.constants[k]
	if !known {
		index = len(f.Constants)
		if index == MaxConstants {
			panic(errConstantOverflow)
		}
		f.constants[k] = index
		f.Constants = append(f.Constants, k)
	}
	return index
}

func (f *function) stringConstant(s string) expr {
	return expr{kind: exprString, index: f.constant(code.Constant{Kind: code.String, String: s})}
}
