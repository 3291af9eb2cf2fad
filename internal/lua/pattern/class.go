package pattern

// itemEnd returns where the single-byte item at text[at] ends: a byte, an escape or a set.
func itemEnd(text string, at int) (int, error) {
	switch text[at] {
	case '%':
		if at+1 == len(text) {
			return 0, ErrEndsWithEscape
		}
		return at + 2, nil
	case '[':
		return setEnd(text, at+1)
	}
	return at + 1, nil
}

func setEnd(text string, at int) (int, error) {
	if at < len(text) && text[at] == '^' {
		at++
	}
	// The first member may be ']' itself.
	for at < len(text) {
		if text[at] == '%' {
			at++
		}
		at++
		if at < len(text) && text[at] == ']' {
			return at + 1, nil
		}
	}
	return 0, ErrMissingBracket
}

// accepts reports whether a well-formed item matches c.
func accepts(item string, c byte) bool {
	switch item[0] {
	case '.':
		return true
	case '%':
		return inClass(item[1], c)
	case '[':
		return inSet(item, c)
	}
	return item[0] == c
}

// inSet reports whether c is in set, which has its brackets.
func inSet(set string, c byte) bool {
	at, last, member := 1, len(set)-1, true
	if set[at] == '^' {
		at, member = 2, false
	}
	for at < last {
		var found bool
		switch {
		case set[at] == '%':
			found = inClass(set[at+1], c)
			at += 2
		case set[at+1] == '-' && at+2 < last:
			found = set[at] <= c && c <= set[at+2]
			at += 3
		default:
			found = set[at] == c
			at++
		}
		if found {
			return member
		}
	}
	return !member
}

const lowerBit = 'a' - 'A'

// inClass reports whether c matches '%' followed by name. A capital letter names the complement.
func inClass(name, c byte) bool {
	var in bool
	switch name | lowerBit {
	case 'a':
		in = isLetter(c)
	case 'c':
		in = c < ' ' || c == 0x7f
	case 'd':
		in = isDigit(c)
	case 'l':
		in = c-'a' < 26
	case 'p':
		in = ' ' < c && c < 0x7f && !isLetter(c) && !isDigit(c)
	case 's':
		in = c == ' ' || '\t' <= c && c <= '\r'
	case 'u':
		in = c-'A' < 26
	case 'w':
		in = isLetter(c) || isDigit(c)
	case 'x':
		in = isDigit(c) || (c|lowerBit)-'a' < 6
	case 'z':
		in = c == 0
	default:
		return name == c
	}
	return in == (name&lowerBit != 0)
}

func isLetter(c byte) bool { return (c|lowerBit)-'a' < 26 }

func isDigit(c byte) bool { return c-'0' < 10 }
