package rdb

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func checkPacking(t *testing.T, s []byte) (sizeBytes int) {
	t.Helper()
	encoded := Encoder{Compress: true}.AppendBytes([]byte("before"), s)[len("before"):]
	got, rest, err := CutString(encoded)
	if err != nil || len(rest) > 0 || !bytes.Equal(got, s) || len(encoded) > len(appendBytes(nil, s))+4 {
		t.Fatalf("%d bytes became %d, and then %d and %d more (%v)", len(s), len(encoded), len(got), len(rest), err)
	}
	return len(encoded)
}

func TestPackedStringsComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 400 {
		var s []byte
		for size, letters := random.IntN(1<<random.IntN(19)), 1+random.IntN(256); len(s) < size; {
			if from := len(s) - 1 - random.IntN(1<<random.IntN(18)); from >= 0 && random.IntN(20) == 0 {
				s = append(s, s[from:min(from+random.IntN(600), len(s))]...)
			}
			s = append(s, byte(random.IntN(letters)))
		}
		checkPacking(t, s)
	}
}

func TestRepetitiveTextShrinks(t *testing.T) {
	var s []byte
	for n := range 5000 {
		s = fmt.Appendf(s, `{"id":%d,"name":"user%d","active":true},`, n, n)
		if n == 9 || n == 99 || n == 4999 {
			if got := checkPacking(t, s); got > len(s)/2 {
				t.Errorf("%d bytes became %d", len(s), got)
			}
		}
	}
}

func FuzzPacking(f *testing.F) {
	f.Add(bytes.Repeat([]byte("abc"), 100))
	f.Fuzz(func(t *testing.T, s []byte) { checkPacking(t, s) })
}
