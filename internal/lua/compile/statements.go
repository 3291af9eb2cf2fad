package compile

import (
	"slices"

	"github.com/quoitdb/quoit/internal/lua/code"
)

func (p *parser) atBlockEnd() bool {
	switch p.token.kind {
	case tokenElse, tokenElseif, tokenEnd, tokenUntil, tokenEOF:
		return true
	default:
		return false
	}
}

func (p *parser) statements() {
	p.descend()
	for isLast := false; !isLast && !p.atBlockEnd(); {
		isLast = p.at(tokenReturn) || p.at(tokenBreak)
		p.statement()
		p.accept(';')
		p.fn.free = len(p.fn.active)
	}
	p.ascend()
}

func (p *parser) scopedStatements() {
	p.openBlock(false)
	p.statements()
	p.closeBlock()
}

func (p *parser) statement() {
	switch line := p.line; {
	case p.accept(tokenIf):
		p.ifStatement(line)
	case p.accept(tokenWhile):
		p.whileLoop(line)
	case p.accept(tokenRepeat):
		p.repeatLoop(line)
	case p.accept(tokenFor):
		p.forLoop(line)
	case p.accept(tokenBreak):
		p.breakLoop()
	case p.accept(tokenDo):
		p.scopedStatements()
		p.expectClosing(tokenEnd, tokenDo, line)
	case p.accept(tokenFunction):
		p.functionStatement(line)
	case p.accept(tokenLocal):
		p.localStatement()
	case p.accept(tokenReturn):
		p.returnStatement()
	default:
		if e := p.chain(); e.kind == exprCall {
			p.fn.expand(&e, 0)
		} else {
			p.assignment(e)
		}
	}
}

// condition parses an expression, and returns the jumps taken if it is false.
func (p *parser) condition() jumpList {
	e := p.expression()
	p.fn.exitWhen(&e, false)
	return e.whenFalse
}

func (p *parser) ifStatement(line int) {
	f := p.fn
	var done jumpList
	for more := true; more; more = p.accept(tokenElseif) {
		skip := p.condition()
		p.expect(tokenThen)
		p.scopedStatements()
		if p.at(tokenElseif) || p.at(tokenElse) {
			done = f.join(done, f.jump())
		}
		f.landHere(skip)
	}
	if p.accept(tokenElse) {
		p.scopedStatements()
	}
	f.landHere(done)
	p.expectClosing(tokenEnd, tokenIf, line)
}

func (p *parser) functionStatement(line int) {
	target := p.resolve(p.name())
	for p.at('.') {
		p.namedField(&target)
	}
	isMethod := p.at(':')
	if isMethod {
		p.namedField(&target)
	}
	closure := p.functionBody(line, isMethod)
	p.fn.store(&target, &closure)
	p.fn.blameLine(line)
}

func (p *parser) localStatement() {
	f := p.fn
	isFunction := p.accept(tokenFunction)
	declared := p.declare(nil, p.name())
	if isFunction {
		register := f.reserve(1)
		p.activate(declared) // first, so that the function can call itself
		closure := p.functionBody(p.line, false)
		f.place(&closure, register)
		f.Locals[declared[0].record].StartPC = f.pc()
		return
	}
	for p.accept(',') {
		declared = p.declare(declared, p.name())
	}
	var last expr
	var count int
	if p.accept('=') {
		last, count = p.expressions()
	}
	f.pushAdjusted(&last, count, len(declared))
	p.activate(declared)
}

func (p *parser) returnStatement() {
	f := p.fn
	if p.atBlockEnd() || p.at(';') {
		f.emit(code.Return, 0, 1, 0)
		return
	}
	first := len(f.active)
	last, count := p.expressions()
	switch {
	case last.isMultiple():
		f.expand(&last, allValues)
		if last.kind == exprCall && count == 1 {
			f.Code[last.index].Op = code.TailCall
		}
		count = allValues
	case count == 1:
		first = f.register(&last)
	default:
		f.push(&last)
	}
	f.emit(code.Return, first, count+1, 0)
}

func (p *parser) assignment(first expr) {
	f := p.fn
	targets := p.targets(first)
	p.expect('=')
	last, count := p.expressions()
	if count == len(targets) {
		f.store(&targets[count-1], &last)
		targets = targets[:count-1]
	} else {
		f.pushAdjusted(&last, count, len(targets))
		f.free -= max(count-len(targets), 0)
	}
	for _, target := range slices.Backward(targets) {
		f.store(&target, &expr{kind: exprRegister, index: f.free - 1})
	}
}

func (p *parser) targets(first expr) []expr {
	targets := []expr{first}
	for {
		if !targets[len(targets)-1].isAssignable() {
			p.syntaxError("syntax error")
		}
		if !p.accept(',') {
			return targets
		}
		next := p.chain()
		if next.kind == exprLocal {
			p.fn.preserve(next.index, targets)
		}
		p.fn.checkLimit(len(targets), MaxSyntaxLevels-p.depth, "variables in assignment")
		targets = append(targets, next)
	}
}

// preserve gives a copy of a local to the earlier targets that index with it.
// Targets are stored last to first, so the local itself will have changed.
func (f *function) preserve(local int, earlier []expr) {
	used := false
	for i := range earlier {
		target := &earlier[i]
		if target.kind != exprField {
			continue
		}
		if target.index == local {
			target.index, used = f.free, true
		}
		if target.key == local {
			target.key, used = f.free, true
		}
	}
	if used {
		f.emit(code.Move, f.reserve(1), local, 0)
	}
}
