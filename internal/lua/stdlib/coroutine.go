package stdlib

import "github.com/quoitdb/quoit/internal/lua"

func openCoroutine(l *lua.State) {
	newModule(l, "coroutine", []entry{
		{"create", func(l *lua.State) int { return l.Return(newCoroutine(l).Value()) }},
		{"resume", resume},
		{"running", func(l *lua.State) int { return l.Return(l.Thread().Value()) }},
		{"status", func(l *lua.State) int { return l.Return(l.Intern(checkCoroutine(l).Status().String())) }},
		{"wrap", wrap},
		{"yield", func(l *lua.State) int { return l.Yield(l.Top()) }},
	})
}

func newCoroutine(l *lua.State) *lua.Thread {
	body := l.Arg(1).AsFunction()
	l.ArgCheck(body != nil && !body.IsGo(), 1, "Lua function expected")
	return l.NewThread(body.Value())
}

func checkCoroutine(l *lua.State) *lua.Thread {
	co := l.Arg(1).AsThread()
	l.ArgCheck(co != nil, 1, "coroutine expected")
	return co
}

func resume(l *lua.State) int {
	results, err := l.Resume(checkCoroutine(l), l.Top()-1)
	if err != nil {
		return returnPair(l, lua.Bool(false), err.Value)
	}
	l.Args()[0] = lua.Bool(true)
	return 1 + results
}

func wrap(l *lua.State) int {
	co := newCoroutine(l)
	return l.Return(l.NewFunction(func(l *lua.State) int {
		results, err := l.Resume(co, l.Top())
		if err != nil {
			return raiseAt(l, err.Value, 1)
		}
		return results
	}, co.Value()))
}
