package generate

import (
	"strconv"
	"strings"

	"github.com/quoitdb/quoit/internal/testkit/differ"
)

// listElement is a member, and now and then one so long that a few fill a chunk.
func listElement(r *differ.Rand) string {
	if r.OneIn(30) {
		return strings.Repeat("z", []int{254, 255, 256, 1500, 5000}[r.IntN(5)])
	}
	return r.Member()
}

func listEnd(r *differ.Rand) string {
	if r.OneIn(60) {
		return r.Bad()
	}
	return r.Pick("LEFT", "RIGHT", "left", "Right")
}

func listKeys(r *differ.Rand) []string {
	keys := make([]string, 1+r.IntN(3))
	for i := range keys {
		keys[i] = r.Key("list")
	}
	return keys
}

func listMultiPop(r *differ.Rand, c differ.Command) differ.Command {
	keys := listKeys(r)
	numKeys := strconv.Itoa(len(keys))
	if r.OneIn(20) {
		numKeys = r.Int(-1, 5)
	}
	return c.With(numKeys).With(keys...).With(listEnd(r)).With(r.Maybe("COUNT", r.Count())...)
}

// listWithoutBlocking runs a blocking command where it may not block.
func listWithoutBlocking(c differ.Command) differ.Command {
	return differ.Cmd("EXEC").After(differ.Cmd("MULTI"), c)
}

func listGenerators() []differ.Generator {
	on := func(r *differ.Rand, names ...string) differ.Command {
		return differ.Cmd(r.Pick(names...), r.Key("list"))
	}
	elements := func(r *differ.Rand) []string { return r.Repeat(func() string { return listElement(r) }) }
	timeout := func(r *differ.Rand) string { return r.Int(-1, 20) }
	return []differ.Generator{
		func(r *differ.Rand) differ.Command { return on(r, "LPUSH").With(elements(r)...).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "RPUSH").With(elements(r)...).Grows() },
		func(r *differ.Rand) differ.Command { return on(r, "LPUSHX", "RPUSHX").With(elements(r)...).Grows() },
		func(r *differ.Rand) differ.Command {
			return on(r, "LINSERT").With(r.Pick("BEFORE", "AFTER", "before", "after", "beside"), listElement(r), listElement(r))
		},
		func(r *differ.Rand) differ.Command { return on(r, "LSET").With(r.Index(), listElement(r)) },
		func(r *differ.Rand) differ.Command { return on(r, "LREM").With(r.Int(-3, 3), listElement(r)) },
		func(r *differ.Rand) differ.Command { return on(r, "LTRIM").With(r.Int(0, 3), r.Int(-4, -1)) },
		func(r *differ.Rand) differ.Command { return on(r, "LTRIM").With(r.Index(), r.Index()).Shrinks() },
		func(r *differ.Rand) differ.Command { return on(r, "LLEN") },
		func(r *differ.Rand) differ.Command { return on(r, "LINDEX").With(r.Index()) },
		func(r *differ.Rand) differ.Command { return on(r, "LRANGE").With(r.Index(), r.Index()) },
		func(r *differ.Rand) differ.Command {
			return on(r, "LPOS").With(listElement(r)).With(r.Maybe("RANK", r.Int(-3, 3))...).
				With(r.Maybe("COUNT", r.Count())...).With(r.Maybe("MAXLEN", r.Int(-1, r.Size()))...)
		},
		func(r *differ.Rand) differ.Command { return on(r, "LPOP", "RPOP") },
		func(r *differ.Rand) differ.Command { return on(r, "LPOP", "RPOP").With(r.Count()).Shrinks() },
		func(r *differ.Rand) differ.Command { return listMultiPop(r, differ.Cmd("LMPOP")).Shrinks() },
		func(r *differ.Rand) differ.Command { return on(r, "LMOVE").With(r.Key("list"), listEnd(r), listEnd(r)) },
		func(r *differ.Rand) differ.Command { return on(r, "RPOPLPUSH").With(r.Key("list")) },
		func(r *differ.Rand) differ.Command {
			return listWithoutBlocking(differ.Cmd(r.Pick("BLPOP", "BRPOP")).With(listKeys(r)...).With(timeout(r)))
		},
		func(r *differ.Rand) differ.Command {
			return listWithoutBlocking(listMultiPop(r, differ.Cmd("BLMPOP", timeout(r)))).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return listWithoutBlocking(on(r, "BLMOVE").With(r.Key("list"), listEnd(r), listEnd(r), timeout(r)))
		},
		func(r *differ.Rand) differ.Command {
			return listWithoutBlocking(on(r, "BRPOPLPUSH").With(r.Key("list"), timeout(r)))
		},
		func(r *differ.Rand) differ.Command {
			// After the push, the key is a list with an element or of the wrong type.
			key := r.Key("list")
			return differ.Cmd(r.Pick("BLPOP", "BRPOP"), key, "0").After(differ.Cmd("RPUSH", key, listElement(r)))
		},
	}
}
