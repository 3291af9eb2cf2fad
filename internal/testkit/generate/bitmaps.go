package generate

import (
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/testkit/differ"
)

// bitOffset reaches across several of BITOP's pieces while values grow.
func bitOffset(r *differ.Rand) string { return r.Int(-1, r.Size()*[]int{4, 40, 400}[r.IntN(3)]) }

func bitRange(r *differ.Rand) []string {
	reach := []int{3, 20, 40 * r.Size()}[r.IntN(3)]
	args := []string{r.Int(-reach, reach), r.Int(-reach, reach), r.Pick("BIT", "bit", "BYTE", "byte", "bits"), "extra"}
	return args[:[]int{0, 1, 2, 2, 3, 3, 3, 3, 4}[r.IntN(9)]]
}

func bitFieldAccess(r *differ.Rand) []string {
	kind := r.Pick("i", "u") + r.Pick("1", "8", "63", strconv.Itoa(1+r.IntN(63)), strconv.Itoa(1+r.IntN(64)))
	if r.OneIn(8) {
		kind = "i64"
	}
	offset := r.Pick("0", "#1", "#2", strconv.Itoa(r.IntN(130)))
	operand := r.Pick("9223372036854775807", "-9223372036854775808", "1", "-1", "0", r.Int(-300, 300),
		strconv.FormatInt(int64(r.Uint64())>>r.IntN(64), 10))
	if r.OneIn(3) {
		return []string{"GET", kind, offset}
	}
	return append(r.Maybe("OVERFLOW", r.Pick("WRAP", "SAT", "sat", "FAIL")), r.Pick("SET", "INCRBY"), kind, offset, operand)
}

func bitmapGenerators() []differ.Generator {
	on := func(r *differ.Rand, name string) differ.Command { return differ.Cmd(name, r.Key("bitmap")) }
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return on(r, "SETBIT").With(bitOffset(r), r.Pick("0", "1", r.Int(0, 2))).Grows()
		},
		func(r *differ.Rand) differ.Command { return on(r, "GETBIT").With(bitOffset(r)) },
		func(r *differ.Rand) differ.Command {
			run := strings.Repeat(r.Pick("\x00", "\xff", "\xff", "a\x81\x07"), r.IntN(20*r.Size()))
			return on(r, r.Pick("SET", "APPEND")).With(run)
		},
		func(r *differ.Rand) differ.Command { return on(r, "EXPIREAT").With(r.Deadline()) },
		func(r *differ.Rand) differ.Command { return on(r, "GET") },
		func(r *differ.Rand) differ.Command { return on(r, "BITCOUNT").With(bitRange(r)...) },
		func(r *differ.Rand) differ.Command {
			return on(r, "BITPOS").With(r.Pick("0", "1", r.Int(0, 2))).With(bitRange(r)...)
		},
		func(r *differ.Rand) differ.Command {
			c := differ.Cmd("BITOP", r.Pick("AND", "OR", "XOR", "not", "diff", "DIFF1", "ANDOR", "ONE", "NAND"), r.Key("bitmap"))
			for range 1 + r.IntN(4) {
				c = c.With(r.Key("bitmap"))
			}
			return c
		},
		func(r *differ.Rand) differ.Command {
			c := on(r, r.Pick("BITFIELD", "BITFIELD", "BITFIELD", "BITFIELD_RO"))
			for range r.IntN(5) {
				c = c.With(bitFieldAccess(r)...)
			}
			return c
		},
	}
}
