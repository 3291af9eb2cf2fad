package lua

import "github.com/quoitdb/quoit/internal/lua/code"

// proto is a prototype made ready for one State.
type proto struct {
	code              []instruction // one for each of source.Code
	params, registers int
	constants         []Value
	protos            []*proto
	source            *code.Proto
	chunk             *chunk
}

// chunk accounts for the prototypes of one Load, which are counted together.
type chunk struct {
	bytes int
	mark  uint16
}

// Load returns a function that runs the main chunk p, with Globals as its
// environment. It may be called during a run or outside one.
func (l *State) Load(p *code.Proto) Value {
	ld := loader{names: l.names, strings: map[string]*object{}, chunk: &chunk{bytes: len(p.Source)}}
	main := ld.load(p)
	l.Charge(ld.chunk.bytes)
	f := l.newFunction(l.globals, 0)
	f.proto = main
	return f.Value()
}

// loader gives equal constants one object, so that they compare by address.
type loader struct {
	names, strings map[string]*object
	chunk          *chunk
}

// load recurses only as deep as the compiler let functions nest.
func (ld *loader) load(source *code.Proto) *proto {
	p := &proto{
		code:      make([]instruction, len(source.Code)),
		constants: make([]Value, len(source.Constants)),
		params:    source.Params,
		registers: source.Registers,
		source:    source,
		chunk:     ld.chunk,
	}
	ld.chunk.bytes += protoBytes + len(p.code)*instructionBytes + len(p.constants)*objectBytes + nameBytes(source)
	for i, c := range source.Constants {
		p.constants[i] = ld.constant(c)
		ld.chunk.bytes += len(c.String) // source keeps its own, even if another is shared
	}
	for pc := range p.code {
		p.code[pc] = p.specialise(pc)
	}
	for _, inner := range source.Protos {
		p.protos = append(p.protos, ld.load(inner))
	}
	return p
}

// nameBytes is what a function's variables keep alive for the sake of error texts.
func nameBytes(source *code.Proto) (bytes int) {
	for _, local := range source.Locals {
		bytes += objectBytes + len(local.Name)
	}
	for _, captured := range source.Upvalues {
		bytes += objectBytes + len(captured.Name)
	}
	return bytes
}

func (ld *loader) constant(c code.Constant) Value {
	switch c.Kind {
	case code.Boolean:
		return Bool(c.Boolean)
	case code.Number:
		return Number(c.Number)
	case code.String:
		if o := ld.names[c.String]; o != nil {
			return Value{p: o}
		}
		if ld.strings[c.String] == nil {
			ld.strings[c.String] = newHashedString(c.String)
			ld.chunk.bytes += objectBytes
		}
		return Value{p: ld.strings[c.String]}
	default:
		return Value{}
	}
}
