package compile

import "github.com/quoitdb/quoit/internal/lua/code"

// itemsPerBatch is how many of a constructor's items gather in registers before they are stored.
const itemsPerBatch = 50

// tableBuilder is the state of one table constructor.
type tableBuilder struct {
	*function
	table   int  // its register
	stored  int  // items already in the table
	waiting int  // items since, including last
	last    expr // an item not yet pushed, for the final one may have many values
	fields  int
}

func (p *parser) constructor() expr {
	f, line := p.fn, p.line
	pc := f.emit(code.NewTable, 0, 0, 0)
	table := expr{kind: exprResult, index: pc}
	f.push(&table)
	b := tableBuilder{function: f, table: table.index}
	p.expect('{')
	for !p.at('}') {
		b.pushLast()
		if b.waiting == itemsPerBatch {
			b.flush(b.waiting)
		}
		if p.at('[') || p.at(tokenName) && p.lookAhead() == '=' {
			p.keyedField(b.table)
			b.fields++
		} else {
			b.last = p.expression()
			b.waiting++
		}
		if !p.accept(',') && !p.accept(';') {
			break
		}
	}
	p.expectClosing('}', '{', line)
	b.finish()
	f.Code[pc].B = uint16(min(code.TableSize(b.fields), code.MaxFieldHint))
	f.Code[pc].C = int32(code.TableSize(b.stored))
	return table
}

func (p *parser) keyedField(table int) {
	f, free := p.fn, p.fn.free
	var key expr
	if p.at(tokenName) {
		key = f.stringConstant(p.name())
	} else {
		key = p.bracketedKey()
	}
	p.expect('=')
	keyOperand := f.operand(&key)
	value := p.expression()
	f.emit(code.SetTable, table, keyOperand, f.operand(&value))
	f.free = free
}

func (b *tableBuilder) pushLast() {
	if b.last.kind != exprNone {
		b.push(&b.last)
		b.last = expr{}
	}
}

// flush stores count waiting items, or with 0 all up to the top.
func (b *tableBuilder) flush(count int) {
	b.emit(code.SetList, b.table, count, b.stored)
	b.stored += b.waiting
	b.waiting = 0
	b.free = b.table + 1
}

func (b *tableBuilder) finish() {
	switch {
	case b.last.isMultiple():
		b.expand(&b.last, allValues)
		b.waiting--
		b.flush(0)
	case b.waiting > 0:
		b.pushLast()
		b.flush(b.waiting)
	}
}
