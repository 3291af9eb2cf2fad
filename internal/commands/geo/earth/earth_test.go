package earth

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomPoint(r *rand.Rand, around Point, degrees float64) Point {
	return Point{
		math.Remainder(around.Lon+(2*r.Float64()-1)*degrees, 360),
		min(max(around.Lat+(2*r.Float64()-1)*degrees, -maxLat), maxLat),
	}
}

func TestBoundsHoldEveryPointOfAnArea(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		center := randomPoint(r, Point{}, 180)
		score := randomPoint(r, center, math.Pow(10, 8*r.Float64()-6)).Score()
		p := PointOf(score)
		radius := Meters(center, p)
		for _, s := range []Shape{
			{radius, radius, 1, false},
			{Meters(p, Point{center.Lon, p.Lat}), meridianMeters(p.Lat, center.Lat), 1, true},
		} {
			a := NewArea(center, s)
			if meters, inside := a.Measure(score); !inside || meters != radius {
				t.Fatalf("%+v around %v misses %v on its edge", s, center, p)
			}
		}
	}
}

func TestSplitSharesOutABlocksCells(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		column, row := r.Uint32N(16), r.Uint32N(16)
		b := Block{cell{column: column, row: row}.bits(), cell{column: column + r.Uint32N(16), row: row + r.Uint32N(16)}.bits()}
		lower, upper, ok := b.Split()
		if ok == (b.first|1 == b.last|1) || ok && lower.last >= upper.first {
			t.Fatalf("%v gave %v, %v, %v", b, lower, upper, ok)
		}
		for bits := range uint64(1024) {
			if b.holds(bits) != (lower.holds(bits) || upper.holds(bits)) {
				t.Fatalf("%v and %v differ from %v at %d", lower, upper, b, bits)
			}
		}
	}
}

func TestBothDistancesAgree(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 20_000 {
		a := randomPoint(r, Point{}, 180)
		b := randomPoint(r, a, math.Pow(10, 8*r.Float64()-6))
		if fast, exact := Meters(a, b), ExactMeters(a, b); math.Abs(fast-exact) > 1e-12*exact {
			t.Fatalf("from %v to %v is %v or %v", a, b, fast, exact)
		}
	}
}
