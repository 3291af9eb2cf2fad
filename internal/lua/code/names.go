package code

import "strings"

// Describe names the value that register holds just before the instruction at
// pc runs, for error texts. The kind is "local", "global", "field", "method"
// or "upvalue", or empty if the value has no name.
func (p *Proto) Describe(pc, register int) (kind, name string) {
	for {
		if name, ok := p.localName(pc, register); ok {
			return "local", name
		}
		in := p.lastWrite(pc, register)
		switch in.Op {
		case GetGlobal:
			return "global", p.Constants[in.C].String
		case GetTable:
			return "field", p.keyName(in.C)
		case Self:
			return "method", p.keyName(in.C)
		case GetUpval:
			return "upvalue", p.Upvalues[in.B].Name
		}
		if in.Op != Move || in.B >= uint16(in.A) {
			return "", ""
		}
		register = int(in.B)
	}
}

// DescribeCallee is Describe for the function that the instruction at pc
// calls. A metamethod has no name.
func (p *Proto) DescribeCallee(pc int) (kind, name string) {
	if in := p.Code[pc]; in.Op == Call || in.Op == TailCall || in.Op == TForLoop {
		return p.Describe(pc, int(in.A))
	}
	return "", ""
}

func (p *Proto) localName(pc, register int) (string, bool) {
	for _, local := range p.Locals {
		if local.StartPC > pc {
			break
		}
		if pc < local.EndPC {
			if register == 0 {
				return local.Name, true
			}
			register--
		}
	}
	return "", false
}

func (p *Proto) keyName(operand int32) string {
	if operand < ConstantBase || p.Constants[operand-ConstantBase].Kind != String {
		return "?"
	}
	name, _, _ := strings.Cut(p.Constants[operand-ConstantBase].String, "\x00")
	return name
}

// lastWrite finds the last instruction before end to set register, on the path
// that takes every forward jump not passing end. It is a Return if none does.
func (p *Proto) lastWrite(end, register int) Instruction {
	last := Instruction{Op: Return}
	for pc := 0; pc < end; pc++ {
		in := p.Code[pc]
		if in.writes(register) {
			last = in
		}
		if (in.Op == Jump || in.Op == ForPrep) && in.C > 0 && pc+int(in.C) < end {
			pc += int(in.C)
		}
	}
	return last
}

// writes counts a Test as a write, as Lua 5.1 does: "a or b" has no one name.
func (in Instruction) writes(register int) bool {
	a := int(in.A)
	switch in.Op {
	case SetGlobal, SetUpval, SetTable, Jump, Eq, Lt, Le, Return, SetList, Close:
		return false
	case LoadNil:
		return a <= register && register <= int(in.B)
	case Self:
		return register == a || register == a+1
	case TForLoop:
		return register >= a+2
	case Call, TailCall:
		return register >= a
	default:
		return register == a
	}
}

// The room, in bytes, that Lua 5.1 has for a chunk's name in each kind of error.
const (
	RuntimeIDBytes = 60
	SyntaxIDBytes  = 80
)

// ChunkID is how an error's position shows the chunk named source: the rest of
// a name starting with "=" or "@", and otherwise [string "its first line"].
func ChunkID(source string, roomBytes int) string {
	source, _, _ = strings.Cut(source, "\x00")
	if name, ok := strings.CutPrefix(source, "="); ok {
		return name[:min(len(name), roomBytes-1)]
	}
	if name, ok := strings.CutPrefix(source, "@"); ok {
		if keep := roomBytes - 8; len(name) > keep {
			return "..." + name[len(name)-keep:]
		}
		return name
	}
	keep := min(len(source), roomBytes-17)
	if end := strings.IndexAny(source[:keep], "\r\n"); end >= 0 {
		keep = end
	}
	if keep < len(source) {
		return `[string "` + source[:keep] + `..."]`
	}
	return `[string "` + source + `"]`
}
