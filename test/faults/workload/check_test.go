package workload

import (
	"strings"
	"testing"
	"time"
)

func TestJudge(t *testing.T) {
	write := func(k kind, key int, value string, end outcome, reply string) op {
		return op{kind: k, key: key, value: value, outcome: end, reply: reply}
	}
	read := func(key int, reply string) op { return op{kind: get, key: key, outcome: done, reply: reply} }
	readAll := func(reply string) op { return op{kind: getAll, outcome: done, reply: reply} }
	setX, count := write(set, first, "x", done, "OK"), write(incr, counter, "", done, "1")
	for name, c := range map[string]struct {
		ops []op
		// wrong is how the marked line ends, or "" if all is well.
		wrong string
	}{
		"every kind": {[]op{
			setX, write(setNX, first, "y", done, ""), write(extend, first, "z", done, "2"), count, write(script, first, "s", done, "xz OK 2"),
			write(del, second, "", done, "1"), write(setNX, second, "y", done, "OK"), readAll("s y 2"), write(transaction, first, "t", done, "s OK 3"),
		}, ""},
		"a write with no reply runs late":  {[]op{write(set, first, "y", unknown, ""), setX, read(first, "x"), read(first, "y")}, ""},
		"a write with no reply never runs": {[]op{write(incr, counter, "", unknown, ""), count, read(counter, "1")}, ""},
		"a write with no reply runs twice": {[]op{write(incr, counter, "", unknown, ""), read(counter, "2")}, `GET n: "2"`},
		"a write with no reply is undone":  {[]op{write(set, first, "y", unknown, ""), read(first, "y"), read(first, "")}, `GET a: ""`},
		"a lost write":                     {[]op{count, count, read(counter, "1")}, `INCR n: "1"`},
		"a stale read":                     {[]op{setX, write(set, first, "y", done, "OK"), read(first, "x"), read(first, "y")}, `GET a: "x"`},
		"a deleted key returns":            {[]op{setX, write(del, first, "", done, "1"), read(first, "x")}, `GET a: "x"`},
		"a refused write has run":          {[]op{write(set, first, "y", refused, "MOVED 1 :1"), read(first, "y")}, `GET a: "y"`},
		"half a transaction":               {[]op{write(transaction, first, "t", unknown, ""), readAll("t t ")}, `MGET a b n: "t t "`},
	} {
		var ops []*op
		for i, o := range c.ops {
			o.called, o.returned = time.Unix(int64(2*i), 0), time.Unix(int64(2*i+1), 0)
			ops = append(ops, &o)
		}
		marked := ""
		if err := judge(ops); err != nil {
			_, marked, _ = strings.Cut(err.Error(), "\n> ")
			marked, _, _ = strings.Cut(marked, "\n")
		}
		if !strings.HasSuffix(marked, c.wrong) || (marked == "") != (c.wrong == "") {
			t.Errorf("%s: the marked line is %q, want it to end in %q", name, marked, c.wrong)
		}
	}
}
