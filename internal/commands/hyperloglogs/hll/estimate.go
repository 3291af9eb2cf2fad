package hll

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// rankBits is how much of a hash is left once the register is chosen.
const rankBits = 64 - indexBits

// locate returns an element's register, and the value that it raises it to.
func locate(element []byte) (index int, value uint8) {
	h := murmur64A(element)
	return int(h % Registers), uint8(bits.TrailingZeros64(h>>indexBits|1<<rankBits)) + 1
}

// murmur64A is Austin Appleby's MurmurHash64A, with the seed that the format fixes.
func murmur64A(b []byte) uint64 {
	const seed, multiplier, shift = 0xadc83b19, 0xc6a4a7935bd1e995, 47
	h := seed ^ uint64(len(b))*multiplier
	for ; len(b) >= 8; b = b[8:] {
		k := binary.LittleEndian.Uint64(b) * multiplier
		h = (h ^ (k^k>>shift)*multiplier) * multiplier
	}
	if len(b) > 0 {
		for i, c := range b {
			h ^= uint64(c) << (8 * i)
		}
		h *= multiplier
	}
	h = (h ^ h>>shift) * multiplier
	return h ^ h>>shift
}

// histogram counts the registers that hold each value.
type histogram [64]int

// estimate is the improved estimator of Otmar Ertl, "New cardinality estimation
// algorithms for HyperLogLog sketches" (2017). The conversions to float64 keep
// products from being fused with sums, so every processor rounds alike.
func (h *histogram) estimate() int64 {
	const alpha = 1 / (2 * math.Ln2)
	sum := Registers * tau(float64(Registers-h[rankBits+1])/Registers)
	for value := rankBits; value > 0; value-- {
		sum = (float64(sum) + float64(h[value])) / 2
	}
	sum += float64(Registers * sigma(float64(h[0])/Registers))
	if n := math.Round(alpha * Registers * Registers / sum); n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64 // as Redis answers; only forged registers come here
}

// sigma corrects for the share x of registers that are empty.
func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + float64(x*weight)
		if next == sum {
			return sum
		}
		sum = next
	}
}

// tau corrects for the registers that are full, given the share x that are not.
func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - float64((1-x)*(1-x)*weight)
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}
