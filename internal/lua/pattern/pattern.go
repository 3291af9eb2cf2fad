// Package pattern matches Lua 5.1's patterns against byte strings, in the C locale.
//
// A pattern is read as it is matched, so a malformed part is an error only once a search reaches it, as
// in Lua. Choices still to be tried are kept on a stack of at most [MaxChoices], never on Go's, and
// a search counts its steps, so that it can be interrupted and ends after [MaxSteps].
package pattern

import (
	"errors"
	"strings"
)

// The limits of one search.
const (
	// MaxCaptures is how many captures a pattern may have.
	MaxCaptures = 32
	// MaxChoices is how many quantifiers may be waiting to be retried, which is at most one for each
	// in the pattern.
	MaxChoices = 1 << 16
	// MaxSteps is how many pattern items a search may try. It takes several seconds.
	MaxSteps = 1 << 30
)

// The errors of a search, in Lua's words.
var (
	ErrEndsWithEscape    = errors.New("malformed pattern (ends with '%')")
	ErrMissingBracket    = errors.New("malformed pattern (missing ']')")
	ErrFrontier          = errors.New("missing '[' after '%f' in pattern")
	ErrUnbalanced        = errors.New("unbalanced pattern")
	ErrCaptureIndex      = errors.New("invalid capture index")
	ErrUnopenedCapture   = errors.New("invalid pattern capture")
	ErrUnfinishedCapture = errors.New("unfinished capture")
	ErrTooManyCaptures   = errors.New("too many captures")
	ErrTooComplex        = errors.New("pattern too complex")
)

// Pattern is a pattern ready to be searched for.
type Pattern struct {
	text     string
	prefix   int // text[:prefix] is plain text with which every match starts
	anchored bool
}

// Parse reads text as string.find, match and gsub do: a leading '^' anchors it.
func Parse(text string) Pattern {
	text, anchored := strings.CutPrefix(text, "^")
	p := ParseUnanchored(text)
	p.anchored = anchored
	return p
}

// ParseUnanchored reads text as string.gmatch does: a leading '^' stands for itself.
func ParseUnanchored(text string) Pattern {
	// Lua 5.1 takes a pattern for a C string.
	if end := strings.IndexByte(text, 0); end >= 0 {
		text = text[:end]
	}
	prefix := 0
	for prefix < len(text) && !isSpecial(text[prefix]) && text[prefix] != ')' {
		prefix++
	}
	if prefix > 0 && prefix < len(text) && isQuantifier(text[prefix]) {
		prefix--
	}
	return Pattern{text: text, prefix: prefix}
}

// Anchored reports whether p matches only where a search starts.
func (p Pattern) Anchored() bool { return p.anchored }

// IsPlain reports whether string.find takes text for plain text, zero bytes included.
func IsPlain(text string) bool {
	for i := 0; i < len(text) && text[i] != 0; i++ {
		if isSpecial(text[i]) {
			return false
		}
	}
	return true
}

func isSpecial(c byte) bool {
	switch c {
	case '^', '$', '.', '(', '[', '%':
		return true
	}
	return isQuantifier(c)
}

func isQuantifier(c byte) bool { return c == '*' || c == '+' || c == '-' || c == '?' }
