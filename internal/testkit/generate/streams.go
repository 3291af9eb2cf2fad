package generate

import (
	"fmt"
	"strconv"
	"sync"

	"github.com/quoitdb/quoit/internal/testkit/differ"
	"github.com/quoitdb/quoit/internal/testkit/relax"
)

// streamTime stands in for the clock in IDs, which must not depend on a server's.
// Each run has its own.
type streamTime struct {
	mu    sync.Mutex
	ticks map[*differ.Rand]int
}

func (st *streamTime) advance(r *differ.Rand, by int) int {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.ticks[r] += by
	return st.ticks[r]
}

// id returns a recent ID, which an entry often has.
func (st *streamTime) id(r *differ.Rand) string {
	if r.OneIn(100) {
		return r.Pick("-", "+", "1-", "-1", "1-2-3", "x", "", "007", "18446744073709551616")
	}
	ms := max(st.advance(r, 0)-r.IntN(1+r.IntN(r.Size()+8)), 0)
	return strconv.Itoa(ms) + r.Pick("", "-0", "-0", "-1", "-2")
}

func (st *streamTime) ids(r *differ.Rand) []string {
	return r.Repeat(func() string { return st.id(r) })
}

func (st *streamTime) idList(r *differ.Rand) []string {
	ids := st.ids(r)
	count := strconv.Itoa(len(ids))
	if r.OneIn(30) {
		count = r.Int(-1, 3)
	}
	return append([]string{"IDS", count}, ids...)
}

func (st *streamTime) bound(r *differ.Rand, open string) string {
	return r.Pick(open, open, st.id(r), "("+st.id(r))
}

func (st *streamTime) trim(r *differ.Rand) []string {
	args := append([]string{"MAXLEN"}, r.Maybe(r.Pick("~", "~", "="))...)
	threshold := r.Int(0, r.Size())
	if r.OneIn(2) {
		args[0], threshold = "MINID", st.id(r)
	}
	if args = append(args, threshold); r.OneIn(5) {
		args = append(args, "LIMIT", r.Int(0, 150))
	}
	return append(args, streamReferences(r)...)
}

func (st *streamTime) add(r *differ.Rand, key string, options ...string) differ.Command {
	c := differ.Cmd("XADD", key).With(options...).With(fmt.Sprint(st.advance(r, r.IntN(2)), r.Pick("-*", "-*", "-*", "-1")))
	if r.OneIn(4) {
		return c.With(r.Repeat(r.Member, func() string { return listElement(r) })...)
	}
	return c.With("kind", r.Member(), "size", r.Score())
}

func streamReferences(r *differ.Rand) []string { return r.Maybe(r.Pick("KEEPREF", "DELREF", "ACKED")) }

func streamGenerators() []differ.Generator {
	st := &streamTime{ticks: map[*differ.Rand]int{}}
	return append(st.entryGenerators(), st.groupGenerators()...)
}

func (st *streamTime) entryGenerators() []differ.Generator {
	on := func(r *differ.Rand, name string) differ.Command { return differ.Cmd(name, r.Key("stream")) }
	count := func(r *differ.Rand) []string { return r.Maybe("COUNT", r.Count()) }
	return []differ.Generator{
		func(r *differ.Rand) differ.Command { return st.add(r, r.Key("stream"), r.Maybe("NOMKSTREAM")...) },
		func(r *differ.Rand) differ.Command {
			key := r.Key("stream")
			burst := make([]differ.Command, r.Batch())
			for i := range burst {
				burst[i] = st.add(r, key)
			}
			return differ.Cmd("XLEN", key).After(burst...).Grows()
		},
		func(r *differ.Rand) differ.Command { return st.add(r, r.Key("stream"), st.trim(r)...).Shrinks() },
		func(r *differ.Rand) differ.Command { return on(r, "XTRIM").With(st.trim(r)...).Shrinks() },
		func(r *differ.Rand) differ.Command { return on(r, "XDEL").With(st.id(r), st.id(r)) },
		func(r *differ.Rand) differ.Command {
			return on(r, "XDELEX").With(streamReferences(r)...).With(st.idList(r)...).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XRANGE").With(st.bound(r, "-"), st.bound(r, "+")).With(count(r)...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XREVRANGE").With(st.bound(r, "+"), st.bound(r, "-")).With(count(r)...)
		},
		func(r *differ.Rand) differ.Command {
			after := func() string { return r.Pick(st.id(r), st.id(r), st.id(r), "$", "+") }
			return listWithoutBlocking(differ.Cmd("XREAD").With(count(r)...).With(r.Maybe("BLOCK", r.Int(-1, 20))...).
				With("STREAMS", r.Key("stream"), r.Key("stream"), after(), after()))
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XSETID").With(strconv.Itoa(st.advance(r, 1))).With(r.Maybe("MAXDELETEDID", st.id(r))...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XCFGSET").With(r.Maybe("IDMP-DURATION", r.Int(0, 3))...).With(r.Maybe("IDMP-MAXSIZE", r.Int(0, 3))...)
		},
		func(r *differ.Rand) differ.Command { return differ.Cmd("XINFO", "GROUPS", r.Key("stream")) },
		func(r *differ.Rand) differ.Command {
			return differ.Cmd("XINFO", "STREAM", r.Key("stream")).With(r.Maybe("FULL", "COUNT", r.Count())...).Relaxed(relax.Shape())
		},
	}
}

func (st *streamTime) groupGenerators() []differ.Generator {
	group := func(r *differ.Rand) string { return r.Pick("g", "g", "g", "h") }
	consumer := func(r *differ.Rand) string { return r.Pick("ann", "bob", "cy", "") }
	on := func(r *differ.Rand, name ...string) differ.Command {
		return differ.Cmd(name...).With(r.Key("stream"), group(r))
	}
	position := func(r *differ.Rand) string { return r.Pick("0", "$", st.id(r)) }
	read := func(r *differ.Rand, options ...string) differ.Command {
		return differ.Cmd("XREADGROUP", "GROUP", group(r), consumer(r)).With(r.Maybe("COUNT", r.Count())...).With(options...).With("STREAMS")
	}
	// Only an entry claimed with TIME, or released, has been idle for an hour.
	minIdle := func(r *differ.Rand) string { return r.Pick("0", "0", "3600000") }
	return []differ.Generator{
		func(r *differ.Rand) differ.Command {
			return on(r, "XGROUP", "CREATE").With(position(r)).With(r.Maybe("MKSTREAM")...)
		},
		func(r *differ.Rand) differ.Command { return on(r, "XGROUP", "SETID").With(position(r)) },
		func(r *differ.Rand) differ.Command {
			if r.OneIn(5) {
				return on(r, "XGROUP", "DESTROY")
			}
			return on(r, "XGROUP", r.Pick("CREATECONSUMER", "DELCONSUMER")).With(consumer(r))
		},
		func(r *differ.Rand) differ.Command { return read(r).With(r.Key("stream"), ">") },
		func(r *differ.Rand) differ.Command {
			return read(r, r.Maybe("NOACK")...).With(r.Key("stream"), r.Key("stream"), ">", r.Pick(">", "0", st.id(r)))
		},
		func(r *differ.Rand) differ.Command {
			return read(r, "CLAIM", minIdle(r)).With(r.Key("stream"), ">").Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command { return on(r, "XACK").With(st.ids(r)...) },
		func(r *differ.Rand) differ.Command {
			return on(r, "XACKDEL").With(streamReferences(r)...).With(st.idList(r)...).Shrinks()
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XNACK").With(r.Pick("SILENT", "FAIL", "FATAL")).With(st.idList(r)...).
				With(r.Maybe(r.Maybe("RETRYCOUNT", r.Int(-1, 5))...)...).With(r.Maybe("FORCE")...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XCLAIM").With(consumer(r), minIdle(r)).With(st.ids(r)...).With(r.Maybe("TIME", r.Int(0, 3))...).
				With(r.Maybe("RETRYCOUNT", r.Int(-1, 5))...).With(r.Maybe("FORCE")...).With(r.Maybe("JUSTID")...).With(r.Maybe("LASTID", st.id(r))...)
		},
		func(r *differ.Rand) differ.Command {
			return on(r, "XAUTOCLAIM").With(consumer(r), minIdle(r), st.bound(r, "-")).With(r.Maybe("COUNT", r.Int(0, 5))...).With(r.Maybe("JUSTID")...)
		},
		func(r *differ.Rand) differ.Command { return on(r, "XPENDING") },
		func(r *differ.Rand) differ.Command {
			return on(r, "XPENDING").With(r.Maybe("IDLE", minIdle(r))...).With(st.bound(r, "-"), st.bound(r, "+"), r.Count()).
				With(r.Maybe(consumer(r))...).Relaxed(relax.Shape())
		},
		func(r *differ.Rand) differ.Command { return on(r, "XINFO", "CONSUMERS").Relaxed(relax.Shape()) },
	}
}
