package load

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/quoitdb/quoit/internal/store"
)

func BenchmarkStrings(b *testing.B) {
	const keys = 1_000_000
	parts := []string{redis8, "\xfb", length(keys), "\x00"}
	for i := range keys {
		parts = append(parts, stringKey(fmt.Sprintf("key:%012d", i), fmt.Sprintf("%032d", i)))
	}
	dump := sealed(parts...)
	b.SetBytes(int64(len(dump)))
	for b.Loop() {
		ks := store.New(1, 2)
		if _, err := Into(b.Context(), ks, bytes.NewReader(dump), Options{}); err != nil {
			b.Fatal(err)
		}
		ks.Close()
	}
}
