// Package libm has the functions of C's mathematics library for which Go's are not close enough.
//
// Go's powers and logarithms are often a bit away from C's, which shows as soon as a script rounds: Go's
// Log10(1000) and Pow(27, 1/3) are below 3. These carry extra bits, so that like C's they nearly always
// give the nearest number. Products are wrapped in float64() to keep the compiler from fusing them.
package libm

import "math"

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
	return wideSum(hi, math.FMA(a.hi, b.hi, -hi)+float64(a.hi*b.lo)+float64(a.lo*b.hi))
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

// Log is the natural logarithm.
func Log(x float64) float64 {
	if !isPositiveFinite(x) {
		return math.Log(x)
	}
	return wideLog(x).hi
}

// Log10 splits off the binary exponent as C libraries do, and so rounds as they do.
func Log10(x float64) float64 {
	if !isPositiveFinite(x) {
		return math.Log(x)
	}
	const log2Hi, log2Lo = 0x1.34413509f6p-2, 0x1.9fef311f12b36p-42
	m, exponent := math.Frexp(x)
	if exponent > 0 {
		m, exponent = m*2, exponent-1
	}
	n := float64(exponent)
	return float64(n*log2Lo) + float64(math.Log10E*Log(m)) + float64(n*log2Hi)
}

// Exp is e to the power x.
func Exp(x float64) float64 { return refine(math.Exp(x), wide{hi: x}) }

// refine corrects the last bits of y, given what its logarithm should be.
func refine(y float64, log wide) float64 {
	if !isPositiveFinite(y) {
		return y
	}
	back := wideLog(y)
	return math.FMA(y, (log.hi-back.hi)+(log.lo-back.lo), y)
}

// Pow is a to the power b. An invalid operation gives the NaN that C prints as "-nan".
func Pow(a, b float64) float64 {
	if math.IsNaN(a) && b != 0 {
		return a
	}
	if math.IsNaN(b) && a != 1 {
		return b
	}
	rough := math.Pow(a, b)
	switch size := math.Abs(rough); {
	case math.IsNaN(rough):
		return math.Copysign(rough, -1)
	case size < 1e-290 || size > 1e290 || size == 1:
		return rough
	case b == math.Trunc(b) && math.Abs(b) <= 1<<30:
		return wholePower(a, int(b))
	}
	return math.Copysign(refine(math.Abs(rough), wideLog(math.Abs(a)).mul(wide{hi: b})), rough)
}

func wholePower(a float64, exponent int) float64 {
	result, base := wide{hi: 1}, wide{hi: a}
	for bits := max(exponent, -exponent); bits > 0; bits >>= 1 {
		if bits&1 != 0 {
			result = result.mul(base)
		}
		base = base.mul(base)
	}
	if exponent >= 0 {
		return result.hi
	}
	q := 1 / result.hi
	return math.FMA(q, math.FMA(-q, result.hi, 1)-float64(q*result.lo), q)
}

// Asin keeps its precision near ±1, where Go's loses it.
func Asin(x float64) float64 { return math.Atan2(x, math.Sqrt((1-x)*(1+x))) }

// Acos keeps its precision near ±1, where Go's loses it.
func Acos(x float64) float64 { return math.Atan2(math.Sqrt((1-x)*(1+x)), x) }
