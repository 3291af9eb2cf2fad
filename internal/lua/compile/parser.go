package compile

import "fmt"

// parser descends Lua's grammar, emitting code as it goes.
type parser struct {
	*lexer
	fn      *function
	visible map[string]*variable // what each name means here; nil for a global
	depth   int
}

func (p *parser) descend() {
	if p.depth++; p.depth > MaxSyntaxLevels {
		p.fail("chunk has too many syntax levels")
	}
}

func (p *parser) ascend() { p.depth-- }

func (p *parser) at(kind tokenKind) bool { return p.token.kind == kind }

func (p *parser) accept(kind tokenKind) bool {
	found := p.at(kind)
	if found {
		p.advance()
	}
	return found
}

func (p *parser) require(kind tokenKind) {
	if !p.at(kind) {
		p.syntaxError(fmt.Sprintf("'%s' expected", kind))
	}
}

func (p *parser) expect(kind tokenKind) {
	p.require(kind)
	p.advance()
}

// expectClosing expects the token that closes the opening one, which was on line.
func (p *parser) expectClosing(closing, opening tokenKind, line int) {
	if !p.at(closing) && line != p.line {
		p.syntaxError(fmt.Sprintf("'%s' expected (to close '%s' at line %d)", closing, opening, line))
	}
	p.expect(closing)
}

func (p *parser) name() string {
	name := p.token.text
	p.expect(tokenName)
	return name
}
