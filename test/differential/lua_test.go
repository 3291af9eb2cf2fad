//go:build interop

package differential

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/quoitdb/quoit/internal/testkit"
	"github.com/quoitdb/quoit/internal/testkit/client"
	"github.com/quoitdb/quoit/internal/testkit/embedded"
	"github.com/quoitdb/quoit/internal/testkit/peer"
)

// luaComparer runs Lua programs on both servers, through a script that spells out their results.
type luaComparer struct {
	t            *testing.T
	redis, quoit *client.Client
	show         string
	failures     int
}

func newLuaComparer(t *testing.T) *luaComparer {
	return &luaComparer{
		t:     t,
		redis: client.Connect(t, peer.StartRedis(t).Addr),
		quoit: client.Connect(t, embedded.Start(t).Addr),
		show:  readText(t, "testdata/lua/show.lua"),
	}
}

func readText(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// compare returns the result that Redis gave.
func (c *luaComparer) compare(program string) string {
	want := c.redis.Do("EVAL", c.show, "0", program).String()
	got := c.quoit.Do("EVAL", c.show, "0", program).String()
	if got == want {
		return want
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(0, same-100)
	c.t.Errorf("%s\nfrom byte %d\nRedis: %.300s\nQuoit: %.300s", program, from, want[from:], got[from:])
	if c.failures++; c.failures == 20 {
		c.t.FailNow()
	}
	return want
}

// luaPrograms splits a file into programs. Each starts on an unindented line and takes in the indented
// lines after it. Lines that start with '#' are comments.
func luaPrograms(text string) []string {
	var programs []string
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		switch {
		case strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, " "):
			programs[len(programs)-1] += "\n" + line
		default:
			programs = append(programs, line)
		}
	}
	return programs
}

func TestLuaWritten(t *testing.T) {
	for _, name := range []string{"language", "errors", "library"} {
		t.Run(name, func(t *testing.T) {
			c := newLuaComparer(t)
			for _, program := range luaPrograms(readText(t, filepath.Join("testdata", "lua", name+".txt"))) {
				c.compare(program)
			}
		})
	}
}

// TestLuaArguments calls each library function with every list of up to three awkward arguments.
func TestLuaArguments(t *testing.T) {
	const program = `local values = {
		function() end, function() return 0 end, function() return 2 end, function() return -1.5 end,
		function() return '3' end, function() return 'a%%db' end, function() return false end,
		function() return {3, 1, 2} end, function() return function() end end}
	local results = {}
	local function try(...)
		local args = {...}
		for i = 1, #args do args[i] = values[args[i]]() end
		local count, result = select('#', ...), {}
		local function keep(...) result = {select('#', ...), ...} end
		math.randomseed(1)
		keep(pcall(function() return %s(unpack(args, 1, count)) end))
		for i, v in pairs(result) do
			if type(v) == 'number' then v = tostring(v) end
			if type(v) == 'string' then result[i] = v:gsub('0x%%x+', '0x') end
		end
		results[table.concat({...})] = {result, args}
		for i = 1, count < 3 and #values or 0 do try(i, ...) end
	end
	try()
	return results`
	c := newLuaComparer(t)
	names := client.Strings(c.redis.Do("EVAL", `local names = {}
		for _, module in ipairs{'_G', 'coroutine', 'math', 'string', 'table'} do
			for name, v in pairs(_G[module]) do
				if type(v) == 'function' then names[#names + 1] = module .. '.' .. name end
			end
		end
		return names`, "0"))
	// The first gives a server's own memory, the second bytecode, and the third is no part of Lua.
	unlike := []string{"_G.gcinfo", "string.dump", "_G.__redis__err__handler"}
	for _, name := range names {
		if !slices.Contains(unlike, name) {
			c.compare(fmt.Sprintf(program, name))
		}
	}
}

func TestLuaGenerated(t *testing.T) {
	for name, write := range map[string]func(*luaWriter) string{
		"language": (*luaWriter).program,
		"patterns": (*luaWriter).patternProgram,
		"format":   (*luaWriter).formatProgram,
		"numerals": (*luaWriter).numeralProgram,
		"sort":     (*luaWriter).sortProgram,
	} {
		t.Run(name, func(t *testing.T) {
			c := newLuaComparer(t)
			w := &luaWriter{Rand: rand.New(rand.NewPCG(testkit.Setting(t, "QUOIT_SEED", 1), 0))}
			for range 250 * testkit.Setting(t, "QUOIT_CYCLES", 4) {
				if program := write(w); strings.HasPrefix(c.compare(program), `"syntax: `) {
					t.Fatalf("this does not compile:\n%s", program)
				}
			}
		})
	}
}
