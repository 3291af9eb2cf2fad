package generate

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func hashGenerators() []differ.Generator {
	on := func(r *differ.Rand, name string, args ...string) differ.Command {
		return differ.Cmd(name, r.Key("hash")).With(args...)
	}
	return append(slices.Concat(orderedHashGenerators(), fieldDeadlineGenerators()),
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
		func(r *differ.Rand) differ.Command {
			short := func() string { return r.Int(0, 150) }
			fields, pairs := fieldList(r.Repeat(short), 1), fieldList(r.Repeat(short, short), 2)
			changes := []differ.Command{
				differ.Cmd("HEXPIREAT", key, r.Deadline()).With(fields...),
				differ.Cmd("HPERSIST", key).With(fields...),
				differ.Cmd("HGETEX", key, "EXAT", r.Deadline()).With(fields...),
				differ.Cmd("HSETEX", key, "EXAT", r.Deadline()).With(pairs...),
				differ.Cmd("HSETEX", key).With(r.Maybe("KEEPTTL")...).With(pairs...),
			}
			return differ.Cmd("HGETALL", key).After(changes[r.IntN(len(changes))])
		},
	}
}

// fieldList returns "FIELDS numfields item...", with width items to a field.
func fieldList(items []string, width int) []string {
	return append([]string{"FIELDS", strconv.Itoa(len(items) / width)}, items...)
}

func fieldDeadlineGenerators() []differ.Generator {
	// shuffled puts groups of arguments in any order, now and then with a stray one.
	shuffled := func(r *differ.Rand, groups ...[]string) []string {
		if r.OneIn(10) {
			groups = append(groups, []string{r.Pick("FIELDS", "NX", "GT", "FNX", "PERSIST", "KEEPTTL", "EXAT", "x")})
		}
		r.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
		return slices.Concat(groups...)
	}
	timing := func(r *differ.Rand, untimed string) []string {
		return [][]string{nil, {untimed}, {"EXAT", r.Deadline()}, {"PXAT", r.DeadlineMs()}}[r.IntN(4)]
	}
	on := func(r *differ.Rand, name string, args ...string) differ.Command {
		return differ.Cmd(name, r.Key("hash")).With(args...)
	}
	fields := func(r *differ.Rand) []string { return fieldList(r.Members(), 1) }
	pairs := func(r *differ.Rand) []string { return fieldList(r.Repeat(r.Member, r.Member), 2) }
	conditional := func(r *differ.Rand) []string { return shuffled(r, r.Maybe(r.Pick("NX", "XX", "GT", "LT")), fields(r)) }
	return []differ.Generator{
		func(r *differ.Rand) differ.Command { return on(r, "HEXPIREAT", r.Deadline()).With(conditional(r)...) },
		func(r *differ.Rand) differ.Command {
			return on(r, "HPEXPIREAT", r.DeadlineMs()).With(conditional(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, r.Pick("HEXPIRE", "HPEXPIRE", "HEXPIREAT", "HPEXPIREAT"), "0").With(conditional(r)...).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return on(r, r.Pick("HEXPIRETIME", "HPEXPIRETIME", "HPERSIST"), fields(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, r.Pick("HTTL", "HPTTL"), fields(r)...).Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "HGETEX", shuffled(r, timing(r, "PERSIST"), fields(r))...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "HGETEX", r.Pick("EX", "PXAT"), "0").With(fields(r)...).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "HSETEX", shuffled(r, r.Maybe(r.Pick("FNX", "FXX")), timing(r, "KEEPTTL"), pairs(r))...).Grows()
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "HSETEX", r.Pick("PX", "EXAT"), "0").With(pairs(r)...).Shrinks()
		},
	}
}
