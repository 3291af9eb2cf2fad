package earth

import "math"

const (
	radiusMeters     = 6372797.560856
	radiansPerDegree = math.Pi / 180

	// Below smallAngle, a few terms of a series are exact to the last bit.
	smallAngle = 0.01
)

func radians(degrees float64) float64 { return float64(degrees * radiansPerDegree) }

// halfAngle returns half the difference of two coordinates, in radians.
func halfAngle(from, to float64) float64 { return (radians(to) - radians(from)) / 2 }

func meridianMeters(fromLat, toLat float64) float64 {
	return 2 * radiusMeters * math.Abs(halfAngle(fromLat, toLat))
}

// Meters returns the distance along the surface, by the haversine formula.
func Meters(a, b Point) float64 {
	return metersWith(a, b, math.Cos(radians(a.Lat))*math.Cos(radians(b.Lat)))
}

// metersWith is Meters given the product of the latitudes' cosines.
func metersWith(a, b Point, cosines float64) float64 {
	east := sin(halfAngle(a.Lon, b.Lon))
	if east == 0 {
		return meridianMeters(a.Lat, b.Lat)
	}
	return 2 * radiusMeters * asin(halfChord(east, sin(halfAngle(a.Lat, b.Lat)), cosines))
}

func halfChord(east, north, cosines float64) float64 {
	return math.Sqrt(min(float64(north*north)+float64(cosines*east*east), 1))
}

func sin(x float64) float64 {
	if math.Abs(x) > smallAngle {
		return math.Sin(x)
	}
	square := x * x
	return x + x*square*(-1.0/6+square*(1.0/120-square*(1.0/5040)))
}

func asin(x float64) float64 {
	if x > smallAngle {
		return math.Asin(x)
	}
	square := x * x
	return x + x*square*(1.0/6+square*(3.0/40+square*(5.0/112+square*(35.0/1152))))
}

// ExactMeters is Meters for when every digit shows. It is much slower, because it
// rounds each trigonometric function correctly, as C libraries nearly always do.
func ExactMeters(a, b Point) float64 {
	east := series(halfAngle(a.Lon, b.Lon), 1).high
	if east == 0 {
		return meridianMeters(a.Lat, b.Lat)
	}
	cosines := series(radians(a.Lat), 0).high * series(radians(b.Lat), 0).high
	chord := halfChord(east, series(halfAngle(a.Lat, b.Lat), 1).high, cosines)
	angle := math.Asin(chord)
	if chord < 1 { // one step of Newton's method
		sine := series(angle, 1)
		angle += (chord - sine.high - sine.low) / math.Cos(angle)
	}
	return 2 * radiusMeters * angle
}

// series sums the Taylor series that starts at x^power: 0 for the cosine, 1 for the sine.
func series(x float64, power int) wide {
	term := wide{high: 1}
	if power == 1 {
		term.high = x
	}
	sum := term
	for n := power + 1; math.Abs(term.high) > 0x1p-80*math.Abs(sum.high); n += 2 {
		term = term.times(x).times(-x).over(float64(n * (n + 1)))
		sum = sum.plus(term)
	}
	return sum
}

// wide is a number of about 106 bits: the nearest float64, and what that leaves.
type wide struct{ high, low float64 }

func exactSum(a, b float64) wide {
	sum := a + b
	fromB := sum - a
	return wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (w wide) plus(v wide) wide {
	sum := exactSum(w.high, v.high)
	return exactSum(sum.high, sum.low+w.low+v.low)
}

func (w wide) times(x float64) wide {
	product := float64(w.high * x)
	return exactSum(product, math.FMA(w.high, x, -product)+w.low*x)
}

func (w wide) over(x float64) wide {
	quotient := w.high / x
	return exactSum(quotient, (math.FMA(-quotient, x, w.high)+w.low)/x)
}
