package generate

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func setGenerators() []differ.Generator {
	on := func(r *differ.Rand, name string, args ...string) differ.Command {
		return differ.Cmd(name, r.Key("set")).With(args...)
	}
	return slices.Concat(setAlgebraGenerators(), []differ.Generator{
		orderedSet,
		func(r *differ.Rand) differ.Command { return on(r, "SADD", r.Members()...).Grows() },
		func(r *differ.Rand) differ.Command {
			return on(r, "SADD", r.Members()...).With(r.Members()...).With(r.Members()...).Grows()
		},
		func(r *differ.Rand) differ.Command { return on(r, "SREM", r.Members()...).Shrinks() },
		func(r *differ.Rand) differ.Command { return differ.SetPop(r.Key("set"), r.Maybe(r.Count())...) },
		func(r *differ.Rand) differ.Command { return on(r, "SMOVE", r.Key("set"), r.Member()) },
		func(r *differ.Rand) differ.Command { return on(r, "SCARD") },
		func(r *differ.Rand) differ.Command { return on(r, "SISMEMBER", r.Member()) },
		func(r *differ.Rand) differ.Command { return on(r, "SMISMEMBER", r.Members()...) },
		func(r *differ.Rand) differ.Command { return on(r, "SMEMBERS").Relaxed(relax.Sorted()) },
		func(r *differ.Rand) differ.Command {
			return on(r, "SRANDMEMBER", r.Maybe(r.Index())...).Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "SSCAN", "0", "COUNT", "100000").With(r.Maybe("MATCH", r.Pick("*1*", "m?", "*"))...).Relaxed(relax.Sorted())
		},
	})
}

func setAlgebraGenerators() []differ.Generator {
	sources := func(r *differ.Rand) []string {
		keys := []string{r.Key("set")}
		for range r.IntN(3) {
			keys = append(keys, r.Key("set"))
		}
		if r.OneIn(4) {
			keys = append(keys, slices.Repeat([]string{r.Pick("ordered:set", "result:set")}, 1+r.IntN(6))...)
		}
		return keys
	}
	storing := func(r *differ.Rand, destination string) differ.Command {
		return differ.Cmd(r.Pick("SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE"), destination).With(sources(r)...)
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("SINTER", "SUNION", "SDIFF")).With(sources(r)...).Relaxed(relax.Sorted())
		},
		func(r *differ.Rand) differ.Command { return storing(r, r.Key("set")).Shrinks() },
		func(r *differ.Rand) differ.Command { return storing(r, "result:set") },
		func(r *differ.Rand) differ.Command {
			keys := sources(r)
			return differ.Cmd("SINTERCARD", strconv.Itoa(len(keys))).With(keys...).With(r.Maybe("LIMIT", r.Count())...)
		},
	}
}

// orderedSet keeps to a set that stays compact, so its order is compared.
func orderedSet(r *differ.Rand) differ.Command {
	const key = "ordered:set"
	short := func() string { return r.Int(-50, 50) }
	changes := []differ.Command{differ.Cmd("SADD", key).With(r.Repeat(short)...), differ.Cmd("SREM", key).With(r.Repeat(short)...)}
	if r.OneIn(5) {
		changes[1] = differ.Cmd("DEL", key)
	}
	return differ.Cmd("SMEMBERS", key).After(changes...)
}
