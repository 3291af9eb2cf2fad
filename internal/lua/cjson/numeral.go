package cjson

import "strings"

func isDigit(c byte) bool    { return c-'0' < 10 }
func isHexDigit(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 6 }
func isWordByte(c byte) bool { return isDigit(c) || (c|0x20)-'a' < 26 || c == '_' }

// startsWith compares with a prefix in lower case, in either case.
func startsWith(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

func skipWhile(s string, is func(byte) bool) string {
	for s != "" && is(s[0]) {
		s = s[1:]
	}
	return s
}

func skipSign(s string) string {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:]
	}
	return s
}

// beyondJSON reports whether s starts like a number that C has and JSON lacks.
func beyondJSON(s string) bool {
	if s[0] == '+' {
		return true
	}
	s = skipSign(s)
	return len(s) > 1 && s[0] == '0' && isDigit(s[1]) || startsWith(s, "0x") || startsWith(s, "inf") || startsWith(s, "nan")
}

// numeralLength is how much of s C's strtod would take.
func numeralLength(s string) int {
	unsigned := skipSign(s)
	rest := skipNumeral(unsigned, isDigit, 'e')
	switch taken := len(unsigned) - len(rest); {
	case taken == 0:
		if rest = skipWord(unsigned); len(rest) == len(unsigned) {
			return 0
		}
	case taken == 1 && startsWith(unsigned, "0x"):
		if after := skipNumeral(unsigned[2:], isHexDigit, 'p'); len(after) < len(unsigned)-2 {
			rest = after
		}
	}
	return len(s) - len(rest)
}

// skipNumeral skips digits, with any point and exponent.
func skipNumeral(s string, is func(byte) bool, exponent byte) string {
	rest := skipWhile(s, is)
	digits := len(s) - len(rest)
	if rest != "" && rest[0] == '.' {
		rest = skipWhile(rest[1:], is)
		digits = len(s) - len(rest) - 1
	}
	if digits == 0 {
		return s
	}
	if rest != "" && rest[0]|0x20 == exponent {
		if power := skipSign(rest[1:]); power != "" && isDigit(power[0]) {
			return skipWhile(power, isDigit)
		}
	}
	return rest
}

// skipWord skips a name for infinity or NaN.
func skipWord(s string) string {
	if startsWith(s, "nan(") {
		if rest, closed := strings.CutPrefix(skipWhile(s[4:], isWordByte), ")"); closed {
			return rest
		}
	}
	for _, word := range [...]string{"infinity", "inf", "nan"} {
		if startsWith(s, word) {
			return s[len(word):]
		}
	}
	return s
}
