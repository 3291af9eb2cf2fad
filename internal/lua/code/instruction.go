// Package code defines what the Lua compiler hands to the virtual machine:
// Lua 5.1's register instructions, and the prototypes that hold them.
//
// A prototype never changes once compiled, so any number of states may share
// it. Prototypes come only from the compiler, so the machine may trust every
// register, constant, upvalue and jump in them to be in range.
package code

// Instruction is one operation, its operands ready to use.
//
//	| Op: 1 | A: 1 | B: 2 | C: 4, signed |
//
// Wide operands (a constant's index, a jump's distance) are always in C.
type Instruction struct {
	Op Op
	A  uint8
	B  uint16
	C  int32
}

// ConstantBase divides the operands written RK below: a smaller one is a
// register, and any other is the constant at index operand-ConstantBase.
// Only the first 256 constants of a function are ever named this way.
const ConstantBase = 256

// Op is an operation. In the descriptions R is the registers, K the constants
// and U the upvalues, and pc has already moved past the instruction.
type Op uint8

// The operations. Eq, Lt, Le, Test, TestSet and TForLoop are always followed
// by a Jump, which they either take or skip. "Top" is the end of the values
// left by the instruction just before, a Call with C=0 or a Vararg with B=0.
const (
	Move      Op = iota // R[A] = R[B]
	LoadK               // R[A] = K[C]
	LoadBool            // R[A] = B != 0; if C != 0, pc++
	LoadNil             // R[A], ..., R[B] = nil
	GetUpval            // R[A] = U[B]
	GetGlobal           // R[A] = globals[K[C]]
	GetTable            // R[A] = R[B][RK(C)]
	SetGlobal           // globals[K[C]] = R[A]
	SetUpval            // U[B] = R[A]
	SetTable            // R[A][RK(B)] = RK(C)
	NewTable            // R[A] = a table with room for C items and B fields; see TableSize
	Self                // R[A+1] = R[B]; R[A] = R[B][RK(C)]
	Add                 // R[A] = RK(B) + RK(C)
	Sub                 // R[A] = RK(B) - RK(C)
	Mul                 // R[A] = RK(B) * RK(C)
	Div                 // R[A] = RK(B) / RK(C)
	Mod                 // R[A] = RK(B) % RK(C)
	Pow                 // R[A] = RK(B) ^ RK(C)
	Unm                 // R[A] = -R[B]
	Not                 // R[A] = not R[B]
	Len                 // R[A] = #R[B]
	Concat              // R[A] = R[B] .. ... .. R[C]
	Jump                // pc += C
	Eq                  // if (RK(B) == RK(C)) != (A != 0), pc++
	Lt                  // if (RK(B) < RK(C)) != (A != 0), pc++
	Le                  // if (RK(B) <= RK(C)) != (A != 0), pc++
	Test                // if truth(R[A]) != (C != 0), pc++
	TestSet             // if truth(R[B]) == (C != 0), R[A] = R[B]; otherwise pc++
	Call                // R[A], ..., R[A+C-2] = R[A](R[A+1], ..., R[A+B-1]); B=0: up to top; C=0: all results
	TailCall            // return R[A](R[A+1], ..., R[A+B-1]); B=0: up to top; a Return with B=0 follows
	Return              // close upvalues; return R[A], ..., R[A+B-2]; B=0: up to top
	ForLoop             // R[A] += R[A+2]; if R[A] has not passed R[A+1], pc += C and R[A+3] = R[A]
	ForPrep             // R[A] -= R[A+2]; pc += C
	TForLoop            // R[A+3], ..., R[A+2+C] = R[A](R[A+1], R[A+2]); if R[A+3] != nil, R[A+2] = R[A+3]; otherwise pc++
	SetList             // R[A][C+i] = R[A+i] for 1 <= i <= B; B=0: up to top
	Close               // close the upvalues of R[A] and above
	Closure             // R[A] = a function of Protos[C], capturing what its Upvalues describe
	Vararg              // R[A], ..., R[A+B-2] = ...; B=0: all of them
)

// TableSize rounds a constructor's count of items or fields up to four
// significant bits, as Lua 5.1 does. The room that a table starts with decides
// its length when it has holes, and its order of traversal, so scripts can tell.
// NewTable's operands are already rounded, and B stops at MaxFieldHint.
func TableSize(count int) int {
	shift := 0
	for count >= 16 {
		count = (count + 1) >> 1
		shift++
	}
	return count << shift
}

// MaxFieldHint is the most fields that NewTable asks room for.
const MaxFieldHint = 1 << 15
