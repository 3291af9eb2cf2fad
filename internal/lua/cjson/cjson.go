// Package cjson is the "cjson" library of Redis's Lua.
//
// Settings belong to a library table and last as long as it does, from one run
// to the next. Whatever depths they allow, nesting also stops where Redis runs
// out of stack, within [lua.MaxGoStack] levels. Neither direction calls back
// into Lua, so all of a State's tables share one encoder and one decoder.
package cjson

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/quoitdb/quoit/internal/lua"
)

// DefaultMaxDepth is how deeply tables may nest until a script says otherwise.
const DefaultMaxDepth = 1000

const (
	fullPrecision = 14
	// arrayFlag, set in a metatable, makes its tables arrays even when empty.
	arrayFlag = "__is_cjson_array"
	// libraryBytes is what settings and their closures are counted as.
	libraryBytes = 512
)

type mode int

const (
	off mode = iota
	on
	asNull // only for encoding numbers that JSON lacks
)

type settings struct {
	encodeMaxDepth, decodeMaxDepth int
	precision                      int
	// An array is too sparse if its greatest index exceeds sparseSafe, and
	// sparseRatio times its count of items.
	sparseRatio, sparseSafe      int
	sparseAsObject               mode
	encodeInvalid, decodeInvalid mode // infinities and NaN; for decoding, also numerals such as 0x10
	flagArrays                   mode
	keepBuffer                   mode // has no effect that a script can see
}

// nesting is a position inside a value, in tables and in the stack slots that
// Redis would have used to get there, beyond that of the one argument.
type nesting struct{ depth, slots int }

func (n nesting) hasRoom(slots int) bool { return 1+n.slots+slots <= lua.MaxGoStack }

// Settings is what a library table's configuration functions change.
type Settings struct{ settings }

// NewSettings returns the defaults.
func NewSettings() *Settings {
	return &Settings{settings{
		encodeMaxDepth: DefaultMaxDepth, decodeMaxDepth: DefaultMaxDepth, precision: fullPrecision,
		sparseRatio: 2, sparseSafe: 10, decodeInvalid: on, keepBuffer: on,
	}}
}

// Open returns the library's table. The caller may overwrite its settings between runs.
func Open(l *lua.State, s *Settings) *lua.Table {
	return newLibrary(l, &s.settings, new(encoder), new(decoder))
}

func newLibrary(l *lua.State, s *settings, e *encoder, d *decoder) *lua.Table {
	l.Charge(libraryBytes)
	t := l.NewTable(0, 0)
	l.Register(t, "encode", func(l *lua.State) int { return e.encode(l, s) })
	l.Register(t, "decode", func(l *lua.State) int { return d.decode(l, s) })
	l.Register(t, "decode_array_with_array_mt", accessor(modeOption(&s.flagArrays, on)))
	l.Register(t, "encode_sparse_array", accessor(modeOption(&s.sparseAsObject, on),
		integerOption(&s.sparseRatio, 0, math.MaxInt32), integerOption(&s.sparseSafe, 0, math.MaxInt32)))
	l.Register(t, "encode_max_depth", accessor(integerOption(&s.encodeMaxDepth, 1, math.MaxInt32)))
	l.Register(t, "decode_max_depth", accessor(integerOption(&s.decodeMaxDepth, 1, math.MaxInt32)))
	l.Register(t, "encode_number_precision", accessor(integerOption(&s.precision, 1, fullPrecision)))
	l.Register(t, "encode_keep_buffer", accessor(modeOption(&s.keepBuffer, on)))
	l.Register(t, "encode_invalid_numbers", accessor(modeOption(&s.encodeInvalid, asNull)))
	l.Register(t, "decode_invalid_numbers", accessor(modeOption(&s.decodeInvalid, on)))
	l.Register(t, "new", func(l *lua.State) int { return l.Return(newLibrary(l, &NewSettings().settings, e, d).Value()) })
	l.RawSetField(t, "null", lua.Null())
	l.RawSetField(t, "_NAME", l.Intern("cjson"))
	l.RawSetField(t, "_VERSION", l.Intern("2.1.0"))
	return t
}

// option changes a setting to argument arg, unless that is nil, and returns the setting.
type option func(l *lua.State, arg int) lua.Value

// accessor is a function with one argument and one result for each option.
func accessor(options ...option) lua.GoFunction {
	return func(l *lua.State) int {
		l.ArgCheck(l.Top() <= len(options), len(options)+1, "found too many arguments")
		l.SetTop(len(options))
		for i, apply := range options {
			l.Push(apply(l, i+1))
		}
		return len(options)
	}
}

func integerOption(setting *int, least, most int) option {
	return func(l *lua.State, arg int) lua.Value {
		n := l.OptInt(arg, *setting)
		if n < least || n > most {
			l.ArgError(1, fmt.Sprintf("expected integer between %d and %d", least, most))
		}
		*setting = n
		return lua.Int(n)
	}
}

func modeOption(setting *mode, last mode) option {
	return func(l *lua.State, arg int) lua.Value {
		switch v := l.Arg(arg); {
		case v.IsNil():
		case !v.Truthy():
			*setting = off
		case v.Type() == lua.TypeBoolean:
			*setting = on
		default:
			name, _, _ := strings.Cut(l.CheckString(arg), "\x00")
			chosen := slices.Index([]string{"off", "on", "null"}[:last+1], name)
			l.ArgCheck(chosen >= 0, arg, "invalid option '"+name+"'")
			*setting = mode(chosen)
		}
		if *setting == asNull {
			return l.Intern("null")
		}
		return lua.Bool(*setting == on)
	}
}
