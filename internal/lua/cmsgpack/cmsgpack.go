// Package cmsgpack is the "cmsgpack" library of Redis's Lua: MessagePack,
// without its binary and extension types.
//
// Packing stops at MaxPackDepth. Unpacking keeps each open table on the Lua
// stack, so [lua.MaxGoStack] bounds its depth, and it never reserves memory for
// a length that the input merely claims.
package cmsgpack

import "github.com/quoitdb/quoit/internal/lua"

// MaxPackDepth is how many tables may nest. Deeper ones are packed as nil.
const MaxPackDepth = 16

// A value's first byte. A "fix" tag holds a small value or length in its low
// bits. Each tag that names a width is followed by those of twice the width.
const (
	tagFixMap      = 0x80
	tagFixArray    = 0x90
	tagFixString   = 0xa0
	tagNil         = 0xc0
	tagFalse       = 0xc2
	tagTrue        = 0xc3
	tagFloat32     = 0xca
	tagFloat64     = 0xcb
	tagUint8       = 0xcc
	tagInt8        = 0xd0
	tagString8     = 0xd9
	tagArray16     = 0xdc
	tagMap16       = 0xde
	tagFixNegative = 0xe0
)

// Open returns the library's table.
func Open(l *lua.State) *lua.Table {
	t := l.NewTable(0, 0)
	l.Register(t, "pack", new(packer).pack)
	l.Register(t, "unpack", func(l *lua.State) int { return unpack(l, 0, 0) })
	l.Register(t, "unpack_one", func(l *lua.State) int {
		offset := l.OptInteger(2, 0)
		l.SetTop(min(l.Top(), 1))
		return unpack(l, 1, offset)
	})
	l.Register(t, "unpack_limit", func(l *lua.State) int {
		limit, offset := l.CheckInteger(2), l.OptInteger(3, 0)
		l.SetTop(1)
		return unpack(l, limit, offset)
	})
	l.RawSetField(t, "_NAME", l.Intern("cmsgpack"))
	l.RawSetField(t, "_VERSION", l.Intern("lua-cmsgpack 0.4.0"))
	l.RawSetField(t, "_COPYRIGHT", l.Intern("Copyright (C) 2012, Salvatore Sanfilippo"))
	l.RawSetField(t, "_DESCRIPTION", l.Intern("MessagePack C implementation for Lua"))
	return t
}
