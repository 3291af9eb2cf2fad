package generate

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
)

func hyperLogLogGenerators() []differ.Generator {
	keys := func(r *differ.Rand) []string {
		return []string{r.Key("hll"), r.Key("hll"), r.Key("hll")}[r.IntN(3):]
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("PFADD", r.Key("hll")).With(r.Maybe(r.Members()...)...)
		},
		func(r *differ.Rand) differ.Command {
			// Fresh elements, so that the counters turn dense.
			return differ.Cmd("PFADD", r.Key("hll")).
				With(r.Repeat(func() string { return strconv.FormatUint(r.Uint64()>>r.IntN(40), 10) })...).Grows()
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("PFCOUNT").With(keys(r)...) },
		func(r *differ.Rand) differ.Command { return differ.Cmd("PFMERGE").With(keys(r)...).Grows() },
		func(r *differ.Rand) differ.Command { return differ.Cmd("GET", r.Key("hll")) },
		func(r *differ.Rand) differ.Command {
			if r.OneIn(200) {
				return differ.Cmd("PFDEBUG", r.Pick("TODENSE", "GETREG"), r.Key("hll"))
			}
			return differ.Cmd("PFDEBUG", r.Pick("ENCODING", "decode", "other"), r.Key("hll"))
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("DEL", "STRLEN", "STRLEN"), r.Key("hll")).Shrinks()
		},
	}
}
