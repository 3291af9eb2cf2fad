package lua_test

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"weak"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/structlib"
)

func TestAbortEndsAnyEndlessScript(t *testing.T) {
	l := newState()
	l.SetHook(1000, func(l *lua.State) { l.Abort(l.Intern("killed")) })
	for _, source := range []string{
		`while true do end`,
		`repeat local a = 1 until a == 2`,
		`for i = 1, 1/0 do end`,
		`for i in function() return 1 end do end`,
		`local function f() return f() end f()`,
		`local function f(n) if n > 0 then f(n-1) f(n-1) end end f(100)`,
		`while true do pcall(function() while true do end end) end`,
		`while true do xpcall(error, function() while true do end end) end`,
		`while true do coroutine.resume(coroutine.create(function() while true do end end)) end`,
	} {
		if _, err := l.Run(load(t, l, source)); err == nil || !err.Aborted || err.Error() != "killed" {
			t.Errorf("%s: got %v", source, err)
		}
		if got := outcome(t, l, `return coroutine.wrap(function() return 1+1 end)()`); got != "2" {
			t.Errorf("after %s: got %s", source, got)
		}
	}
}

func TestMemoryLimitBindsOnlyWhatIsLive(t *testing.T) {
	const refused = "not enough memory"
	l := newState()
	l.SetMemoryLimit(1 << 20)
	for _, c := range []struct{ source, want string }{
		{`local s = "x" while true do s = s..s end`, refused},
		{`local t = {} for i = 1, 1/0 do t[i] = i end`, refused},
		{`local t = {} for i = 1, 1/0 do t["k"..i] = true end`, refused},
		{`local t while true do t = {t} end`, refused},
		{`local f while true do local g = f f = function() return g end end`, refused},
		{`local function g(...) g(1, ...) end g()`, refused},
		{`local function hold(x) coroutine.yield() end
		  local last while true do local co = coroutine.wrap(hold) co(last) last = co end`, refused},
		{`local function hold(x) coroutine.yield(function() return x end) end
		  local last while true do last = coroutine.wrap(hold)(last) end`, refused},
		{`local t, b = {}, ("x"):rep(1e5) for i = 1, 50 do t[i] = loadstring("return 1", b..i) end`, refused},
		{`local t, b = {}, ("x"):rep(4e3) for i = 1, 500 do t[i] = loadstring("local "..b, "") end`, refused},
		{`for i = 1, 1e5 do local t = {i, "garbage"..i} end return "fine"`, "fine"},
		{`pcall(function() local t while true do t = {t} end end) return #("x"):rep(4e5)`, "400000"},
	} {
		if got := outcome(t, l, c.source); got != c.want {
			t.Errorf("%s: got %q, want %q", c.source, got, c.want)
		}
	}
}

func TestErrorsKnowTheirLine(t *testing.T) {
	l := newState()
	for source, want := range map[string]int{
		"local t\n\nreturn t.x":                        3,
		"local function f()\nerror({})\nend\nf()":      2,
		"\nreturn error('tail')":                       2,
		"coroutine.wrap(function()\nerror()\nend\n)()": 4,
	} {
		_, err := l.Run(load(t, l, source))
		if err == nil || err.Source != "@user_script" || err.Line != want {
			t.Errorf("%q: got %#v, want line %d", source, err, want)
		}
	}
}

func TestRunKeepsNothing(t *testing.T) {
	for _, source := range []string{
		`local t = ... local function f() return t end f()`,
		`local t = ... local function f() error(t) end f()`,
		`local t = ... local function f(n) return n > 0 and t and f(n-1) + 1 or 0 end f(5000)`,
	} {
		l := newState()
		fn, table := load(t, l, source), l.NewTable(0, 0)
		watch := weak.Make(table)
		_, _ = l.Run(fn, table.Value())
		runtime.GC()
		if watch.Value() != nil {
			t.Errorf("%s: its argument is still reachable", source)
		}
		runtime.KeepAlive(l)
		runtime.KeepAlive(fn)
	}
}

func TestCallsAndNumbersAllocateNothing(t *testing.T) {
	l := newState()
	fn := load(t, l, `local s = 0 for i = 1, 100 do s = s + math.abs(-i) end return s > 0`)
	allocations := testing.AllocsPerRun(10, func() {
		if result, err := l.Run(fn); err != nil || !result.Truthy() {
			t.Fatal(result, err)
		}
	})
	if allocations != 0 {
		t.Errorf("a run allocates %v times", allocations)
	}
}

func TestMemoryLimitBindsWhatFunctionsKeepTogether(t *testing.T) {
	l := newState()
	l.SetMemoryLimit(1 << 20)
	var keepers []lua.Value
	for range 20 {
		keeper, _ := l.Run(load(t, l, `local kept return function(s) kept = s end`))
		keepers = append(keepers, keeper)
	}
	l.SetRoots(slices.Values(keepers))
	for i, keeper := range keepers {
		if _, err := l.Run(keeper, l.NewString(strings.Repeat("x", 1e5))); err != nil {
			if !err.OutOfMemory || i < 9 {
				t.Errorf("call %d: %v", i, err)
			}
			l.SetRoots(nil)
			if got := outcome(t, l, `return 1+1`); got != "2" {
				t.Errorf("afterwards: got %s", got)
			}
			return
		}
	}
	t.Error("they kept twice the limit")
}

func TestChunkNameIsNotKeptPastAZeroByte(t *testing.T) {
	l := newState()
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	chunks, err := l.Run(load(t, l, `local t, b = {}, ("x\0"):rep(5e5)
		for i = 1, 30 do t[i] = loadstring("return 1", b..i) end return t`))
	runtime.GC()
	runtime.ReadMemStats(&after)
	if err != nil || after.HeapAlloc > before.HeapAlloc+10e6 {
		t.Errorf("the heap went from %d to %d bytes: %v", before.HeapAlloc, after.HeapAlloc, err)
	}
	runtime.KeepAlive(chunks)
}

func TestWorkOnLongStringsRunsTheHook(t *testing.T) {
	for _, step := range []string{
		`rawget(t, s)`,
		`rawset(t, s, 1)`,
		`next(t, s)`,
		`for _ in next, t, s do end`,
		`pcall(fail)`,
		`pcall(struct.unpack, "s", s)`,
		`pcall(struct.size, s)`,
	} {
		l := newState()
		l.RawSetField(l.Globals(), "struct", structlib.Open(l).Value())
		loop, _ := l.Run(load(t, l, `local s = ("z"):rep(1e5):gsub("z", "s", 1)
			local t, fail = {[s] = 1}, loadstring("error('x')", s)
			return function() for i = 1, 50 do `+step+` end end`))
		l.SetHook(20_000, func(l *lua.State) { l.Abort(l.Intern("killed")) })
		if _, err := l.Run(loop); err == nil || !err.Aborted {
			t.Errorf("%s: got %v", step, err)
		}
	}
}

func TestCompilingRunsTheHook(t *testing.T) {
	l, calls := newState(), 0
	l.SetHook(20_000, func(*lua.State) { calls++ })
	if _, err := l.Run(l.Globals().GetField("loadstring"), l.NewString(strings.Repeat("f()", 30_000))); err != nil || calls < 20 {
		t.Errorf("the hook ran %d times: %v", calls, err)
	}
}
