package hll

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func registersOf(t *testing.T, c Counter) [Registers]uint8 {
	t.Helper()
	var u Union
	if err := u.Include(c); err != nil {
		t.Fatal(err)
	}
	return u.Values
}

func TestRegistersFollowAModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range []struct{ spread, highest, sparseBytes int }{
		{40, 3, 3000}, {600, 2, 3000}, {Registers, 32, 3000}, {Registers, 4, 1 << 20}, {Registers, 51, 3000}, {9, 9, 0},
	} {
		c := Create(&memory{})
		var model [Registers]uint8
		for i := range 6000 {
			index, value := Registers-1-random.IntN(shape.spread), uint8(1+random.IntN(shape.highest))
			changed, err := c.raise(index, value, int64(shape.sparseBytes))
			if err != nil || changed != (value > model[index]) {
				t.Fatalf("%v: raising %d to %d gave %v, %v", shape, model[index], value, changed, err)
			}
			model[index] = max(model[index], value)
			if i%97 == 0 && registersOf(t, c) != model {
				t.Fatalf("%v: the registers are wrong after %d steps", shape, i)
			}
		}
	}
}

// FuzzCounter gives every operation a forged string.
func FuzzCounter(f *testing.F) {
	for _, runs := range []string{"", "\x7f", "\x7f\xff", "\x7f\xff\x80", "\x7f\xfd\x83", "\x7f\xfb\xff", "\x00\x80\x80\x80\x3f\x01\x02\x03\x7f\xb2"} {
		f.Add([]byte(runs), false, uint16(Registers-1), uint8(3))
	}
	f.Add([]byte{0xff}, true, uint16(0), uint8(50))
	f.Fuzz(func(t *testing.T, body []byte, isDense bool, index uint16, value uint8) {
		forged := append([]byte("HYLL\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x80"), body...)
		if isDense {
			forged[encodingAt] = denseEncoding
			forged = append(forged, bytes.Repeat(body, denseBytes/(len(body)+1)*2)...)
			forged = forged[:min(len(forged), denseBytes)]
		}
		c, err := Open(&memory{slices.Clip(forged)})
		if err != nil {
			return
		}
		var u Union
		errUnion := u.Include(c)
		count, errCount := c.Count()
		if !errors.Is(errCount, errUnion) || errCount == nil && count != u.Count() {
			t.Fatalf("counted %d (%v), but %d (%v) as a union", count, errCount, u.Count(), errUnion)
		}
		c.Describe()
		at, value := int(index%Registers), value%51+1
		_, errRaise := c.raise(at, value, 40)
		if errDense := c.MakeDense(); !errors.Is(errDense, errUnion) {
			t.Fatalf("the counter's soundness went from %v to %v", errUnion, errDense)
		}
		if u.Values[at] = max(u.Values[at], value); errUnion == nil && (errRaise != nil || registersOf(t, c) != u.Values) {
			t.Fatalf("a sound counter was raised wrongly: %v", errRaise)
		}
	})
}

func TestCountingAllocatesNothing(t *testing.T) {
	c := Create(&memory{})
	if _, err := c.Add([]byte("a"), 0); err != nil {
		t.Fatal(err)
	}
	var count int64
	if allocs := testing.AllocsPerRun(10, func() { count, _ = c.Count() }); allocs != 0 || count != 1 {
		t.Errorf("counted %d with %v allocations", count, allocs)
	}
}
