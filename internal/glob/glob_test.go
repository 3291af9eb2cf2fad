package glob

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	long := strings.Repeat("a", 5000)
	for _, c := range []struct {
		pattern, text string
		fold, want    bool
	}{
		{"", "", false, true},
		{"*", "", false, false},
		{"user:*", "user:", false, true},
		{"user:*", "USER:1", false, false},
		{"user:*", "USER:1", true, true},
		{"h?l*o", "hello", false, true},
		{"h[^e]llo", "hello", false, false},
		{"[z-a]", "m", false, true},
		{"[a-]", "_", false, true},
		{"[a-]", "-", false, false},
		{"[]", "]", false, false},
		{"[^]", "x", false, true},
		{"[^", "x", false, true},
		{"[", "[", false, false},
		{"[ab", "b", false, true},
		{`[\]]`, "]", false, true},
		{`[\A]`, "a", true, false},
		{"[A-C]", "b", true, true},
		{"[a-\xff]", "0", false, true},
		{"[a-\xff]", "b", false, false},
		{`\*`, "x", false, false},
		{`a\`, `a\`, false, true},
		{strings.Repeat("a*", 200) + "b", long, false, false},
		{strings.Repeat("*?", maxStars) + "*", long, false, true},
		{strings.Repeat("*?", maxStars+1) + "*", long, false, false},
	} {
		if got := Match([]byte(c.pattern), []byte(c.text), c.fold); got != c.want {
			t.Errorf("Match(%.40q, %.40q, %v) = %v", c.pattern, c.text, c.fold, got)
		}
	}
}

// naive tries every split at every star.
func naive(pattern, text []byte, foldCase bool) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '*':
		return naive(pattern[1:], text, foldCase) || len(text) > 0 && naive(pattern, text[1:], foldCase)
	case len(text) == 0:
		return false
	case pattern[0] == '?':
		return naive(pattern[1:], text[1:], foldCase)
	case pattern[0] == '[':
		next, ok := matchClass(pattern, 1, text[0], foldCase)
		return ok && naive(pattern[next:], text[1:], foldCase)
	case pattern[0] == '\\' && len(pattern) > 1:
		pattern = pattern[1:]
	}
	return fold(pattern[0], foldCase) == fold(text[0], foldCase) && naive(pattern[1:], text[1:], foldCase)
}

func compare(t *testing.T, pattern, text []byte, foldCase bool) {
	t.Helper()
	want := naive(pattern, text, foldCase) && (len(text) > 0 || len(pattern) == 0)
	if got := Match(pattern, text, foldCase); got != want {
		t.Fatalf("Match(%q, %q, %v) = %v", pattern, text, foldCase, got)
	}
}

func TestAgreesWithNaiveMatcher(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string) []byte {
		b := make([]byte, r.IntN(8))
		for i := range b {
			b[i] = alphabet[r.IntN(len(alphabet))]
		}
		return b
	}
	for i := range 200000 {
		compare(t, draw(`aabA***?[]^-\`), draw(`aaabA]\`), i%2 == 0)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add([]byte(`*[^a-c\]]?*x`), []byte("abczzx"), true)
	f.Fuzz(func(t *testing.T, pattern, text []byte, foldCase bool) {
		// The naive matcher is exponential.
		compare(t, pattern[:min(len(pattern), 12)], text[:min(len(text), 12)], foldCase)
	})
}
