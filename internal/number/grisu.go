package number

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// Redis prints scores with Grisu2 (Loitsch, "Printing floating-point numbers
// quickly and accurately with integers", 2010). Its digits always read back as
// the same float but are not always the shortest, so strconv's differ for about
// one value in a thousand: Redis prints 1e23 as 99999999999999990000000.

// The cached powers of ten are 10^firstPower, 10^(firstPower+powerStep), ...
const (
	firstPower = -348
	powerStep  = 8
)

var cachedPowers = func() (powers [87]Long) {
	for i := range powers {
		powers[i] = scaleBig(big.NewInt(1), firstPower+i*powerStep)
	}
	return powers
}()

// powerFor returns a power of ten, and its decimal exponent, that scales a
// 64-bit mantissa × 2^exp to leave between 32 and 60 bits after the point.
func powerFor(exp int) (Long, int) {
	// Where two powers fit, this first guess settles which one Redis takes.
	i := (int(float64(-exp-len(cachedPowers))*(math.Ln2/math.Ln10)) - firstPower) / powerStep
	for {
		switch point := -(exp + cachedPowers[i].exp + 64); {
		case point > 60:
			i++
		case point < 32:
			i--
		default:
			return cachedPowers[i], firstPower + i*powerStep
		}
	}
}

// grisu2 returns the digits of a positive finite f, in the space of the empty
// buf, such that f reads as digits × 10^scale.
func grisu2(buf []byte, f float64) (digits []byte, scale int) {
	const hiddenBit = 1 << 52
	raw := math.Float64bits(f)
	mant, exp := raw%hiddenBit, -1074
	if biased := int(raw >> 52); biased > 0 {
		mant, exp = mant|hiddenBit, biased-1075
	}
	shift := bits.LeadingZeros64(mant)
	mid, halfGap := mant<<shift, uint64(1)<<(shift-1)
	low, high := mid-halfGap, mid+halfGap
	if mant == hiddenBit {
		low += halfGap / 2 // floats are twice as dense below a power of two
	}
	power, tens := powerFor(exp - shift)
	scaled := func(x uint64) uint64 {
		hi, lo := bits.Mul64(x, power.mant)
		return hi + lo>>63
	}
	// Each product may be off by one, so the interval is narrowed by as much.
	low, mid, high = scaled(low)+1, scaled(mid), scaled(high)-1
	kept, scale := shortestWithin(low, mid, high, uint(shift-exp-power.exp-64))
	return strconv.AppendUint(buf, kept, 10), scale - tens
}

// shortestWithin finds the decimal kept × 10^scale with the fewest digits
// between low and high, nearest to mid. All three have point fractional bits.
func shortestWithin(low, mid, high uint64, point uint) (kept uint64, scale int) {
	width, excess := high-low, high-mid
	unit := uint64(1) << point
	kept, rest := high>>point, high&(unit-1)
	if rest <= width {
		for kept >= 10 && rest+kept%10*unit <= width {
			rest += kept % 10 * unit
			kept, unit, scale = kept/10, unit*10, scale+1
		}
	} else {
		for ; rest >= width; scale-- {
			rest, width, excess = rest*10, width*10, excess*10
			kept, rest = kept*10+rest>>point, rest&(unit-1)
		}
	}
	for rest < excess && width-rest >= unit && (rest+unit < excess || excess-rest > rest+unit-excess) {
		kept, rest = kept-1, rest+unit
	}
	return kept, scale
}
