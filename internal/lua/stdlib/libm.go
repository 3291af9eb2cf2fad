package stdlib

import "math"

// Go's logarithms and exponential are often one bit away from C's, which shows as soon as a script
// rounds: Go's Log10(1000) is below 3. These carry extra bits, so that like C's they nearly always give
// the nearest number. Products are wrapped in float64() to keep the compiler from fusing them.

// wide is the unevaluated sum of a number and its rounding error.
type wide struct{ hi, lo float64 }

func wideSum(a, b float64) wide {
	hi := a + b
	part := hi - a
	return wide{hi, (a - (hi - part)) + (b - part)}
}

func (a wide) add(b wide) wide {
	sum := wideSum(a.hi, b.hi)
	return wideSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) mul(b wide) wide {
	hi := float64(a.hi * b.hi)
	return wide{hi, math.FMA(a.hi, b.hi, -hi) + float64(a.hi*b.lo) + float64(a.lo*b.hi)}
}

// wideLog takes a positive, finite x.
func wideLog(x float64) wide {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m*2, exponent-1
	}
	// log m = 2s + 2s³/3 + 2s⁵/5 + ..., where s = (m-1)/(m+1).
	divisor := wideSum(m, 1)
	s := wide{hi: (m - 1) / divisor.hi}
	s.lo = (math.FMA(-s.hi, divisor.hi, m-1) - float64(s.hi*divisor.lo)) / divisor.hi
	square, tail := s.mul(s), 0.0
	for n := 27.0; n >= 5; n -= 2 {
		tail = float64((tail + 2/n) * square.hi)
	}
	twoThirds, ln2 := wide{2.0 / 3, 0x1.5555555555555p-55}, wide{math.Ln2, 0x1.abc9e3b39803fp-56}
	series := twoThirds.add(wide{hi: tail}).mul(square).add(wide{hi: 2}).mul(s)
	return ln2.mul(wide{hi: float64(exponent)}).add(series)
}

func isPositiveFinite(x float64) bool { return 0 < x && x <= math.MaxFloat64 }

func log(x float64) float64 {
	if !isPositiveFinite(x) {
		return math.Log(x)
	}
	return wideLog(x).hi
}

// log10 splits off the binary exponent as C libraries do, and so rounds as they do.
func log10(x float64) float64 {
	if !isPositiveFinite(x) {
		return math.Log(x)
	}
	const log2Hi, log2Lo = 0x1.34413509f6p-2, 0x1.9fef311f12b36p-42
	m, exponent := math.Frexp(x)
	if exponent > 0 {
		m, exponent = m*2, exponent-1
	}
	n := float64(exponent)
	return float64(n*log2Lo) + float64(math.Log10E*log(m)) + float64(n*log2Hi)
}

func exp(x float64) float64 {
	y := math.Exp(x)
	if !isPositiveFinite(y) {
		return y
	}
	back := wideLog(y)
	return math.FMA(y, x-back.hi-back.lo, y)
}

// asin and acos keep their precision near ±1, where Go's lose it.
func asin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }
func acos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }
