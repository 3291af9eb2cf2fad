//go:build interop

package differential

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// luaWriter writes random Lua programs that always end, and that record what they compute, and every
// error they meet, in the table that they return.
type luaWriter struct {
	*rand.Rand
	variables []luaVariable // in scope
	declared  int
}

// luaKind is what an expression is meant to give. Now and then it gives something else, to raise errors.
type luaKind int

const (
	luaNumber luaKind = iota
	luaString
	luaTable
	luaAny
)

type luaVariable struct {
	name string
	kind luaKind
}

const luaPrelude = `local out = {}
local function note(...) out[#out+1] = {select('#', ...), ...} return ... end
local function cut(s) if type(s) == 'string' then return s:sub(1, 40) end return s end
local meta = {__index = function(_, k) return type(k) end, __call = function(_, ...) return note(...) end}
for _, e in ipairs{'add', 'sub', 'mul', 'div', 'mod', 'pow', 'unm', 'concat', 'eq', 'lt', 'le'} do
  meta['__' .. e] = function(a, b) note(e, type(a), type(b)) return #out % 3 end
end
local object, other = setmetatable({}, meta), setmetatable({}, meta)
`

func (w *luaWriter) program() string {
	w.variables, w.declared = nil, 0
	return luaPrelude + "note(pcall(function(...)\n" + w.block(3, 12) + "end, 1, 'two', nil))\nreturn out"
}

func (w *luaWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

// block ends the scope of what it declares, and of the given variables.
func (w *luaWriter) block(depth, statements int, declared ...luaVariable) string {
	outer := len(w.variables)
	w.variables = append(w.variables, declared...)
	var text strings.Builder
	for range 1 + w.IntN(statements) {
		text.WriteString(w.statement(depth) + ";\n")
	}
	w.variables = w.variables[:outer]
	return text.String()
}

func (w *luaWriter) fresh(kind luaKind) luaVariable {
	w.declared++
	return luaVariable{"v" + strconv.Itoa(w.declared), kind}
}

func (w *luaWriter) variable(kind luaKind) (name string, found bool) {
	for _, i := range w.Perm(len(w.variables)) {
		if w.variables[i].kind == kind {
			return w.variables[i].name, true
		}
	}
	return "", false
}

// fill expands a template's holes: $N, $S, $T and $A are expressions of each kind, $L is a list of
// expressions, $B a block, and $V a new variable of the given kind, in scope in the blocks.
func (w *luaWriter) fill(template string, depth int, kind luaKind) string {
	v := w.fresh(kind)
	parts := strings.Split(template, "$")
	for i, part := range parts[1:] {
		var text string
		switch hole := part[0]; hole {
		case 'V':
			text = v.name
		case 'B':
			var declared []luaVariable
			if strings.Contains(template, "$V") {
				declared = append(declared, v)
			}
			text = w.block(depth-1, 4, declared...)
		case 'L':
			text = w.list(depth - 1)
		default:
			text = w.expression(luaKind(strings.IndexByte("NSTA", hole)), depth-1)
		}
		parts[i+1] = text + part[1:]
	}
	return strings.Join(parts, "")
}

func (w *luaWriter) statement(depth int) string {
	kind := luaKind(w.IntN(4))
	name, found := w.variable(kind)
	switch n := w.IntN(10); {
	case n < 2:
		v, value := w.fresh(kind), w.expression(kind, 2)
		w.variables = append(w.variables, v)
		return "local " + v.name + " = " + value
	case n < 4 && found:
		// Strings are cut so that loops cannot double them for long.
		value := w.expression(kind, 2)
		if kind != luaNumber {
			value = "cut(" + value + ")"
		}
		return fmt.Sprintf(w.pick("%s = %s", "%s, other[1] = %s, %[1]s"), name, value)
	case n < 7 || depth <= 0:
		return w.fill(w.pick("note($L)", "note($L)", "note($A)", "table.insert($T, ($N))",
			"do local t = $T t.x, t[1] = $N, $S note(t.x) end", "note(table.remove($T))"), 3, kind)
	}
	return w.fill(w.pick(
		"if $A then $B end",
		"if $A then $B elseif $A then $B else $B end",
		"for $V = 1, 3 do $B end",
		"for $V = 2, 0.5, -0.75 do $B if $A then break end end",
		"for _, $V in ipairs{$N, $N} do $B end",
		"do local n = 0 while n < 3 and ($A) do n = n + 1 $B end end",
		"do local n = 0 repeat n = n + 1 local m = n $B until m > 2 or $A end",
		"do local fs = {} for $V = 1, 2 do fs[$V] = function(...) $B return $V end end note(fs[2](), fs[1]($L)) end",
		"note(pcall(function(...) $B return $L end, $L))",
		"note(pcall(function(...) $B error($A) end))",
		"note(xpcall(function(...) $B return note($L) end, note))",
		"for $V in coroutine.wrap(function(...) coroutine.yield($N) note($L) coroutine.yield($N) end) do $B end",
		"do local co = coroutine.create(function(...) $B note(coroutine.yield($L)) $B end) "+
			"for _ = 1, 3 do note(coroutine.resume(co, $L)) end end",
	), depth, luaNumber)
}

func (w *luaWriter) list(depth int) string {
	var items []string
	for range 1 + w.IntN(3) {
		items = append(items, w.expression(luaKind(w.IntN(4)), depth))
	}
	return strings.Join(items, ", ") + w.pick("", "", ", ...", ", (...)", ", unpack({1, nil, 3}, 1, 3)")
}

func (w *luaWriter) expression(kind luaKind, depth int) string {
	if w.IntN(120) == 0 {
		kind = luaKind(w.IntN(4))
	}
	if depth > 0 && w.IntN(4) > 0 {
		return w.fill(w.compound(kind), depth, kind)
	}
	if name, found := w.variable(kind); found && w.IntN(3) > 0 {
		return name
	}
	switch kind {
	case luaNumber:
		return w.pick("0", "1", "2", "3", "7", "(-1)", "0.5", "0.1", "255", "1e15", "0x10", "2147483648", "1e-7")
	case luaString:
		return w.pick("''", "'a'", "'b'", "'10'", "' 0x1F '", "'1e2'", "'Hello, World'", `'a\0b'`, "[[x=1, y=2]]")
	case luaTable:
		return w.pick("{}", "{3, 1, 2}", "{x = 1, 5}", "object")
	}
	return w.pick("nil", "true", "false", "1", "'a'", "object", "other", "(...)")
}

func (w *luaWriter) compound(kind luaKind) string {
	switch kind {
	case luaNumber:
		return w.pick("$N + $N", "$N - $N", "$N * $N", "($N + $N)", "$N / 4", "$N % 3", "$N % -2.5", "($N) ^ 2",
			"- $N", "#($S)", "#{$N, $S}", "select('#', $L)", "math.floor($N)", "math.max($N, $N)",
			"(tonumber($S) or 0)", "($A and $N or $N)", "(object + $N)", "($N * other)", "(-object)", "('10' + $N)")
	case luaString:
		return w.pick("$S .. $S", "($S .. $N .. $S)", "($S):sub($N, $N)", "($S):upper()", "($S):rep(2)",
			"tostring($N + 0)", "type($A)", "('%5.2f|%s'):format($N, $S)", "(($S):gsub('%w', '%0.'))",
			"table.concat({$S, $N}, ',')", "($A and $S or $S)", "($S .. object .. $S)")
	case luaTable:
		return w.pick("{$N, $S}", "{x = $N, [ $S ] = $N}", "{$N; y = $S, $N}")
	}
	return w.pick("$N < $N", "$N <= $N", "$N > $N", "$N >= $N", "$S < $S", "$N == $N", "($A) ~= ($A)", "not ($A)",
		"$A and $A", "$A or $A", "($A or $A)", "($T)[ $N ]", "($T).x", "object($L)", "object < other", "object >= other",
		"object == other", "(function(a, ...) return $A, a, ... end)($L)", "($S):find('%a+')", "(select(-1, $L))")
}

// text joins up to n of the pieces into a Lua string.
func (w *luaWriter) text(n int, pieces ...string) string {
	var text strings.Builder
	for range w.IntN(n + 1) {
		text.WriteString(w.pick(pieces...))
	}
	return "'" + text.String() + "'"
}

func (w *luaWriter) patternProgram() string {
	return fmt.Sprintf(`local s, p, r, all = %s, %s, %s, {}
		return {pcall(string.find, s, p, %d)}, {pcall(string.match, s, p)}, {pcall(string.gsub, s, p, r)},
			{pcall(function() for a, b in s:gmatch(p) do all[#all+1] = {a, b} end end)}, all`,
		w.text(12, "a", "a", "b", "B", "1", " ", "(", ")", "]", "-", "^", `\0`, `\200`),
		w.text(6, "a", "b", ".", ".", "*", "+", "-", "?", "(", ")", "()", "(.)", "(a*)", "(.-)", "^", "$", "%", "%a", "%W",
			"%d", "%s", "%p", "%z", "%u", "%1", "%b()", "%f[%w]", "[", "]", "[^a]", "[a-c]", "[%d-]", `\0`),
		w.text(3, "x", "%0", "%1", "%2", "%%", "%"), w.IntN(9)-4)
}

func (w *luaWriter) formatProgram() string {
	return fmt.Sprintf("return string.format('<%%' .. %s .. '%s%s%s>', %s)",
		w.text(3, "-", "+", " ", "#", "0"), w.pick("", "", "1", "8", "25", "99"), w.pick("", "", ".", ".1", ".3", ".17", ".99"),
		w.pick("c", "d", "i", "o", "u", "x", "X", "e", "E", "f", "g", "G", "q", "s"),
		w.pick("0", "1", "-1", "65", "0.5", "2.5", "-1234.5678", "1e-5", "0.0001", "100000", "1e6", "2^53", "2^63", "-2^63",
			"1e308", "5e-324", "1/0", "-1/0", "0/0", "-(0/0)", `'a\0b'`, `'"\r\n\\'`, "('x'):rep(100)", "'12'"))
}

func (w *luaWriter) numeralProgram() string {
	return fmt.Sprintf("local s = %s return tonumber(s), tonumber(s, %d), pcall(function() return s * 1 .. '' end)",
		w.text(5, "0", "1", "9", "17", "123456789", ".", "e", "E", "-", "+", " ", "0x", "f", "p", "inf", "nan", "z", `\0`, `\n`),
		[]int{2, 8, 16, 16, 36}[w.IntN(5)])
}

// sortProgram shows the order of ties and of comparisons, under sound and unsound order functions.
func (w *luaWriter) sortProgram() string {
	return fmt.Sprintf(`math.randomseed(%d) local t, asked = {}, {}
		for i = 1, %d do t[i] = math.random(5) * 100 + i end
		local ok, err = pcall(table.sort, t, function(a, b) asked[#asked+1] = a return %s end)
		return ok, err, t, asked`, w.Int32(), w.IntN(40),
		w.pick("a > b", "math.floor(a / 100) < math.floor(b / 100)", "a <= b", "true", "math.random() < 0.5"))
}
