// Package grammar generates Lua programs, and other text, for tests. The same
// seed always gives the same text.
package grammar

import (
	"math/rand/v2"
	"strings"
)

// Grammar lists the productions of each symbol. In them $X stands for any
// production of X. Taking the first of each must end the recursion.
type Grammar map[byte][]string

// language is most of Lua. Every loop that it writes ends.
var language = Grammar{
	'B': {"log($E)", "$S\n$B", "$S $S\r\n$B", "$S;"},
	'S': {
		"$V = $N", "$V = $E", "$V, $V = $L", "local $I = $E", "local $I, $I = $L", "local $I", "log($L)", "log($L)",
		"if $E then $B end", "if $E then $B else $B end", "if $E then $B elseif $E then $B\nelse $B end",
		"for i = 1, 3 do $B end", "for $I = 2, 1, -0.5 do $B if $E then break end end",
		"for $I, $I in ipairs{$L} do $B end", "do $B end", "if $E then return $L end",
		"while tick() and ($E) do $B end", "while tick() do local $I = $E f = function() return $I end if $E then break end end",
		"repeat local $I = $E $B until not tick() or $E", "t, t.x, t[$I] = t, $L",
		"local function f($I, ...) if tick() then $B return $L end end", "function t.m($I, ...) return arg.n, $I end",
		"function t:m(...) return $E, ... end", "log(pcall(function(...) $B end, $L))", "t:m($L)", "--[==[ ]] \n]==] log '$K'",
	},
	'L': {"$E", "$E, $L", "$E, f($L)", "..."},
	'E': {
		"$K", "$V", "$V", "$N", "$N", "$E and $E", "$E or $E", "not $E", "($E)", "$E == $E", "$E ~= $E", "($N < $N)", "($N >= $N)",
		"($N > $N)", "($N <= $N)", "#{$L}", "#{x = $E, [ $N ] = $E; $L}", "f($L)", "($N .. 'a' .. $N)", "\n$E", "t:m()", "nil", "true", "false",
	},
	'N': {"$K", "$K", "n", "($N + $N)", "($N - $N)", "$N * $N", "($N / 4)", "($N % 3)", "- $N", "(2 ^ 3)", "($E and 1 or 2)", "#t", "($V or 0)"},
	'K': {"1", "2", "0", "7", "0x1F", "2.5", "1e2", ".5E-1", `"3"`, `"\52"`, "[[5]]"},
	'V': {"a", "b", "c", "t.x", "t[1]", "t[n]"},
	'I': {"a", "b", "c"},
}

// prelude gives a generated program its variables, and a log of what it saw.
const prelude = `local seen, fuel = {}, 20
local a, b, c, n, t = 1, nil, 3, 2, {4, m = function() end}
local function f(...) return ... end
local function tick() fuel = fuel - 1 return fuel > 0 end
local function log(...)
  for i = 1, select("#", ...) do
    local v = select(i, ...)
    seen[#seen + 1] = (type(v) == "table" or type(v) == "function") and type(v) or tostring(v)
  end
end
`

// Program returns a valid program, whose result is a string that tells what it did.
func Program(seed uint64) string {
	body := language.Expand("$S\n$S\n$B", 6, seed)
	return prelude + "log(pcall(function(...)\n" + body + "\nend, 8, 9))\nlog(a, b, c, t.x)\nreturn table.concat(seen, ' ')"
}

// Expand replaces the symbols in start, choosing at random down to depth.
func (g Grammar) Expand(start string, depth int, seed uint64) string {
	var out strings.Builder
	g.expand(&out, rand.New(rand.NewPCG(seed, 0)), start, depth)
	return out.String()
}

func (g Grammar) expand(out *strings.Builder, random *rand.Rand, production string, depth int) {
	for {
		text, rest, found := strings.Cut(production, "$")
		out.WriteString(text)
		if !found {
			return
		}
		choices := g[rest[0]]
		choice := choices[random.IntN(len(choices))]
		if depth <= 0 {
			choice = choices[0]
		}
		g.expand(out, random, choice, depth-1)
		production = rest[1:]
	}
}

// Damage changes one place in a text of four bytes or more, which usually makes a syntax error.
func Damage(program string, seed uint64) string {
	random := rand.New(rand.NewPCG(seed, 1))
	debris := []string{"", "", "(", ")", "[[", "[=", "]]", "'", `"`, `\`, "\n", "\x00", "\xe9", "\x1b", ".", "...", ",", "=", " end ", " break ", "1", "e", "--[["}
	at := random.IntN(len(program) - 3)
	return program[:at] + debris[random.IntN(len(debris))] + program[at+random.IntN(3):]
}
