package spec

import (
	"fmt"
	"slices"
	"strings"
)

// ArgumentType is the kind of an Argument, as COMMAND DOCS spells it.
type ArgumentType string

// The kinds of argument. The last two hold other arguments.
const (
	ArgString   ArgumentType = "string"
	ArgInteger  ArgumentType = "integer"
	ArgDouble   ArgumentType = "double"
	ArgKey      ArgumentType = "key"
	ArgPattern  ArgumentType = "pattern"
	ArgUnixTime ArgumentType = "unix-time"
	ArgToken    ArgumentType = "pure-token"
	ArgOneOf    ArgumentType = "oneof"
	ArgBlock    ArgumentType = "block"
)

// Argument is a node in the grammar of a command's arguments.
type Argument struct {
	Name string
	Type ArgumentType
	// Token is a literal word that comes first, or is all of an ArgToken.
	Token string
	// KeySpec is, for an ArgKey, its place in the command's Keys.
	KeySpec  int
	Optional bool
	Multiple bool
	// MultipleToken means that Token is repeated along with the argument.
	MultipleToken bool
	Children      []Argument
}

// Arguments parses Syntax, which is written like this:
//
//	value           a string; "key" and "pattern" have the types they name
//	count:int       a typed value: int, double, time, key, pattern or string
//	NX              a literal: any word that does not start in lower case
//	EX seconds:int  a literal that introduces a value
//	A|B             a choice
//	(a b)  [a b]    a required group, an optional group
//	a...  (a b)...  one or more
//
// It panics if Syntax is malformed, which is a mistake in this package.
func (c *Command) Arguments() []Argument {
	spaced := strings.NewReplacer("(", " ( ", ")", " ) ", "[", " [ ", "]", " ] ", "|", " | ", "...", " ... ")
	p := syntaxParser{command: c, words: strings.Fields(spaced.Replace(c.Syntax)), keySpec: -1}
	arguments := p.sequence()
	p.expect("")
	return arguments
}

// Usage returns Syntax without its types, for people to read.
func (c *Command) Usage() string {
	usage := c.Syntax
	for _, t := range typeSuffixes {
		usage = strings.ReplaceAll(usage, t.suffix, "")
	}
	return usage
}

var typeSuffixes = [...]struct {
	suffix string
	means  ArgumentType
}{
	{":int", ArgInteger}, {":double", ArgDouble}, {":time", ArgUnixTime}, {":key", ArgKey}, {":pattern", ArgPattern},
	{":string", ArgString},
}

type syntaxParser struct {
	command *Command
	words   []string // those not yet read
	keySpec int      // the Key of the latest key argument
}

// peek returns the next word, or "" at the end.
func (p *syntaxParser) peek() string {
	if len(p.words) == 0 {
		return ""
	}
	return p.words[0]
}

// accept reads the next word if it is the one given.
func (p *syntaxParser) accept(word string) bool {
	if p.peek() != word {
		return false
	}
	p.words = p.words[min(1, len(p.words)):]
	return true
}

func (p *syntaxParser) expect(word string) {
	if !p.accept(word) {
		panic(fmt.Sprintf("spec: the syntax of %s has %q in place of %q", p.command.Name, p.peek(), word))
	}
}

// sequence reads arguments up to a bar, a closing bracket or the end.
func (p *syntaxParser) sequence() []Argument {
	var sequence []Argument
	for !slices.Contains([]string{"", "|", ")", "]"}, p.peek()) {
		next := p.item()
		if last := len(sequence) - 1; last >= 0 && introduces(sequence[last], next) {
			next.Token = sequence[last].Token
			sequence = sequence[:last]
		}
		sequence = append(sequence, next)
	}
	return sequence
}

func introduces(literal, next Argument) bool {
	return literal.Type == ArgToken && !literal.Optional && !standsApart(next)
}

// standsApart reports whether a literal before a would not belong to it.
func standsApart(a Argument) bool { return a.Optional || a.Token != "" }

func (p *syntaxParser) item() Argument {
	var a Argument
	switch {
	case p.accept("("):
		a = p.group(")")
	case p.accept("["):
		a = p.group("]")
		a.Optional = true
	default:
		a = p.word()
	}
	if p.accept("...") {
		a.Multiple, a.MultipleToken = true, a.Token != ""
	}
	return a
}

// group reads what stands between brackets, as one argument.
func (p *syntaxParser) group(closer string) Argument {
	choices := []Argument{block(p.sequence())}
	for p.accept("|") {
		choices = append(choices, block(p.sequence()))
	}
	p.expect(closer)
	return join(ArgOneOf, "-or-", choices)
}

// block makes one argument of a sequence. A literal that introduces nothing
// but required values, as in LIMIT offset count, belongs to them all.
func block(sequence []Argument) Argument {
	a := join(ArgBlock, "-", sequence)
	if len(sequence) > 1 && sequence[0].Token != "" && !sequence[0].Optional &&
		!slices.ContainsFunc(sequence[1:], standsApart) {
		a.Token, sequence[0].Token = sequence[0].Token, ""
	}
	return a
}

// join returns a lone argument as it is, and several under a parent.
func join(kind ArgumentType, separator string, children []Argument) Argument {
	if len(children) == 1 {
		return children[0]
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = child.Name
	}
	return Argument{Name: strings.Join(names, separator), Type: kind, Children: children}
}

func (p *syntaxParser) word() Argument {
	word := p.peek()
	p.accept(word)
	if word[0] < 'a' || word[0] > 'z' {
		return Argument{Name: strings.ToLower(word), Type: ArgToken, Token: word}
	}
	a := Argument{Name: word, Type: ArgString}
	for _, t := range typeSuffixes {
		if name, found := strings.CutSuffix(word, t.suffix); found {
			a.Name, a.Type = name, t.means
		}
	}
	if word == string(ArgKey) || word == string(ArgPattern) {
		a.Type = ArgumentType(word)
	}
	if a.Type == ArgKey {
		a.KeySpec = p.nextKeySpec()
	}
	return a
}

// nextKeySpec pairs key arguments with Keys in order. It passes over a Key that
// is no argument, and stays on the last, which may cover several.
func (p *syntaxParser) nextKeySpec() int {
	for i := p.keySpec + 1; i < len(p.command.Keys); i++ {
		if k := &p.command.Keys[i]; k.Index != 0 || k.locate != nil {
			p.keySpec = i
			break
		}
	}
	return p.keySpec
}
