package generate

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func zsetGenerators() []differ.Generator {
	return slices.Concat(zsetMemberGenerators(), zsetRangeGenerators(), zsetLexGenerators(), zsetPopGenerators(), zsetOperationGenerators())
}

// onZSet starts a command on one sorted set.
func onZSet(r *differ.Rand, names ...string) differ.Command {
	return differ.Cmd(r.Pick(names...), r.Key("zset"))
}

// zsetResultKey is seldom one of the growing sets, which a small result would cut back.
func zsetResultKey(r *differ.Rand) string {
	if r.OneIn(15) {
		return r.Key("zset")
	}
	return "zresult:0"
}

func zsetLimit(r *differ.Rand) []string { return r.Maybe("LIMIT", r.Count(), r.Count()) }

func zsetMemberGenerators() []differ.Generator {
	options := func(r *differ.Rand) []string {
		return slices.Concat(r.Maybe(r.Pick("NX", "XX")), r.Maybe(r.Pick("GT", "LT")), r.Maybe("CH"))
	}
	add := func(r *differ.Rand) differ.Command {
		return onZSet(r, "ZADD").With(r.Repeat(r.Score, r.Member)...).Grows()
	}
	return []differ.Generator{
		add, add, add,
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZADD").With(options(r)...).With(r.Repeat(r.Score, r.Member)...).Grows()
		},
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZADD").With(options(r)...).With("INCR", r.Score(), r.Member())
		},
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZINCRBY").With(r.Score(), r.Member()) },
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZREM").With(r.Members()...).Shrinks() },
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZCARD") },
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZSCORE").With(r.Member()) },
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZMSCORE").With(r.Members()...) },
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZRANK", "ZREVRANK").With(r.Member()).With(r.Maybe("WITHSCORE")...)
		},
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZRANDMEMBER").Relaxed(relax.Shape()) },
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZRANDMEMBER").With(r.Index()).With(r.Maybe("WITHSCORES")...).Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZSCAN").With("0", "COUNT", "100000").With(r.Maybe("MATCH", "*1*")...).Relaxed(relax.Sorted())
		},
	}
}

func zsetRangeGenerators() []differ.Generator {
	byRank := func(r *differ.Rand) []string { return append([]string{r.Index(), r.Index()}, r.Maybe("REV")...) }
	byScore := func(r *differ.Rand) []string {
		return slices.Concat([]string{r.ScoreBound(), r.ScoreBound(), "BYSCORE"}, r.Maybe("REV"), zsetLimit(r))
	}
	either := func(r *differ.Rand) []string {
		if r.OneIn(2) {
			return byRank(r)
		}
		return byScore(r)
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZRANGE").With(either(r)...).With(r.Maybe("WITHSCORES")...)
		},
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZREVRANGE").With(r.Index(), r.Index()).With(r.Maybe("WITHSCORES")...)
		},
		func(r *differ.Rand) differ.Command {
			c := onZSet(r, "ZRANGEBYSCORE", "ZREVRANGEBYSCORE").With(r.ScoreBound(), r.ScoreBound())
			return c.With(r.Maybe("WITHSCORES")...).With(zsetLimit(r)...)
		},
		func(r *differ.Rand) differ.Command {
			key := zsetResultKey(r)
			return differ.Cmd("ZRANGE", key, "0", "-1", "WITHSCORES").After(differ.Cmd("ZRANGESTORE", key, r.Key("zset")).With(either(r)...))
		},
		func(r *differ.Rand) differ.Command { return onZSet(r, "ZCOUNT").With(r.ScoreBound(), r.ScoreBound()) },
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZREMRANGEBYRANK").With(r.Index(), r.Index()).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZREMRANGEBYSCORE").With(r.ScoreBound(), r.ScoreBound()).Shrinks()
		},
	}
}

// zsetLexGenerators keep to a key in which all scores are equal.
func zsetLexGenerators() []differ.Generator {
	const key = "lex:0"
	between := func(r *differ.Rand, start ...string) differ.Command {
		return differ.Cmd(start...).With(key, r.LexBound(), r.LexBound())
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("ZADD", key).With(r.Repeat(func() string { return "0" }, r.Member)...).Grows()
		},
		func(r *differ.Rand) differ.Command {
			return between(r, r.Pick("ZRANGEBYLEX", "ZREVRANGEBYLEX")).With(zsetLimit(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return between(r, "ZRANGE").With("BYLEX").With(r.Maybe("REV")...).With(zsetLimit(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return between(r, "ZRANGESTORE", zsetResultKey(r)).With("BYLEX").With(r.Maybe("REV")...).With(zsetLimit(r)...)
		},
		func(r *differ.Rand) differ.Command { return between(r, "ZLEXCOUNT") },
		func(r *differ.Rand) differ.Command { return between(r, "ZREMRANGEBYLEX").Shrinks() },
	}
}

func zsetPopGenerators() []differ.Generator {
	multiPop := func(r *differ.Rand) []string {
		return append([]string{"2", r.Key("zset"), r.Key("zset"), r.Pick("MIN", "MAX")}, r.Maybe("COUNT", r.Count())...)
	}
	// Nothing blocks inside a transaction.
	unblocked := func(c differ.Command) differ.Command {
		return differ.Cmd("EXEC").After(differ.Cmd("MULTI"), c).Shrinks()
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return onZSet(r, "ZPOPMIN", "ZPOPMAX").With(r.Maybe(r.Count())...).Shrinks()
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("ZMPOP").With(multiPop(r)...).Shrinks() },
		func(r *differ.Rand) differ.Command {
			return unblocked(onZSet(r, "BZPOPMIN", "BZPOPMAX").With(r.Key("zset"), r.Int(-1, 9)))
		},
		func(r *differ.Rand) differ.Command {
			return unblocked(differ.Cmd("BZMPOP", r.Int(-1, 9)).With(multiPop(r)...))
		},
	}
}

// zsetInputs returns "numkeys key...", with plain sets among the keys.
func zsetInputs(r *differ.Rand) []string {
	count := 1 + r.IntN(4)
	args := []string{strconv.Itoa(count)}
	for range count {
		args = append(args, r.Pick(r.Key("zset"), r.Key("zset"), r.Key("zset"), r.Key("set"), "lex:0"))
	}
	return args
}

// zsetWeighedInputs has weights whose products round, so that the order of sums shows.
func zsetWeighedInputs(r *differ.Rand) []string {
	args, weights := zsetInputs(r), []string{"WEIGHTS"}
	for range args[1:] {
		weights = append(weights, r.Pick("0.1", "0.7", "1.3", "3", "-0.3", "0", r.Score()))
	}
	return slices.Concat(args, r.Maybe(weights...), r.Maybe("AGGREGATE", r.Pick("SUM", "MIN", "MAX", "COUNT")))
}

func zsetOperationGenerators() []differ.Generator {
	stored := func(r *differ.Rand, name string, args []string) differ.Command {
		key := zsetResultKey(r)
		return differ.Cmd("ZRANGE", key, "0", "-1", "WITHSCORES").After(differ.Cmd(name, key).With(args...))
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("SADD", r.Key("set")).With(r.Members()...).Grows()
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("ZUNION", "ZINTER")).With(zsetWeighedInputs(r)...).With(r.Maybe("WITHSCORES")...)
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("ZDIFF").With(zsetInputs(r)...).With(r.Maybe("WITHSCORES")...)
		},
		func(r *differ.Rand) differ.Command {
			return stored(r, r.Pick("ZUNIONSTORE", "ZINTERSTORE"), zsetWeighedInputs(r))
		},
		func(r *differ.Rand) differ.Command { return stored(r, "ZDIFFSTORE", zsetInputs(r)) },
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("ZINTERCARD").With(zsetInputs(r)...).With(r.Maybe("LIMIT", r.Count())...)
		},
	}
}
