package compile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/lua/code"
)

const endOfSource = -1

// lexer splits source into tokens. It reports errors by panicking with an Error.
type lexer struct {
	chunkName string
	source    []byte
	pos       int
	line      int // at pos
	lastLine  int // of the token before the current one

	token    token
	ahead    token
	hasAhead bool

	tokens int // read so far
	pause  func()

	words   map[string]word // keywords, and one copy of each name
	scratch []byte
}

type word struct {
	kind tokenKind
	text string
}

func newLexer(chunkName string, source []byte) *lexer {
	l := &lexer{chunkName: chunkName, source: source, line: 1, lastLine: 1, words: make(map[string]word, 48)}
	for kind := tokenAnd; kind <= tokenWhile; kind++ {
		l.words[kind.String()] = word{kind: kind}
	}
	return l
}

func (l *lexer) fail(message string) {
	panic(Error(fmt.Sprintf("%s:%d: %s", code.ChunkID(l.chunkName, code.SyntaxIDBytes), l.line, message)))
}

func (l *lexer) failNear(message string, near token) {
	if near.kind != 0 {
		text, _, _ := strings.Cut(near.String(), "\x00")
		message += " near '" + text + "'"
	}
	l.fail(message)
}

func (l *lexer) syntaxError(message string) { l.failNear(message, l.token) }

// advance makes the next token current.
func (l *lexer) advance() {
	if l.tokens++; l.tokens%TokensPerPause == 0 && l.pause != nil {
		l.pause()
	}
	l.lastLine = l.line
	if l.hasAhead {
		l.token, l.hasAhead = l.ahead, false
		return
	}
	l.token = l.scan()
}

// lookAhead may be called once for each current token.
func (l *lexer) lookAhead() tokenKind {
	l.ahead, l.hasAhead = l.scan(), true
	return l.ahead.kind
}

func (l *lexer) peek(offset int) int {
	if l.pos+offset >= len(l.source) {
		return endOfSource
	}
	return int(l.source[l.pos+offset])
}

// skipOne skips the next byte if it is in set. As in Lua, a zero byte is in every set.
func (l *lexer) skipOne(set string) bool {
	c := l.peek(0)
	if c == endOfSource || c != 0 && strings.IndexByte(set, byte(c)) < 0 {
		return false
	}
	l.pos++
	return true
}

func isDigit(c int) bool   { return '0' <= c && c <= '9' }
func isNewline(c int) bool { return c == '\n' || c == '\r' }
func isWordByte(c int) bool {
	return isDigit(c) || c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// skipNewline skips one line ending: LF, CR, CRLF or LFCR.
func (l *lexer) skipNewline() {
	if next := l.peek(1); isNewline(next) && next != l.peek(0) {
		l.pos++
	}
	l.pos++
	l.line++
}

func (l *lexer) skipWord() {
	for isWordByte(l.peek(0)) {
		l.pos++
	}
}

func (l *lexer) scan() token {
	for {
		switch c := l.peek(0); {
		case c == endOfSource:
			return token{kind: tokenEOF}
		case isNewline(c):
			l.skipNewline()
		case c == ' ' || c == '\t' || c == '\v' || c == '\f':
			l.pos++
		case c == '-' && l.peek(1) == '-':
			l.skipComment()
		case isDigit(c) || c == '.' && isDigit(l.peek(1)):
			return l.scanNumber()
		case isWordByte(c):
			return l.scanWord()
		case c == '"' || c == '\'':
			return l.scanQuoted()
		case c == '[' && (l.peek(1) == '[' || l.peek(1) == '='):
			return l.scanLongString()
		default:
			return token{kind: l.scanSymbol()}
		}
	}
}

func (l *lexer) scanSymbol() tokenKind {
	c := l.source[l.pos]
	l.pos++
	if c == '.' && l.skipOne(".") {
		if l.skipOne(".") {
			return tokenDots
		}
		return tokenConcat
	}
	if i := strings.IndexByte("=><~", c); i >= 0 && l.peek(0) == '=' {
		l.pos++
		return tokenEq + tokenKind(i)
	}
	return tokenKind(c)
}

func (l *lexer) scanWord() token {
	start := l.pos
	l.skipWord()
	w, known := l.words[string(l.source[start:l.pos])]
	if !known {
		w = word{tokenName, string(l.source[start:l.pos])}
		l.words[w.text] = w
	}
	return token{kind: w.kind, text: w.text}
}

func (l *lexer) scanNumber() token {
	start := l.pos
	for isDigit(l.peek(0)) || l.peek(0) == '.' {
		l.pos++
	}
	if l.skipOne("Ee") {
		l.skipOne("+-")
	}
	l.skipWord()
	t := token{kind: tokenNumber}
	t.text, _, _ = strings.Cut(string(l.source[start:l.pos]), "\x00")

	// Go's syntax differs from C's in allowing "_" and in requiring a hexadecimal exponent.
	numeral := t.text
	if strings.ContainsAny(numeral, "xX") && !strings.ContainsAny(numeral, "pP") {
		numeral += "p0"
	}
	var err error
	t.number, err = strconv.ParseFloat(numeral, 64)
	if errors.Is(err, strconv.ErrSyntax) || strings.Contains(numeral, "_") {
		l.failNear("malformed number", t)
	}
	return t
}

func (l *lexer) scanQuoted() token {
	quote := l.source[l.pos : l.pos+1]
	l.pos++
	l.scratch = l.scratch[:0]
	for {
		switch c := l.peek(0); {
		case c == int(quote[0]):
			l.pos++
			return token{kind: tokenString, text: string(l.scratch), opening: quote, closing: quote}
		case c == endOfSource:
			l.failNear("unfinished string", token{kind: tokenEOF})
		case isNewline(c):
			l.failInString("unfinished string", quote)
		case c == '\\':
			l.pos++
			l.scanEscape(quote)
		default:
			l.scratch = append(l.scratch, byte(c))
			l.pos++
		}
	}
}

func (l *lexer) failInString(message string, quote []byte) {
	l.failNear(message, token{kind: tokenString, text: string(l.scratch), opening: quote})
}

func (l *lexer) scanEscape(quote []byte) {
	c := l.peek(0)
	switch {
	case c == endOfSource:
		return
	case isNewline(c):
		l.skipNewline()
		c = '\n'
	case isDigit(c):
		c = 0
		for end := l.pos + 3; l.pos < end && isDigit(l.peek(0)); l.pos++ {
			c = c*10 + l.peek(0) - '0'
		}
		if c > 0xff {
			l.failInString("escape sequence too large", quote)
		}
	default:
		if i := strings.IndexByte("abfnrtv", byte(c)); i >= 0 {
			c = int("\a\b\f\n\r\t\v"[i])
		}
		l.pos++
	}
	l.scratch = append(l.scratch, byte(c))
}

// bracket measures the bracket at pos with the "=" signs after it, and
// reports whether a second such bracket follows, making it a long one.
func (l *lexer) bracket() (width int, long bool) {
	width = 1
	for l.peek(width) == '=' {
		width++
	}
	return width, l.peek(width) == l.peek(0)
}

func (l *lexer) skipComment() {
	l.pos += 2
	if width, long := l.bracket(); long && l.peek(0) == '[' {
		l.readLong(width, "unfinished long comment")
		return
	}
	for c := l.peek(0); c != endOfSource && !isNewline(c); c = l.peek(0) {
		l.pos++
	}
}

func (l *lexer) scanLongString() token {
	width, long := l.bracket()
	if !long {
		l.failNear("invalid long string delimiter", token{kind: tokenString, opening: l.source[l.pos:][:width]})
	}
	opening := l.source[l.pos:][:width+1]
	l.readLong(width, "unfinished long string")
	return token{kind: tokenString, text: string(l.scratch), opening: opening, closing: l.source[l.pos-width-1 : l.pos]}
}

// readLong moves past the long bracket at pos and its partner, leaving the text between in scratch.
func (l *lexer) readLong(width int, unfinished string) {
	l.pos += width + 1
	if isNewline(l.peek(0)) {
		l.skipNewline()
	}
	l.scratch = l.scratch[:0]
	for {
		c := l.peek(0)
		switch {
		case c == endOfSource:
			l.failNear(unfinished, token{kind: tokenEOF})
		case isNewline(c):
			l.skipNewline()
			l.scratch = append(l.scratch, '\n')
			continue
		case c == ']':
			if w, long := l.bracket(); long && w == width {
				l.pos += width + 1
				return
			}
		}
		l.scratch = append(l.scratch, byte(c))
		l.pos++
	}
}
