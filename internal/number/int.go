// Package number reads and writes numbers exactly as Redis does on amd64.
//
// Clients compare these texts byte for byte, and INCRBYFLOAT stores them, so
// the results are the same on every platform. Ordinary input allocates nothing.
package number

import "math"

// ParseInt reads an integer in its one canonical spelling: decimal, with no
// '+', spaces, leading zeroes or "-0".
func ParseInt(b []byte) (int64, bool) {
	negative := len(b) > 0 && b[0] == '-'
	if negative {
		b = b[1:]
	}
	// Nineteen digits cannot overflow a uint64.
	if len(b) == 0 || len(b) > 19 || b[0] == '0' && (negative || len(b) > 1) {
		return 0, false
	}
	var n uint64
	for _, c := range b {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + uint64(c)
	}
	switch {
	case negative && n <= -math.MinInt64:
		return int64(-n), true
	case n <= math.MaxInt64:
		return int64(n), true
	}
	return 0, false
}
