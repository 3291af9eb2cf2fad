package hll

import (
	"strconv"
	"testing"
)

func BenchmarkUnion(b *testing.B) {
	c := Create(&memory{})
	for n := range 100_000 {
		if _, err := c.Add([]byte(strconv.Itoa(n)), 0); err != nil {
			b.Fatal(err)
		}
	}
	var u Union
	b.Run("include", func(b *testing.B) {
		for b.Loop() {
			if err := u.Include(c); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("count", func(b *testing.B) {
		for b.Loop() {
			u.Count()
		}
	})
}
