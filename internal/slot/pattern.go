package slot

import "bytes"

// Matching returns the slots of the keys that a glob pattern can match: one, if all that
// decides it comes before any special character, and otherwise all.
func Matching(pattern []byte) Range {
	if special := bytes.IndexAny(pattern, `*?[\`); special >= 0 {
		pattern = pattern[:special]
		if _, rest, _ := bytes.Cut(pattern, []byte("{")); bytes.IndexByte(rest, '}') <= 0 {
			return Range{0, Count - 1}
		}
	}
	id := Of(pattern)
	return Range{id, id}
}
