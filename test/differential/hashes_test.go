//go:build interop

package differential

import (
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func hashGenerators() []differ.Generator {
	on := func(r *differ.Rand, name string, args ...string) differ.Command {
		return differ.Cmd(name, r.Key("hash")).With(args...)
	}
	return append(orderedHashGenerators(),
		func(r *differ.Rand) differ.Command { return on(r, "HSET", r.Repeat(r.Member, r.Member)...).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "HMSET", r.Repeat(r.Member, r.Member)...).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "HSET", r.Members()...).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "HSETNX", r.Member(), r.Member()).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "HINCRBY", r.Member(), r.Member()).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "HINCRBYFLOAT", r.Member(), r.Score()).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "HDEL", r.Members()...).Shrinks() },
		func(r *differ.Rand) differ.Command {
			fields := r.Members()
			count := strconv.Itoa(len(fields))
			if r.OneIn(10) {
				count = r.Count()
			}
			return on(r, "HGETDEL", "FIELDS", count).With(fields...).Shrinks()
		},
		func(r *differ.Rand) differ.Command { return on(r, r.Pick("HGET", "HEXISTS", "HSTRLEN"), r.Member()) },
		func(r *differ.Rand) differ.Command { return on(r, "HMGET", r.Members()...) },
		func(r *differ.Rand) differ.Command { return on(r, "HLEN") },
		func(r *differ.Rand) differ.Command { return on(r, "HGETALL").Relaxed(relax.Pairs()) },
		func(r *differ.Rand) differ.Command { return on(r, r.Pick("HKEYS", "HVALS")).Relaxed(relax.Sorted()) },
		func(r *differ.Rand) differ.Command {
			return on(r, "HRANDFIELD", r.Maybe(r.Index())...).With(r.Maybe("WITHVALUES")...).Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "HSCAN", "0", "COUNT", "100000").With(r.Maybe("MATCH", r.Pick("*1*", "m?", "*"))...).
				With(r.Maybe("NOVALUES")...).Relaxed(relax.Sorted())
		},
	)
}

// orderedHashGenerators keep to a hash that stays compact, so its order is compared.
func orderedHashGenerators() []differ.Generator {
	const key = "ordered:hash"
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			short := func() string { return r.Int(0, 150) }
			return differ.Cmd("HGETALL", key).After(
				differ.Cmd("HSET", key).With(r.Repeat(short, short)...),
				differ.Cmd("HDEL", key).With(r.Repeat(short)...))
		},
	}
}
