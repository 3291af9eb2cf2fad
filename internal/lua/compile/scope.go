package compile

import (
	"slices"

	"github.com/quoitdb/quoit/internal/lua/code"
)

// variable is a local variable.
type variable struct {
	owner    *function
	record   int // in owner.Locals
	register int
	block    *block    // nil in a function's outermost scope
	shadowed *variable // what the name meant before
}

func (v *variable) name() string { return v.owner.Locals[v.record].Name }

type block struct {
	enclosing *block
	base      int // the register of its first local
	isLoop    bool
	captured  bool // a closure uses one of its locals
	breaks    jumpList
}

func (p *parser) openFunction(line int) {
	p.fn = &function{
		Proto:      &code.Proto{Source: p.chunkName, LineDefined: line, Registers: 2},
		lex:        p.lexer,
		enclosing:  p.fn,
		constants:  map[code.Constant]int{},
		lastTarget: -1,
	}
}

func (p *parser) closeFunction() *code.Proto {
	f := p.fn
	p.dropLocals(0)
	f.emit(code.Return, 0, 1, 0)
	p.fn = f.enclosing
	// Prototypes are cached for long, so they shed the room left by growing.
	f.Code, f.Lines, f.Constants = slices.Clone(f.Code), slices.Clone(f.Lines), slices.Clone(f.Constants)
	return f.Proto
}

func (p *parser) openBlock(isLoop bool) *block {
	f := p.fn
	f.block = &block{enclosing: f.block, base: len(f.active), isLoop: isLoop}
	return f.block
}

func (p *parser) closeBlock() {
	f, b := p.fn, p.fn.block
	f.block = b.enclosing
	p.dropLocals(b.base)
	if b.captured {
		f.emit(code.Close, b.base, 0, 0)
	}
	f.free = b.base
	f.landHere(b.breaks)
}

// declare adds locals to those that a statement has declared so far. They are
// not in scope until activated.
func (p *parser) declare(declared []*variable, names ...string) []*variable {
	f := p.fn
	for _, name := range names {
		f.checkLimit(len(f.active)+len(declared)+1, MaxLocals, "local variables")
		if len(f.Locals) == MaxDeclaredLocals {
			panic(Error("too many local variables"))
		}
		declared = append(declared, &variable{owner: f, record: len(f.Locals)})
		f.Locals = append(f.Locals, code.Local{Name: name})
	}
	return declared
}

func (p *parser) activate(declared []*variable) {
	f := p.fn
	for _, v := range declared {
		v.register, v.block, v.shadowed = len(f.active), f.block, p.visible[v.name()]
		p.visible[v.name()] = v
		f.Locals[v.record].StartPC = f.pc()
		f.active = append(f.active, v)
	}
}

func (p *parser) dropLocals(base int) {
	f := p.fn
	for _, v := range slices.Backward(f.active[base:]) {
		f.Locals[v.record].EndPC = f.pc()
		p.visible[v.name()] = v.shadowed
	}
	f.active = f.active[:base]
}

func (p *parser) resolve(name string) expr {
	switch v := p.visible[name]; {
	case v == nil:
		return expr{kind: exprGlobal, index: p.fn.stringConstant(name).index}
	case v.owner == p.fn:
		return expr{kind: exprLocal, index: v.register}
	default:
		return expr{kind: exprUpvalue, index: p.fn.capture(v)}
	}
}

// capture returns the upvalue through which f reaches v, adding one to f and
// to each function in between if need be.
func (f *function) capture(v *variable) int {
	if index := slices.Index(f.captured, v); index >= 0 {
		return index
	}
	upvalue := code.Upvalue{Name: v.name(), InStack: v.owner == f.enclosing, Index: uint8(v.register)}
	if !upvalue.InStack {
		upvalue.Index = uint8(f.enclosing.capture(v))
	} else if v.block != nil {
		v.block.captured = true
	}
	f.checkLimit(len(f.captured)+1, MaxUpvalues, "upvalues")
	f.captured = append(f.captured, v)
	f.Upvalues = append(f.Upvalues, upvalue)
	return len(f.captured) - 1
}
