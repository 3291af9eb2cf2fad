package lua_test

import (
	"os"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/compile"
	"github.com/quoitdb/quoit/internal/lua/stdlib"
)

func newState() *lua.State {
	l := lua.NewState()
	stdlib.Open(l, stdlib.Options{})
	return l
}

func load(t testing.TB, l *lua.State, source string) lua.Value {
	t.Helper()
	p, err := compile.Compile("@user_script", []byte(source), nil)
	if err != nil {
		t.Fatal(err)
	}
	return l.Load(p)
}

// outcome runs source and returns the text of its result or its error.
func outcome(t testing.TB, l *lua.State, source string) string {
	t.Helper()
	result, err := l.Run(load(t, l, source))
	if err != nil {
		return err.Error()
	}
	text, _ := result.ToString()
	return text
}

func TestProgramsGiveWhatRedisGave(t *testing.T) {
	const show = `local function show(...) local t = {} for i = 1, select("#", ...) do ` +
		`t[i] = tostring((select(i, ...))) end return table.concat(t, " | ") end `
	recorded, err := os.ReadFile("testdata/programs.txt")
	if err != nil {
		t.Fatal(err)
	}
	// The second State has a hook at every step and is measured at each, which
	// takes the general paths and shows that a census disturbs nothing.
	plain, watched := newState(), newState()
	calls := 0
	watched.SetHook(0, func(l *lua.State) {
		if calls++; calls < 500 {
			l.LiveBytes()
		}
	})
	for _, l := range []*lua.State{plain, watched} {
		l.Globals().GetField("string").AsTable().SetReadOnly(true)
		for _, entry := range strings.Split(string(recorded), "\n> ")[1:] {
			calls = 0
			source, want, _ := strings.Cut(strings.TrimSpace(entry), "\n")
			got := outcome(t, l, show+"return show(pcall(function() "+source+" end))")
			if strings.TrimSpace(got) != want {
				t.Errorf("%s\n got %s\nwant %s", source, got, want)
			}
		}
	}
}

func BenchmarkPrograms(b *testing.B) {
	for _, program := range []struct{ name, source string }{
		{"empty", `return 1`},
		{"arithmetic", `local s = 0 for i = 1, 1000 do s = s + i*2 - i%7 end return s`},
		{"items", `local t = {} for i = 1, 1000 do t[i] = i end local s = 0 for i = 1, #t do s = s + t[i] end return s`},
		{"append", `local t = {} for i = 1, 1000 do t[#t+1] = i end local s = 0 for _, v in ipairs(t) do s = s + v end return s`},
		{"fields", `local p = {x=1, y=2} for i = 1, 1000 do p.x = p.x + p.y end return p.x`},
		{"pairs", `local t, s = {a=1, b=2, c=3, d=4, e=5}, 0 for i = 1, 200 do for k, v in pairs(t) do s = s + v end end return s`},
		{"tables", `local t for i = 1, 1000 do t = {x=i, y=i} end return t.x`},
		{"calls", `local function fib(n) if n < 2 then return n end return fib(n-1) + fib(n-2) end return fib(14)`},
		{"gocalls", `local s = 0 for i = 1, 1000 do s = s + math.abs(i) end return s`},
		{"concat", `local s for i = 1, 1000 do s = "key:" .. i end return s`},
	} {
		b.Run(program.name, func(b *testing.B) {
			l := newState()
			fn := load(b, l, program.source)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := l.Run(fn); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
