package libm

import (
	"math"
	"strconv"
	"testing"
)

func TestWholeAnswersAreExact(t *testing.T) {
	for n := -300; n <= 300; n++ {
		x, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
		if got := Log10(x); got != float64(n) {
			t.Errorf("Log10(%v) = %v", x, got)
		}
	}
	for n := 2.0; n < 1000; n++ {
		if got := Pow(n*n*n*n, 0.75); got != n*n*n {
			t.Errorf("Pow(%v^4, 0.75) = %v", n, got)
		}
	}
}

// Go works out its constants exactly and rounds them once.
func TestNearestNumber(t *testing.T) {
	for name, c := range map[string]struct{ got, want float64 }{
		"Log(2)":      {Log(2), math.Ln2},
		"Log(10)":     {Log(10), math.Ln10},
		"Exp(1)":      {Exp(1), math.E},
		"Exp(0.5)":    {Exp(0.5), math.SqrtE},
		"Pow(2, 1.5)": {Pow(2, 1.5), 2 * math.Sqrt2},
		"Pow(10, 33)": {Pow(10, 33), 1e33},
		"Pow(10, -9)": {Pow(10, -9), 1e-9},
		"Acos(-1)":    {Acos(-1), math.Pi},
		"Asin(1)":     {Asin(1), math.Pi / 2},
	} {
		if c.got != c.want {
			t.Errorf("%s = %v, want %v", name, c.got, c.want)
		}
	}
}
