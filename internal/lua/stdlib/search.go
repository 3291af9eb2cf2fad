package stdlib

import (
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/pattern"
)

// A search is one string function's use of the library's matcher. Any call into a script may use the
// matcher too, so the captures of a match are read before that.
type search struct {
	l       *lua.State
	matcher *pattern.Matcher
	subject string
	match   pattern.Match
}

func (lib *library) newSearch(l *lua.State) (s search, patternText string) {
	s = search{l: l, matcher: &lib.matcher, subject: l.CheckString(1)}
	patternText = l.CheckString(2)
	l.Work(len(patternText))
	return s, patternText
}

// startOffset reads the third argument of find and match.
func (s *search) startOffset() int {
	return min(max(fromStart(s.l.OptInteger(3, 1), s.subject)-1, 0), len(s.subject))
}

func (s *search) find(p pattern.Pattern, from int) bool {
	if from > len(s.subject) {
		return false
	}
	match, found, err := s.matcher.Find(p, s.subject, from)
	check(s.l, err)
	s.match = match
	return found
}

// resumeOffset is where to look for the match after this one.
func (s *search) resumeOffset() int { return max(s.match.End, s.match.Start+1) }

func (s *search) matched() string { return s.subject[s.match.Start:s.match.End] }

func (s *search) capture(i int) lua.Value {
	c, err := s.matcher.Capture(s.match, i)
	check(s.l, err)
	if c.IsPosition {
		return lua.Int(c.Start + 1)
	}
	return s.l.CopyString(s.subject[c.Start:c.End])
}

// pushCaptures pushes at least atLeast values; the whole match stands in for a lack of captures.
func (s *search) pushCaptures(atLeast int) int {
	count := max(atLeast, s.matcher.Captures())
	for i := range count {
		s.l.Push(s.capture(i))
	}
	return count
}

func (lib *library) find(l *lua.State) int {
	s, text := lib.newSearch(l)
	from := s.startOffset()
	if l.Arg(4).Truthy() || pattern.IsPlain(text) {
		at := strings.Index(s.subject[from:], text)
		if at < 0 {
			l.Work((len(s.subject) - from) / bytesPerInstruction)
			return l.Return(lua.Nil())
		}
		l.Work(at / bytesPerInstruction)
		return returnPair(l, lua.Int(from+at+1), lua.Int(from+at+len(text)))
	}
	if !s.find(pattern.Parse(text), from) {
		return l.Return(lua.Nil())
	}
	return returnPair(l, lua.Int(s.match.Start+1), lua.Int(s.match.End)) + s.pushCaptures(0)
}

func (lib *library) match(l *lua.State) int {
	s, text := lib.newSearch(l)
	if !s.find(pattern.Parse(text), s.startOffset()) {
		return l.Return(lua.Nil())
	}
	return s.pushCaptures(1)
}

func (lib *library) gmatch(l *lua.State) int {
	s, text := lib.newSearch(l)
	p, from := pattern.ParseUnanchored(text), 0
	return l.Return(l.NewFunction(func(*lua.State) int {
		if !s.find(p, from) {
			return 0
		}
		from = s.resumeOffset()
		return s.pushCaptures(1)
	}, l.Arg(1), l.Arg(2)))
}

func (lib *library) gsub(l *lua.State) int {
	s, text := lib.newSearch(l)
	p, limit := pattern.Parse(text), l.OptInt(4, len(s.subject)+1)
	switch l.Arg(3).Type() {
	case lua.TypeNumber:
		l.CheckString(3)
	case lua.TypeString, lua.TypeFunction, lua.TypeTable:
	default:
		l.ArgError(3, "string/function/table expected")
	}
	if p.Anchored() {
		limit = min(limit, 1)
	}
	start := lib.text.mark()
	defer lib.text.release(start)
	count, copied := 0, 0
	for from := 0; count < limit && s.find(p, from); count++ {
		lib.text.add(s.subject[copied:s.match.Start])
		s.addReplacement(&lib.text, l.Arg(3))
		copied, from = s.match.End, s.resumeOffset()
	}
	if count == 0 {
		return returnPair(l, l.Arg(1), lua.Int(0))
	}
	lib.text.add(s.subject[copied:])
	return returnPair(l, lib.text.value(start), lua.Int(count))
}

func (s *search) addReplacement(out *buffer, with lua.Value) {
	if template, ok := with.AsString(); ok {
		s.addExpanded(out, template)
		return
	}
	var v lua.Value
	if with.Type() == lua.TypeTable {
		v = s.l.Index(with, s.capture(0))
	} else {
		s.l.Push(with)
		s.l.Call(s.pushCaptures(1), 1)
		v = s.l.Pop()
	}
	if !v.Truthy() {
		out.add(s.matched())
	} else if !out.addValue(v) {
		s.l.Errorf("invalid replacement value (a %s)", v.Type())
	}
}

// addExpanded adds template with the captures in place of %0 to %9.
func (s *search) addExpanded(out *buffer, template string) {
	for {
		plain, rest, found := strings.Cut(template, "%")
		out.add(plain)
		switch {
		case !found:
			return
		case rest == "":
			out.add("\x00") // Lua escapes the byte that ends its C string.
			return
		case rest[0] == '0':
			out.add(s.matched())
		case isDigit(rest[0]):
			out.addValue(s.capture(int(rest[0] - '1')))
		default:
			out.add(rest[:1])
		}
		template = rest[1:]
	}
}
