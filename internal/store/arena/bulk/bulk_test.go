package bulk

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// eachRun gives pairs of random runs of every length up to several blocks, at varying alignments.
func eachRun(check func(a, b []byte)) {
	random := rand.NewChaCha8([32]byte{1})
	for size := range 1100 {
		both := make([]byte, size%7+2*size)[size%7:]
		_, _ = random.Read(both) // it never fails
		check(both[:size], both[size:])
	}
}

func TestCombineAgreesWithItsTwinAndWithSingleBytes(t *testing.T) {
	eachRun(func(a, b []byte) {
		for op := And; op <= Not; op++ {
			want, twin := make([]byte, len(a)), make([]byte, len(a))
			for i := range want {
				want[i] = [...]byte{And: a[i] & b[i], Or: a[i] | b[i], Xor: a[i] ^ b[i], AndNot: a[i] &^ b[i], Not: ^a[i]}[op]
			}
			combinePortable(op, twin, a, b)
			inPlace := append(slices.Clone(a), 42)
			Combine(op, inPlace[:len(a)], inPlace, b)
			if !bytes.Equal(twin, want) || !bytes.Equal(inPlace, append(want, 42)) {
				t.Fatalf("operation %d is wrong on %d bytes", op, len(a))
			}
		}
	})
}

func TestOnesCountAgreesWithItsTwin(t *testing.T) {
	eachRun(func(a, _ []byte) {
		if got, want := OnesCount(a), countPortable(a); got != want {
			t.Fatalf("%d bytes have %d ones, want %d", len(a), got, want)
		}
	})
	if got := OnesCount(bytes.Repeat([]byte{0xff}, 1<<20+9)); got != 8<<20+72 {
		t.Errorf("a full run has %d ones", got)
	}
}

func TestRaiseToSixesAgreesWithItsTwin(t *testing.T) {
	eachRun(func(got, packed []byte) {
		got = got[:len(got)&^3]
		for i := range got {
			got[i] &= 63
		}
		want := slices.Clone(got)
		RaiseToSixesPortable(want, packed)
		if RaiseToSixes(got, packed); !bytes.Equal(got, want) {
			t.Fatalf("they differ on %d numbers", len(got))
		}
	})
}

func TestPackSixesAndHistogramAgreeWithTheirTwins(t *testing.T) {
	eachRun(func(a, _ []byte) {
		values := bytes.Repeat(a, 8)
		for i := range values {
			values[i] &= 63 >> (len(a) % 7)
		}
		got, want := make([]byte, 6*len(a)+1), make([]byte, 6*len(a)+1)
		PackSixes(got, values)
		packPortable(want, values)
		var gotCounts, wantCounts [64]int
		Histogram(&gotCounts, values)
		histogramPortable(&wantCounts, values)
		if !bytes.Equal(got, want) || gotCounts != wantCounts {
			t.Fatalf("they differ on %d numbers", len(values))
		}
	})
}

func TestExactlyOneAgreesWithItsTwin(t *testing.T) {
	eachRun(func(a, b []byte) {
		at := len(a) % 5
		others := [][]byte{b, slices.Concat(b[at:], b), slices.Concat(a[at:], b)}[:len(a)%4]
		got, want := make([]byte, len(a)-at), make([]byte, len(a)-at)
		ExactlyOne(got, a, others, at)
		if exactlyOnePortable(want, a, others, at); !bytes.Equal(got, want) {
			t.Fatalf("they differ on %d bytes of %d others", len(got), len(others))
		}
	})
}
