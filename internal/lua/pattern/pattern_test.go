package pattern

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// describe gives what string.match would: the captures joined by '|', "nil", or the error.
func describe(m *Matcher, text, subject string) string {
	match, found, err := m.Find(Parse(text), subject, 0)
	if err != nil {
		return err.Error()
	}
	if !found {
		return "nil"
	}
	var parts []string
	for i := range max(1, m.Captures()) {
		switch c, err := m.Capture(match, i); {
		case err != nil:
			return err.Error()
		case c.IsPosition:
			parts = append(parts, fmt.Sprint(c.Start+1))
		default:
			parts = append(parts, subject[c.Start:c.End])
		}
	}
	return strings.Join(parts, "|")
}

func TestFind(t *testing.T) {
	var m Matcher
	for _, c := range []struct{ pattern, subject, want string }{
		{"", "abc", ""},
		{"^b", "abc", "nil"},
		{"ab*c$", "abcac", "ac"},
		{"a$b", "a$b", "a$b"},
		{"(%a+)%s*=%s*(%d+)", " key = 12;", "key|12"},
		{"()b+()", "abbc", "2|4"},
		{"((a*)b?)ab", "aaab", "aa|aa"},
		{"([\"'])(.-)%1", `x'a"b'`, `'|a"b`},
		{"%b()", "f(a(b))c)", "(a(b))"},
		{"%f[%w]%w+%f[%z]", "one two", "two"},
		{"[]-]+", "a]-]b", "]-]"},
		{"[^%]]+", "]ab]", "ab"},
		{"a\x00b", "ac", "a"},
		{"x[", "abc", "nil"},
		{"a[", "abc", ErrMissingBracket.Error()},
		{"%", "", ErrEndsWithEscape.Error()},
		{"%fa", "", ErrFrontier.Error()},
		{"%b(", "", ErrUnbalanced.Error()},
		{"(a%1)", "a", ErrCaptureIndex.Error()},
		{"a)", "a", ErrUnopenedCapture.Error()},
		{"(a", "a", ErrUnfinishedCapture.Error()},
		{strings.Repeat("()", MaxCaptures+1), "", ErrTooManyCaptures.Error()},
		{strings.Repeat("a-", MaxChoices+1), "", ErrTooComplex.Error()},
	} {
		if got := describe(&m, c.pattern, c.subject); got != c.want {
			t.Errorf("%.40q in %q = %q, want %q", c.pattern, c.subject, got, c.want)
		}
	}
}

// Patterns without Lua's extras are regular expressions, which Go matches with the same preferences.
func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var generate func(depth int) string
	generate = func(depth int) string {
		text := ""
		for range 1 + random.IntN(3) {
			if depth > 0 && random.IntN(4) == 0 {
				text += "(" + generate(depth-1) + ")"
				continue
			}
			text += []string{"a", "b", ".", "[ab]", "[^a]"}[random.IntN(5)]
			text += []string{"", "", "*", "+", "-", "?"}[random.IntN(6)]
		}
		return text
	}
	var m Matcher
	for range 10000 {
		text := []string{"", "^"}[random.IntN(2)] + generate(2) + []string{"", "$"}[random.IntN(2)]
		subject := ""
		for range random.IntN(10) {
			subject += string("aabc"[random.IntN(4)])
		}
		want := "nil"
		if parts := regexp.MustCompile(strings.ReplaceAll(text, "-", "*?")).FindStringSubmatch(subject); parts != nil {
			want = strings.Join(parts[min(1, len(parts)-1):], "|")
		}
		if got := describe(&m, text, subject); got != want {
			t.Fatalf("%q in %q = %q, want %q", text, subject, got, want)
		}
	}
}

func TestPathologicalSearchEnds(t *testing.T) {
	p, subject := Parse(strings.Repeat("a*", 30)+"b"), strings.Repeat("a", 100)
	limited := Matcher{StepLimit: 100_000}
	if _, _, err := limited.Find(p, subject, 0); !errors.Is(err, ErrTooComplex) {
		t.Errorf("past the step limit: %v", err)
	}
	stop := errors.New("stop")
	interrupted := Matcher{Work: func(int) error { return stop }}
	if _, _, err := interrupted.Find(p, subject, 0); !errors.Is(err, stop) {
		t.Errorf("interrupted: %v", err)
	}
}

func TestWarmSearchAllocatesNothing(t *testing.T) {
	var m Matcher
	if n := testing.AllocsPerRun(10, func() { _, _, _ = m.Find(Parse("(%a+):(.-)$"), "user:12", 0) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzFind(f *testing.F) {
	for _, text := range []string{"(a*(.)%2)-$", "^%b()()", "%f[%w-][^]a-z%]]+", "(.-)%"} {
		f.Add(text, "(aa) bb")
	}
	f.Fuzz(func(t *testing.T, text, subject string) {
		m := Matcher{StepLimit: 100_000}
		match, found, err := m.Find(Parse(text), subject, 0)
		if err != nil || !found {
			return
		}
		for i := range max(1, m.Captures()) {
			c, err := m.Capture(match, i)
			if err == nil && !slices.IsSorted([]int{0, match.Start, c.Start, c.End, match.End, len(subject)}) {
				t.Fatalf("capture %v of match %v", c, match)
			}
		}
	})
}
