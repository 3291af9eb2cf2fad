package lua

import "github.com/quoitdb/quoit/internal/lua/code"

type proto struct {
	code              []code.Instruction
	params, registers int
	source            *code.Proto
	chunk             *chunk
}

type chunk struct {
	bytes int
	mark  uint16
}

// Load returns a function that runs the main chunk p, with Globals as its
// environment. It may be called during a run or outside one.
func (l *State) Load(p *code.Proto) Value {
	f := l.newFunction(l.globals, 0)
	f.proto = &proto{code: p.Code, params: p.Params, registers: p.Registers, source: p, chunk: &chunk{}}
	return f.Value()
}

func (l *State) execute() { l.runtimeError("the machine runs no instructions") }
