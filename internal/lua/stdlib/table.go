package stdlib

import "github.com/quoitdb/quoit/internal/lua"

func (lib *library) openTable(l *lua.State) {
	newModule(l, "table", []entry{
		{"concat", lib.concat},
		{"foreach", forEach},
		{"foreachi", forEachItem},
		{"getn", func(l *lua.State) int { return l.Return(lua.Int(l.CheckTable(1).Len())) }},
		{"maxn", maxKey},
		{"insert", insert},
		{"remove", remove},
		{"setn", setLength},
		{"sort", sortTable},
	})
}

func (lib *library) concat(l *lua.State) int {
	separator, t := l.OptString(2, ""), l.CheckTable(1)
	first, last := l.OptInt(3, 1), l.OptInt(4, t.Len())
	start := lib.text.mark()
	defer lib.text.release(start)
	for i := first; i <= last; i++ {
		if i > first {
			lib.text.add(separator)
		}
		if v := t.GetInt(i); !lib.text.addValue(v) {
			l.Errorf("invalid value (%s) at index %d in table for 'concat'", v.Type(), i)
		}
	}
	return l.Return(lib.text.value(start))
}

func forEach(l *lua.State) int {
	t, visit := l.CheckTable(1), l.CheckType(2, lua.TypeFunction)
	for key, value := l.Next(t, lua.Nil()); !key.IsNil(); key, value = l.Next(t, key) {
		if result := l.Call1(visit, key, value); !result.IsNil() {
			return l.Return(result)
		}
	}
	return 0
}

func forEachItem(l *lua.State) int {
	t, visit := l.CheckTable(1), l.CheckType(2, lua.TypeFunction)
	for i := range t.Len() {
		if result := l.Call1(visit, lua.Int(i+1), t.GetInt(i+1)); !result.IsNil() {
			return l.Return(result)
		}
	}
	return 0
}

func maxKey(l *lua.State) int {
	t, largest := l.CheckTable(1), 0.0
	for key, _ := l.Next(t, lua.Nil()); !key.IsNil(); key, _ = l.Next(t, key) {
		l.Work(1)
		if n, ok := key.AsNumber(); ok && n > largest {
			largest = n
		}
	}
	return l.Return(lua.Number(largest))
}

func setLength(l *lua.State) int {
	l.CheckTable(1)
	l.Errorf("'setn' is obsolete")
	return 0
}

func insert(l *lua.State) int {
	t := l.CheckTable(1)
	end := t.Len() + 1
	position := end
	if l.Top() == 3 {
		position = l.CheckInt(2)
	} else if l.Top() != 2 {
		l.Errorf("wrong number of arguments to 'insert'")
	}
	for i := end; i > position; i-- {
		l.Work(1)
		l.RawSetInt(t, i, t.GetInt(i-1))
	}
	l.RawSetInt(t, position, l.Arg(l.Top()))
	return 0
}

func remove(l *lua.State) int {
	t := l.CheckTable(1)
	last := t.Len()
	position := l.OptInt(2, last)
	if position < 1 || position > last {
		return 0
	}
	l.Push(t.GetInt(position))
	for i := position; i < last; i++ {
		l.Work(1)
		l.RawSetInt(t, i, t.GetInt(i+1))
	}
	l.RawSetInt(t, last, lua.Nil())
	return 1
}
