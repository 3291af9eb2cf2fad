package conformance

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/bit"
	"github.com/quoitdb/quoit/internal/lua/cjson"
	"github.com/quoitdb/quoit/internal/lua/cmsgpack"
	"github.com/quoitdb/quoit/internal/lua/compile"
	"github.com/quoitdb/quoit/internal/lua/stdlib"
	"github.com/quoitdb/quoit/internal/lua/structlib"
)

// helpers go before every program, on its first line. show spells values
// exactly, and tables in the order of pairs. try shows a call's results or its
// error, and json is a cjson whose settings do not outlast the program.
var helpers = strings.Join(strings.Fields(`
	local function show(...)
		local parts = {}
		for i = 1, select("#", ...) do
			local v = select(i, ...)
			if type(v) == "table" then
				local entries = {}
				for key, value in pairs(v) do entries[#entries + 1] = show(key) .. "=" .. show(value) end
				parts[i] = "{" .. table.concat(entries, ",") .. "}#" .. #v
			elseif type(v) == "number" then parts[i] = string.format("%.17g", v)
			elseif type(v) == "string" then parts[i] = "'" .. v .. "'"
			elseif type(v) == "boolean" then parts[i] = tostring(v)
			else parts[i] = type(v) end
		end
		return table.concat(parts, " ")
	end
	local function try(...) return show(pcall(...)) end
	local function syntax(source) return select(2, loadstring(source, "=s")) or "compiles" end
	local json = cjson.new()`), " ")

// wrap makes a script that returns all of a program's results, or its error, as one string.
func wrap(program string) string { return helpers + " return try(function() " + program + "\nend)" }

func newState() *lua.State {
	l := lua.NewState()
	globals := stdlib.Open(l, stdlib.Options{})
	l.RawSetField(globals, "cjson", cjson.Open(l, cjson.NewSettings()).Value())
	l.RawSetField(globals, "cmsgpack", cmsgpack.Open(l).Value())
	l.RawSetField(globals, "struct", structlib.Open(l).Value())
	l.RawSetField(globals, "bit", bit.Open(l).Value())
	return l
}

// run returns a script's string, or the text of its error.
func run(l *lua.State, script string) string {
	proto, err := compile.Compile("@user_script", []byte(script), nil)
	if err != nil {
		return err.Error()
	}
	result, failure := l.Run(l.Load(proto))
	if failure != nil {
		return failure.Error()
	}
	text, _ := result.AsString()
	return text
}

// spell puts a result on one printable line.
func spell(result string) string {
	quoted := strconv.QuoteToASCII(result)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// eachRecording gives visit the lines of each file in testdata.
func eachRecording(t *testing.T, visit func(path string, lines []string)) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d recordings: %v", len(paths), err)
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		visit(path, strings.Split(string(text), "\n"))
	}
}

func checkRecordings(t *testing.T, evaluate func(script string) string) {
	t.Helper()
	eachRecording(t, func(path string, lines []string) {
		for i, line := range lines {
			if program, ok := strings.CutPrefix(line, "> "); ok {
				if got := spell(evaluate(wrap(program))); got != lines[i+1] {
					t.Errorf("%s:%d: %s\n got %s\nwant %s", path, i+1, program, got, lines[i+1])
				}
			}
		}
	})
}

func TestRecordings(t *testing.T) {
	l := newState()
	checkRecordings(t, func(script string) string { return run(l, script) })
}

// Redis has neither limit here, so these results are not recorded.
func TestHugeResultsMeetTheLimits(t *testing.T) {
	const wide = `local t = {} for i = 1, 15 do t = {t, t, t, t, t, t} end `
	for _, program := range []string{
		wide + `cjson.encode(t)`,
		wide + `cmsgpack.pack(t)`,
		`json.encode_sparse_array(false, 0) json.encode{[2^31 - 1] = 1}`,
		`cjson.decode("[" .. ("[],"):rep(1e5) .. "1]")`,
		`cjson.decode(("[" .. ("{},"):rep(30)):rep(999))`,
		`cmsgpack.unpack("\221\255\255\255\255" .. ("\144"):rep(1e5))`,
		`local s, t = ("x"):rep(1e5), {} for i = 1, 100 do t[i] = s end struct.pack(("s"):rep(100), unpack(t))`,
	} {
		l := newState()
		l.SetMemoryLimit(1 << 20)
		if got := run(l, wrap(program)); got != "false 'not enough memory'" {
			t.Errorf("%s: with little memory, got %s", program, got)
		}
		l = newState()
		l.SetHook(50_000, func(l *lua.State) { l.Abort(l.NewString("stopped")) })
		if got := run(l, wrap(program)); got != "stopped" {
			t.Errorf("%s: with a hook, got %s", program, got)
		}
	}
}
