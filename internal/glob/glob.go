// Package glob matches the patterns of KEYS, SCAN, PSUBSCRIBE and CONFIG GET.
//
// Every pattern is valid. '*' stands for any bytes, '?' for one, '[...]' for
// one of a class and '\' takes the next byte literally. Matching allocates
// nothing, and its time is at most the product of the two lengths.
package glob

// maxStars is how many runs of '*' Redis follows before it reports no match.
// A run that ends the pattern does not count.
const maxStars = 1000

// Match reports whether pattern matches all of text; foldCase ignores the case
// of ASCII letters.
//
// As in Redis, only the empty pattern matches the empty text. Commands in
// which "*" also selects the empty key test for that pattern first.
func Match(pattern, text []byte, foldCase bool) bool {
	if len(text) == 0 {
		return len(pattern) == 0
	}
	// Everything between two stars has a fixed width, so the earliest place
	// where it fits is the best, and only the latest star needs retrying.
	var p, t, stars, retryP, retryT int
	for t < len(text) {
		if p < len(pattern) && pattern[p] == '*' {
			if p = skipStars(pattern, p); p == len(pattern) {
				return true
			}
			if stars++; stars > maxStars {
				return false
			}
			retryP, retryT = p, t
		}
		ok := false
		if p < len(pattern) {
			switch c := pattern[p]; c {
			case '?':
				p, ok = p+1, true
			case '[':
				p, ok = matchClass(pattern, p+1, text[t], foldCase)
			default:
				if p++; c == '\\' && p < len(pattern) {
					c = pattern[p]
					p++
				}
				ok = fold(c, foldCase) == fold(text[t], foldCase)
			}
		}
		switch {
		case ok:
			t++
		case stars == 0:
			return false
		default:
			retryT++
			p, t = retryP, retryT
		}
	}
	return skipStars(pattern, p) == len(pattern)
}

func skipStars(pattern []byte, p int) int {
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p
}

// matchClass tests c against the class whose body starts at pattern[p], and
// returns the index after the class. Redis's oddities are kept: an unclosed
// class runs to the end, a range may be reversed or end in ']', bytes in a
// range compare as signed, and an escaped member never folds.
func matchClass(pattern []byte, p int, c byte, foldCase bool) (next int, ok bool) {
	negated := p < len(pattern) && pattern[p] == '^'
	if negated {
		p++
	}
	folded := fold(c, foldCase)
	for p < len(pattern) {
		switch rest := pattern[p:]; {
		case rest[0] == ']':
			return p + 1, ok != negated
		case rest[0] == '\\' && len(rest) >= 2:
			ok = ok || rest[1] == c
			p += 2
		case len(rest) >= 3 && rest[1] == '-':
			low, high := rest[0], rest[2]
			if int8(low) > int8(high) {
				low, high = high, low
			}
			ok = ok || int8(fold(low, foldCase)) <= int8(folded) && int8(folded) <= int8(fold(high, foldCase))
			p += 3
		default:
			ok = ok || fold(rest[0], foldCase) == folded
			p++
		}
	}
	return p, ok != negated
}

func fold(c byte, foldCase bool) byte {
	if foldCase && c-'A' < 26 {
		return c + 'a' - 'A'
	}
	return c
}
