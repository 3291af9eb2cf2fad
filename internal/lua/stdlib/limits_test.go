package stdlib

import (
	"runtime"
	"testing"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/compile"
)

const testLimitBytes = 4 << 20

func newTestState() *lua.State {
	l := lua.NewState()
	l.SetMemoryLimit(testLimitBytes)
	Open(l, Options{})
	return l
}

func run(t *testing.T, l *lua.State, source string) (lua.Value, *lua.Error) {
	t.Helper()
	proto, err := compile.Compile("=test", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return l.Run(l.Load(proto))
}

func TestHugeResultsFailBeforeMemoryIsTaken(t *testing.T) {
	const prelude = "local s, t = ('x'):rep(1e5), {} for i = 1, 5000 do t[i] = s end; "
	for _, source := range []string{
		"s:rep(1e4)",
		"s:rep(2^31 - 1)",
		"table.concat(t)",
		"s:gsub('.', s)",
		"s:gsub('.+', ('%0'):rep(1e4))",
		"s:gsub('.', {x = s})",
		"local function f() s:rep(10):gsub('x$', f) end f()",
		"('%s'):rep(#t):format(unpack(t))",
		"('%q'):rep(#t):format(unpack(t))",
		"load(function() return s end)",
		"loadstring(s:rep(10))",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := run(t, newTestState(), prelude+source)
		runtime.ReadMemStats(&after)
		if err == nil || !err.OutOfMemory {
			t.Errorf("%s: %v", source, err)
		}
		if taken := after.TotalAlloc - before.TotalAlloc; taken > 10*testLimitBytes {
			t.Errorf("%s allocated %d bytes", source, taken)
		}
	}
}

// Each program is short in instructions, so only the library's own counting can bring the hook.
func TestLongCallsRunTheHook(t *testing.T) {
	for _, source := range []string{
		"('a'):rep(50):find(('a*'):rep(50) .. 'b')",
		"('('):rep(1e5):match('%b()')",
		"('a'):rep(1e5):gsub('', '')",
		"table.insert({}, -2^31, 1)",
		"table.concat({('a'):rep(7000):byte(1, -1)})",
		"table.sort({('a'):rep(4000):byte(1, -1)})",
	} {
		l := newTestState()
		l.SetHook(20_000, func(l *lua.State) { l.Abort(l.Intern("stopped")) })
		if _, err := run(t, l, source); err == nil || !err.Aborted {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestRandomStartsAsRedisDoes(t *testing.T) {
	l := newTestState()
	for _, want := range []string{"396465", "840486", "353337", "446584"} {
		v, err := run(t, l, "return math.random(1000000)")
		if got, _ := v.ToString(); err != nil || got != want {
			t.Fatalf("got %s, %v, want %s", got, err, want)
		}
	}
}
