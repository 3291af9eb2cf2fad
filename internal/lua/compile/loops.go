package compile

import "github.com/quoitdb/quoit/internal/lua/code"

// controlRegisters is how many hidden locals a "for" loop has before its own.
const controlRegisters = 3

func (p *parser) breakLoop() {
	f := p.fn
	loop, captured := f.block, false
	for ; loop != nil && !loop.isLoop; loop = loop.enclosing {
		captured = captured || loop.captured
	}
	if loop == nil {
		p.syntaxError("no loop to break")
		return
	}
	if captured {
		f.emit(code.Close, loop.base, 0, 0)
	}
	loop.breaks = f.join(loop.breaks, f.jump())
}

func (p *parser) whileLoop(line int) {
	f := p.fn
	start := f.label()
	done := p.condition()
	p.openBlock(true)
	p.expect(tokenDo)
	p.scopedStatements()
	f.land(f.jump(), start)
	p.expectClosing(tokenEnd, tokenWhile, line)
	p.closeBlock()
	f.landHere(done)
}

func (p *parser) repeatLoop(line int) {
	f := p.fn
	start := f.label()
	p.openBlock(true)
	body := p.openBlock(false)
	p.statements()
	p.expectClosing(tokenUntil, tokenRepeat, line)
	again := p.condition()
	if body.captured {
		// The condition sees the body's locals, so each way out must close them.
		p.breakLoop()
		f.landHere(again)
		p.closeBlock()
		again = f.jump()
	} else {
		p.closeBlock()
	}
	f.land(again, start)
	p.closeBlock()
}

func (p *parser) forLoop(line int) {
	p.openBlock(true)
	switch name := p.name(); p.token.kind {
	case '=':
		p.numericFor(name, line)
	case ',', tokenIn:
		p.genericFor(name)
	default:
		p.syntaxError("'=' or 'in' expected")
	}
	p.expectClosing(tokenEnd, tokenFor, line)
	p.closeBlock()
}

func (p *parser) pushExpression() {
	e := p.expression()
	p.fn.push(&e)
}

func (p *parser) numericFor(name string, line int) {
	f, base := p.fn, p.fn.free
	declared := p.declare(nil, "(for index)", "(for limit)", "(for step)", name)
	p.expect('=')
	p.pushExpression()
	p.expect(',')
	p.pushExpression()
	if p.accept(',') {
		p.pushExpression()
	} else {
		f.push(&expr{kind: exprNumber, number: 1})
	}
	p.activate(declared[:controlRegisters])
	p.expect(tokenDo)
	prepare := f.emit(code.ForPrep, base, 0, 0)
	p.forBody(declared[controlRegisters:])
	f.aim(prepare, f.label())
	f.aim(f.emit(code.ForLoop, base, 0, 0), prepare+1)
	f.blameLine(line)
}

func (p *parser) genericFor(name string) {
	f, base := p.fn, p.fn.free
	declared := p.declare(nil, "(for generator)", "(for state)", "(for control)", name)
	for p.accept(',') {
		declared = p.declare(declared, p.name())
	}
	p.expect(tokenIn)
	line := p.line
	last, count := p.expressions()
	f.pushAdjusted(&last, count, controlRegisters)
	f.growFrame(controlRegisters) // the generator is called on copies of them
	f.free = base + controlRegisters
	p.activate(declared[:controlRegisters])
	p.expect(tokenDo)
	enter := f.jump()
	start := f.pc()
	p.forBody(declared[controlRegisters:])
	f.landHere(enter)
	f.emit(code.TForLoop, base, 0, len(declared)-controlRegisters)
	f.blameLine(line)
	f.land(f.jump(), start)
}

func (p *parser) forBody(declared []*variable) {
	p.openBlock(false)
	p.activate(declared)
	p.fn.reserve(len(declared))
	p.scopedStatements()
	p.closeBlock()
}
