package generate

import (
	"slices"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

func keyGenerators() []differ.Generator {
	return slices.Concat(keyspaceGenerators(), deadlineGenerators(), sortGenerators())
}

// anyValue gives the commands on keys something of each type to work on.
func anyValue(r *differ.Rand) differ.Command {
	switch r.IntN(5) {
	case 0:
		return differ.Cmd("RPUSH", r.Key("list")).With(r.Members()...).Grows()
	case 1:
		return differ.Cmd("SADD", r.Key("set")).With(r.Members()...).Grows()
	case 2:
		return differ.Cmd("ZADD", r.Key("zset")).With(r.Repeat(r.Score, r.Member)...).Grows()
	case 3:
		return differ.Cmd("HSET", r.Key("hash")).With(r.Repeat(r.Member, r.Member)...).Grows()
	default:
		return differ.Cmd("SET", r.Key("string"), r.Member())
	}
}

func keyspaceGenerators() []differ.Generator {
	pattern := func(r *differ.Rand) string { return r.Pick("*", "s*", "*:1", "[hl]*:?", "none") }
	return []differ.Generator{
		anyValue, anyValue, anyValue,
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("EXISTS", "TOUCH")).With(r.Repeat(r.AnyKey)...)
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("TYPE", r.AnyKey()) },
		func(r *differ.Rand) differ.Command {
			// Redis also counts the replies that it has yet to send from a value.
			return differ.Cmd("OBJECT", r.Pick("REFCOUNT", "FREQ"), r.AnyKey()).Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("DEL", "UNLINK"), r.AnyKey()).With(r.Maybe(r.AnyKey())...).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			kind := r.Pick("string", "list", "set", "zset", "hash")
			return differ.Cmd(r.Pick("RENAME", "RENAMENX"), r.Key(kind), r.Key(kind)).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("COPY", r.AnyKey(), r.Key("copy")).With(r.Maybe("DB", r.Int(-1, 2))...).With(r.Maybe("REPLACE")...)
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("MOVE", r.AnyKey(), r.Int(-1, 16)).Shrinks() },
		func(r *differ.Rand) differ.Command { return differ.Cmd("SWAPDB", r.Int(1, 16), r.Int(1, 3)) },
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("SELECT", "0").After(differ.Cmd("SELECT", r.Pick("1", "2", "3")), differ.Cmd("FLUSHDB"))
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("KEYS", pattern(r)).Relaxed(relax.Sorted()) },
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("SCAN", "0", "COUNT", "100000").With(r.Maybe("MATCH", pattern(r))...).
				With(r.Maybe("TYPE", r.Pick("string", "LIST", "zset", "none"))...).Relaxed(relax.Sorted())
		},
		func(*differ.Rand) differ.Command { return differ.Cmd("RANDOMKEY").Relaxed(relax.Shape()) },
		func(*differ.Rand) differ.Command { return differ.Cmd("DBSIZE") },
	}
}

func deadlineGenerators() []differ.Generator {
	conditions := func(r *differ.Rand) []string {
		return slices.Concat(r.Maybe(r.Pick("NX", "XX", "GT", "LT")), r.Maybe(r.Maybe(r.Pick("XX", "GT", "LT"))...))
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("EXPIREAT", r.AnyKey(), r.Deadline()).With(conditions(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("PEXPIREAT", r.AnyKey(), r.DeadlineMs()).With(conditions(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("EXPIRE", "PEXPIRE"), r.AnyKey(), r.Int(-2, 0)).With(conditions(r)...).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("EXPIRETIME", "PEXPIRETIME", "PERSIST"), r.AnyKey())
		},
		func(r *differ.Rand) differ.Command {
			const slackMs = 600_000
			return differ.Cmd(r.Pick("TTL", "PTTL"), r.AnyKey()).Relaxed(relax.Approx(slackMs))
		},
	}
}

// sortGenerators sort small numbers only. Redis leaves the order of equal
// weights under ALPHA open, and its order of text stops at a NUL.
func sortGenerators() []differ.Generator {
	id := func(r *differ.Rand) string { return r.Pick("0", "1", "2", "3", "10", "-1", "1.5") }
	options := func(r *differ.Rand) []string {
		order := r.Maybe("BY", r.Pick("weight:*", "row:*->f", "row:*"))
		if order == nil {
			order = r.Maybe("ALPHA")
		}
		return slices.Concat(order, r.Maybe("DESC"), r.Maybe("LIMIT", r.Index(), r.Index()),
			r.Maybe("GET", r.Pick("#", "weight:*", "none")), r.Maybe("GET", "row:*->f"))
	}
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("HSET", "row:"+id(r), "f", r.Score()).After(differ.Cmd("SET", "weight:"+id(r), r.Score()))
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("RPUSH", "ids:list", id(r)).
				After(differ.Cmd("SADD", "ids:set", id(r)), differ.Cmd("ZADD", "ids:zset", r.Score(), id(r)))
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd(r.Pick("SORT", "SORT_RO"), r.Pick("ids:list", "ids:set", "ids:zset")).
				With(options(r)...).With(r.Maybe("STORE", "ids:sorted")...)
		},
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("SORT", r.Key(r.Pick("list", "set", "zset")), "STORE", "ids:sorted").
				With(r.Maybe(r.Pick("ALPHA", "DESC"))...).With(r.Maybe("BY", "nosort")...).With(r.Maybe("LIMIT", r.Index(), r.Index())...)
		},
	}
}
