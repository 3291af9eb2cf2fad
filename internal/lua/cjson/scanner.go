package cjson

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/scratch"
)

type token uint8

const (
	badToken token = iota
	badNumber
	badEscape
	badUnicode
	unfinishedString
	stringToken
	numberToken
	booleanToken
	nullToken
	objectBegin
	objectEnd
	arrayBegin
	arrayEnd
	colon
	comma
	end
)

// String is what an error says was found.
func (t token) String() string {
	return [...]string{
		"invalid token", "invalid number", "invalid escape code", "invalid unicode escape code", "unexpected end of string",
		"T_STRING", "T_NUMBER", "T_BOOLEAN", "T_NULL",
		"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_COLON", "T_COMMA", "T_END",
	}[t]
}

var punctuation = [256]token{0: end, '{': objectBegin, '}': objectEnd, '[': arrayBegin, ']': arrayEnd, ':': colon, ',': comma}

// scanner splits JSON into tokens. As in Redis, a zero byte ends the input.
type scanner struct {
	*settings
	l     *lua.State
	input string
	pos   int

	// Of the last token:
	start     int // where it, or what is wrong with it, is
	number    float64
	escaped   bool   // a string's value is in unescaped, not between its quotes
	unescaped []byte // reused
}

func (s *scanner) byteAt(pos int) byte {
	if uint(pos) < uint(len(s.input)) {
		return s.input[pos]
	}
	return 0
}

func (s *scanner) next() token {
	c := s.byteAt(s.pos)
	for c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r') {
		s.pos++
		c = s.byteAt(s.pos)
	}
	s.start = s.pos
	switch {
	case punctuation[c] != badToken:
		s.pos++
		return punctuation[c]
	case c == '"':
		return s.scanString()
	case c == '-' || isDigit(c):
		return s.scanNumber()
	case s.skip("true") || s.skip("false"):
		return booleanToken
	case s.skip("null"):
		return nullToken
	case s.decodeInvalid == on && beyondJSON(s.input[s.pos:]):
		return s.scanNumber()
	default:
		return badToken
	}
}

func (s *scanner) skip(word string) bool {
	found := strings.HasPrefix(s.input[s.pos:], word)
	if found {
		s.pos += len(word)
	}
	return found
}

// plainRun is the text from pos up to the next quote, backslash or end.
func (s *scanner) plainRun(pos int) string {
	rest := s.input[pos:]
	for i := range len(rest) {
		if c := rest[i]; c == '"' || c == '\\' || c == 0 {
			return rest[:i]
		}
	}
	return rest
}

func (s *scanner) scanString() token {
	run := s.plainRun(s.pos + 1)
	s.pos += 1 + len(run)
	if s.escaped = s.byteAt(s.pos) != '"'; !s.escaped {
		s.pos++
		return stringToken
	}
	s.unescaped = s.unescaped[:0]
	for {
		s.l.Work(2)
		s.unescaped = append(scratch.Grow(s.l, s.unescaped, len(run)+utf8.UTFMax), run...)
		if s.skip(`"`) {
			return stringToken
		}
		if result := s.scanEscape(); result != stringToken {
			s.start = s.pos
			return result
		}
		run = s.plainRun(s.pos)
		s.pos += len(run)
	}
}

// scanEscape returns stringToken if the string goes on.
func (s *scanner) scanEscape() token {
	if s.byteAt(s.pos) != '\\' {
		return unfinishedString
	}
	letter := s.byteAt(s.pos + 1)
	if i := strings.IndexByte(escapeLetters, letter); i >= 0 {
		s.unescaped = append(s.unescaped, escapedBytes[i])
		s.pos += 2
		return stringToken
	}
	if letter != 'u' {
		return badEscape
	}
	r, width := s.codeUnit(s.pos), unitBytes
	if utf16.IsSurrogate(r) {
		if r, width = utf16.DecodeRune(r, s.codeUnit(s.pos+unitBytes)), 2*unitBytes; r == utf8.RuneError {
			return badUnicode
		}
	}
	if r < 0 {
		return badUnicode
	}
	s.unescaped = utf8.AppendRune(s.unescaped, r)
	s.pos += width
	return stringToken
}

const unitBytes = len(`\u0000`)

// codeUnit reads the \u escape at pos, or gives -1.
func (s *scanner) codeUnit(pos int) rune {
	if escape := s.input[pos:]; len(escape) >= unitBytes && escape[:2] == `\u` {
		if unit, err := strconv.ParseUint(escape[2:unitBytes], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}

// stringValue is the value of the last token, a string.
func (s *scanner) stringValue() lua.Value {
	if s.escaped {
		return s.l.NewBytes(s.unescaped)
	}
	return s.l.CopyString(s.quoted())
}

// quoted is what lies between the quotes of the last token, a string.
func (s *scanner) quoted() string { return s.input[s.start+1 : s.pos-1] }

func (s *scanner) scanNumber() token {
	rest := s.input[s.pos:]
	length := len(rest) - len(skipWhile(rest, isDigit))
	if length == 0 || punctuation[s.byteAt(s.pos+length)] == badToken {
		length = numeralLength(rest)
	}
	if length == 0 || s.decodeInvalid == off && beyondJSON(rest) {
		return badNumber
	}
	s.number, _ = lua.ParseNumber(rest[:length])
	s.pos += length
	return numberToken
}
