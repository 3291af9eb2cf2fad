package compile

import "github.com/quoitdb/quoit/internal/lua/code"

func (p *parser) expression() expr { return p.binding(0) }

// binding parses an expression whose operators all bind more tightly than floor.
func (p *parser) binding(floor int) expr {
	p.descend()
	var left expr
	if kind := p.token.kind; kind == tokenNot || kind == '-' || kind == '#' {
		p.advance()
		left = p.binding(unaryPrecedence)
		p.fn.unary(kind, &left)
	} else {
		left = p.term()
	}
	for o := operators[p.token.kind]; o.left > floor; o = operators[p.token.kind] {
		p.advance()
		p.fn.beginBinary(o, &left)
		right := p.binding(o.right)
		p.fn.endBinary(o, &left, &right)
	}
	p.ascend()
	return left
}

// expressions parses a list, pushing all but its last expression.
func (p *parser) expressions() (last expr, count int) {
	last, count = p.expression(), 1
	for p.accept(',') {
		p.fn.push(&last)
		last = p.expression()
		count++
	}
	return last, count
}

func (p *parser) term() (e expr) {
	switch p.token.kind {
	case tokenNumber:
		e = expr{kind: exprNumber, number: p.token.number}
	case tokenString:
		e = p.fn.stringConstant(p.token.text)
	case tokenNil:
		e.kind = exprNil
	case tokenTrue:
		e.kind = exprTrue
	case tokenFalse:
		e.kind = exprFalse
	case tokenDots:
		if !p.fn.IsVararg {
			p.syntaxError("cannot use '...' outside a vararg function")
		}
		p.fn.NeedsArg = false
		e.become(exprVararg, p.fn.emit(code.Vararg, 0, 1, 0))
	case '{':
		return p.constructor()
	case tokenFunction:
		p.advance()
		return p.functionBody(p.line, false)
	default:
		return p.chain()
	}
	p.advance()
	return e
}

// chain parses a name or a parenthesis, and the fields and calls that follow it.
func (p *parser) chain() expr {
	e := p.chainStart()
	for {
		switch p.token.kind {
		case '.':
			p.namedField(&e)
		case '[':
			p.fn.register(&e)
			key := p.bracketedKey()
			p.fn.index(&e, &key)
		case ':':
			p.method(&e)
			p.call(&e)
		case '(', '{', tokenString:
			p.fn.push(&e)
			p.call(&e)
		default:
			return e
		}
	}
}

func (p *parser) chainStart() expr {
	if p.at(tokenName) {
		return p.resolve(p.name())
	}
	line := p.line
	if !p.accept('(') {
		p.syntaxError("unexpected symbol")
	}
	e := p.expression()
	p.expectClosing(')', '(', line)
	p.fn.read(&e)
	return e
}

func (p *parser) namedField(table *expr) {
	p.fn.register(table)
	p.advance()
	key := p.fn.stringConstant(p.name())
	p.fn.index(table, &key)
}

func (p *parser) bracketedKey() expr {
	p.advance()
	key := p.expression()
	p.fn.settle(&key)
	p.expect(']')
	return key
}

// method pushes the method that follows and then the object e, and makes e the method.
func (p *parser) method(e *expr) {
	f := p.fn
	p.advance()
	key := f.stringConstant(p.name())
	object := f.register(e)
	f.release(object)
	e.index = f.reserve(2)
	f.emit(code.Self, e.index, object, f.operand(&key))
	f.releaseExpr(&key)
}

// call parses the arguments of e, a function already pushed, and makes e the call.
func (p *parser) call(e *expr) {
	f, line, base := p.fn, p.line, e.index
	last := p.arguments()
	count := allValues
	if last.isMultiple() {
		f.expand(&last, allValues)
	} else {
		if last.kind != exprNone {
			f.push(&last)
		}
		count = f.free - base - 1
	}
	e.become(exprCall, f.emit(code.Call, base, count+1, 2))
	f.blameLine(line)
	f.free = base + 1
}

func (p *parser) arguments() (last expr) {
	if p.at('{') || p.at(tokenString) {
		return p.term()
	}
	line := p.line
	if !p.at('(') {
		p.syntaxError("function arguments expected")
	}
	if line != p.lastLine {
		p.syntaxError("ambiguous syntax (function call x new statement)")
	}
	p.advance()
	if !p.at(')') {
		last, _ = p.expressions()
	}
	p.expectClosing(')', '(', line)
	return last
}

func (p *parser) functionBody(line int, isMethod bool) expr {
	p.openFunction(line)
	p.expect('(')
	p.parameters(isMethod)
	p.expect(')')
	p.statements()
	p.fn.LastLineDefined = p.line
	p.expectClosing(tokenEnd, tokenFunction, line)
	inner := p.closeFunction()

	f := p.fn
	if len(f.Protos) == MaxConstants {
		panic(errConstantOverflow)
	}
	f.Protos = append(f.Protos, inner)
	return expr{kind: exprResult, index: f.emit(code.Closure, 0, 0, len(f.Protos)-1)}
}

func (p *parser) parameters(isMethod bool) {
	f := p.fn
	var declared []*variable
	if isMethod {
		declared = p.declare(declared, "self")
	}
	for more := !p.at(')'); more; more = !f.IsVararg && p.accept(',') {
		switch {
		case p.at(tokenName):
			declared = p.declare(declared, p.name())
		case p.accept(tokenDots):
			declared = p.declare(declared, "arg")
			f.IsVararg, f.NeedsArg = true, true
		default:
			p.syntaxError("<name> or '...' expected")
		}
	}
	p.activate(declared)
	f.Params = len(declared) - flag(f.IsVararg)
	f.reserve(len(declared))
}
