package number

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func FuzzParseInt(f *testing.F) {
	for _, s := range []string{
		"", "0", "-0", "-", "+1", "01", " 1", "1 ", "-12", "1e3", "9223372036854775807",
		"9223372036854775808", "-9223372036854775808", "-9223372036854775809", "18446744073709551617",
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, err := strconv.ParseInt(s, 10, 64)
		canonical := err == nil && strconv.FormatInt(want, 10) == s
		if got, ok := ParseInt([]byte(s)); ok != canonical || ok && got != want {
			t.Errorf("ParseInt(%q) = %d, %v", s, got, ok)
		}
	})
}

// The expected texts are Redis 8.8's; "" means that it refuses the input.
func TestTextsAreRedis(t *testing.T) {
	for _, c := range []struct{ in, score, long string }{
		{"", "", ""}, {" 1", "", ""}, {"1 ", "", ""}, {"+-1", "", ""}, {".", "", ""}, {"1e+", "", ""},
		{"0x", "", ""}, {"0x1p", "", ""}, {"1_0", "", ""}, {"nan", "", ""}, {"-infi", "", ""}, {"1\x00", "", ""},
		{"1e5000", "", ""}, {"1e-4960", "", ""}, {"1e99999999999999999999", "", ""}, {"0x1p-16446", "", ""},
		{"+1", "1", "1"}, {"1.", "1", "1"}, {".5", "0.5", "0.5"}, {"0x10", "16", "16"}, {"0x.8", "0.5", "0.5"},
		{"+Infinity", "inf", "inf"}, {"-inf", "-inf", "-inf"}, {"0e999", "0", "0"}, {"-0", "-0", "0"},
		{"1e-400", "", "0"}, {"0x1p-16445", "", "0"}, {"0x1p-1074", "5e-324", "0"}, {"-1e-18", "-1e-18", "0"},
		{"1e22", "1e+22", "10000000000000000000000"},
		{"1e23", "99999999999999990000000", "100000000000000000000000"},
		{"4611686018427387904", "4611686018427387904", "4611686018427387904"},
		{"4611686018427388928", "4611686018427389000", "4611686018427388928"},
		{"9007199254740993", "9007199254740992", "9007199254740993"},
		{"123456789012345678901234", "123456789012345690000000", "123456789012345678897152"},
		{"1.5e-7", "1.5e-7", "0.00000015"}, {"0.000001", "0.000001", "0.000001"},
		{"0.00001234", "1.234e-5", "0.00001234"}, {"1e-17", "1e-17", "0.00000000000000001"},
		{strings.Repeat("0", 6000) + "1", "1", ""},
	} {
		var score, long []byte
		if f, ok := ParseFloat([]byte(c.in)); ok {
			score = AppendFloat(nil, f)
		}
		if x, ok := ParseLong([]byte(c.in)); ok {
			long = x.Append(nil)
		}
		if string(score) != c.score || string(long) != c.long {
			t.Errorf("%.30q gives %q and %q, want %q and %q", c.in, score, long, c.score, c.long)
		}
	}
}

func TestBoundsAreLenient(t *testing.T) {
	for in, want := range map[string]float64{"": 0, " 1": 1, "2\x00a": 2, "1e400": math.Inf(1), "1e-400": 0} {
		if got, ok := ParseBound([]byte(in)); !ok || got != want {
			t.Errorf("ParseBound(%q) = %v, %v", in, got, ok)
		}
	}
	for _, in := range []string{" ", "1 ", "nan", "1e", "(1"} {
		if _, ok := ParseBound([]byte(in)); ok {
			t.Errorf("ParseBound(%q) succeeded", in)
		}
	}
}

func FuzzFloatsReadBack(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		f.Add(fmt.Sprint(math.Float64frombits(r.Uint64())))
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, ok := ParseFloat([]byte(s))
		if _, isLong := ParseLong([]byte(s)); ok && !isLong && len(s) <= maxLongBytes {
			t.Errorf("%q is a float but not a Long", s)
		}
		text := AppendFloat(nil, want)
		if got, ok := ParseFloat(text); !ok || got != want {
			t.Errorf("%v was written as %s", want, text)
		}
	})
}

func randomDecimal(r *rand.Rand) string {
	s := fmt.Sprintf("%d.%d", r.Int64()>>r.IntN(64)*int64(1-2*r.IntN(2)), r.Uint64()>>r.IntN(65))
	if r.IntN(3) == 0 {
		s += fmt.Sprint("e", r.IntN(80)-50)
	}
	return s
}

func TestLongAgreesWithBigFloat(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func() (Long, *big.Float) {
		s := randomDecimal(r)
		x, _ := ParseLong([]byte(s))
		exact, _ := new(big.Rat).SetString(s)
		return x, new(big.Float).SetPrec(64).SetRat(exact)
	}
	for range 30000 {
		x, bigX := draw()
		y, bigY := draw()
		want := strings.TrimSuffix(strings.TrimRight(new(big.Float).Add(bigX, bigY).Text('f', 17), "0"), ".")
		if want == "-0" {
			want = "0"
		}
		if got := x.Add(y).Append(nil); string(got) != want || x.Cmp(y) != bigX.Cmp(bigY) {
			t.Fatalf("%v + %v = %s, want %s; Cmp = %d", bigX, bigY, got, want, x.Cmp(y))
		}
	}
}

func TestLongOverflows(t *testing.T) {
	for _, pair := range [][2]string{{"1e4932", "1e4932"}, {"inf", "-inf"}, {"1", "-inf"}} {
		x, _ := ParseLong([]byte(pair[0]))
		y, _ := ParseLong([]byte(pair[1]))
		if !x.Add(y).IsInf() {
			t.Errorf("the sum of %q is finite", pair)
		}
	}
}

func TestOrdinaryNumbersAllocateNothing(t *testing.T) {
	buf, text := make([]byte, 0, 64), []byte("1234.56000000000000005")
	if n := testing.AllocsPerRun(10, func() {
		f, _ := ParseFloat(text)
		x, _ := ParseLong(text)
		x.Add(x).Append(AppendFloat(buf, f))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
