package generate

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
)

func stringGenerators() []differ.Generator {
	return slices.Concat(wholeStringGenerators(), stringRangeGenerators(), counterGenerators())
}

// stringTiming leaves out relative times, which would spoil exact comparisons of deadlines.
func stringTiming(r *differ.Rand) []string {
	switch r.IntN(8) {
	case 0, 1:
		return []string{"EXAT", r.Deadline()}
	case 2:
		return []string{"PXAT", r.DeadlineMs()}
	case 3:
		return []string{r.Pick("KEEPTTL", "PERSIST")}
	case 4:
		return []string{r.Pick("EX", "PX"), r.Int(-1, 0)}
	default:
		return nil
	}
}

func stringCondition(r *differ.Rand) []string {
	// The digests of "0" and of "m1".
	digest := r.Pick("1982e3a7bb241055", "f4edaab5e5c1529d")
	switch r.IntN(4) {
	case 0:
		return []string{r.Pick("IFEQ", "IFNE"), r.Member()}
	case 1:
		return []string{r.Pick("IFDEQ", "IFDNE"), digest}
	case 2:
		return []string{r.Pick("NX", "XX")}
	default:
		return nil
	}
}

func stringPairs(r *differ.Rand) []string {
	var pairs []string
	for range 1 + r.IntN(3) {
		pairs = append(pairs, r.Key("string"), r.Member())
	}
	return pairs
}

func wholeStringGenerators() []differ.Generator {
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("GET", "GET", "STRLEN", "DIGEST", "GETDEL"), r.Key("string"))
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("SET", "SETNX", "GETSET"), r.Key("string"), r.Member())
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("SET", r.Key("string"), r.Member()).
				With(stringCondition(r)...).With(r.Maybe("GET")...).With(stringTiming(r)...).With(r.Maybe(stringCondition(r)...)...)
		},
		func(r *differ.Rand) differ.Command {
			key := r.Key("string")
			return differ.Cmd("PERSIST", key).After(differ.Cmd(r.Pick("SETEX", "PSETEX"), key, r.Pick("0", "x", "9000000"), r.Member()))
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("GETEX", r.Key("string")).With(stringTiming(r)...).With(r.Maybe(stringTiming(r)...)...)
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("DELEX", r.Key("string")).With(stringCondition(r)...)
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("MGET").With(r.Repeat(r.AnyKey)...) },
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("MSET", "MSETNX")).With(stringPairs(r)...)
		},
		func(r *differ.Rand) differ.Command {
			pairs := stringPairs(r)
			return differ.Cmd("MSETEX", strconv.Itoa(len(pairs)/2)).With(pairs...).With(stringCondition(r)...).With(stringTiming(r)...)
		},
	}
}

func stringRangeGenerators() []differ.Generator {
	return []differ.Generator{
		func(r *differ.Rand) differ.Command { return differ.Cmd("APPEND", r.Key("string"), r.Member()).Grows() },
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("SETRANGE", r.Key("string"), r.Int(-1, r.Size()), r.Member()).Grows()
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("GETRANGE", "SUBSTR"), r.Key("string"), r.Index(), r.Index())
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("LCS", r.Key("string"), r.Key("string")).
				With(r.Maybe(r.Pick("LEN", "IDX", "IDX"))...).With(r.Maybe("MINMATCHLEN", r.Int(-1, 3))...).With(r.Maybe("WITHMATCHLEN")...)
		},
	}
}

func counterGenerators() []differ.Generator {
	integer := func(r *differ.Rand) string {
		if r.OneIn(6) {
			return r.Pick("9223372036854775807", "-9223372036854775808", "-9223372036854775807")
		}
		return r.Int(-20, 20)
	}
	decimal := func(r *differ.Rand) string { return r.Int(-999, 999) + r.Pick("", ".1", ".25", "e-3", "e9") }
	incrEx := func(r *differ.Rand, kind, by string, amount func(*differ.Rand) string) differ.Command {
		return differ.Cmd("INCREX", r.Key(kind)).With(r.Maybe(by, amount(r))...).With(r.Maybe("SATURATE")...).
			With(r.Maybe("LBOUND", amount(r))...).With(r.Maybe("UBOUND", amount(r))...).
			With(stringTiming(r)...).With(r.Maybe(r.Maybe("ENX")...)...)
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("INCR", "DECR"), r.Key(r.Pick("counter", "string")))
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("INCRBY", "DECRBY"), r.Key("counter"), integer(r))
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("INCRBYFLOAT", r.Key("decimal"), decimal(r)) },
		func(r *differ.Rand) differ.Command { return incrEx(r, "counter", "BYINT", integer) },
		func(r *differ.Rand) differ.Command { return incrEx(r, "decimal", "BYFLOAT", decimal) },
	}
}
