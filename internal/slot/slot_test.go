package slot

import (
	"math/rand/v2"
	"testing"
)

func TestSlotsAreRedisClusters(t *testing.T) {
	for key, want := range map[string]ID{
		"": 0, "key": 12539, "foo": 12182, "123456789": 0x31c3,
		"{key}": 12539, "a long prefix {key} and {foo}": 12539, "}{foo}}": 12182,
	} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("Of(%q) = %d, want %d", key, got, want)
		}
	}
}

// bitwise follows the cluster specification one bit at a time.
func bitwise(key []byte) ID {
	for i, open := 0, -1; i < len(key); i++ {
		if open < 0 && key[i] == '{' {
			open = i
		} else if open >= 0 && key[i] == '}' {
			if i > open+1 {
				key = key[open+1 : i]
			}
			break
		}
	}
	var sum uint32
	for _, c := range key {
		sum ^= uint32(c) << 8
		for range 8 {
			if sum <<= 1; sum > 0xffff {
				sum ^= 0x11021
			}
		}
	}
	return ID(sum % Count)
}

func TestAgreesWithBitwiseCRC(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50000 {
		key := make([]byte, r.IntN(40))
		for i := range key {
			if key[i] = byte(r.Uint32()); r.IntN(8) == 0 {
				key[i] = "{}"[r.IntN(2)]
			}
		}
		if got, want := Of(key), bitwise(key); got != want {
			t.Fatalf("Of(%q) = %d, want %d", key, got, want)
		}
	}
}

func BenchmarkOf(b *testing.B) {
	key := []byte("key:000000123456")
	for b.Loop() {
		Of(key)
	}
}
