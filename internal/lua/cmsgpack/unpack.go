package cmsgpack

import (
	"math"

	"github.com/quoitdb/quoit/internal/lua"
)

// unpack returns all the values in argument 1 if limit and offset are both 0.
// Otherwise it returns where it stopped, or -1 at the end, and up to limit values.
func unpack(l *lua.State, limit, offset int64) int {
	input := l.CheckString(1)
	if offset < 0 || limit < 0 {
		// Redis prints the length where it says the limit.
		l.Errorf("Invalid request to unpack with offset of %d and limit of %d.", int32(offset), len(input))
	}
	if offset > int64(len(input)) {
		l.Errorf("Start offset %d greater than input length %d.", int32(offset), len(input))
	}
	all := limit == 0 && offset == 0
	u := unpacker{l: l, rest: input[offset:]}
	count := 0
	for ; u.rest != "" && (all || int64(count) < limit); count++ {
		u.push()
	}
	if all {
		return count
	}
	l.CheckRoom(1, "in function mp_unpack_full")
	stop := -1
	if u.rest != "" {
		stop = len(input) - len(u.rest)
	}
	l.Insert(2, lua.Int(stop))
	return count + 1
}

type unpacker struct {
	l    *lua.State
	rest string
}

func (u *unpacker) take(count uint64) string {
	if count > uint64(len(u.rest)) {
		u.l.Errorf("Missing bytes in input.")
	}
	taken := u.rest[:count]
	u.rest = u.rest[count:]
	return taken
}

func (u *unpacker) word(width uint64) (word uint64) {
	for _, b := range []byte(u.take(width)) {
		word = word<<8 | uint64(b)
	}
	return word
}

// push pushes the next value.
func (u *unpacker) push() {
	l := u.l
	l.Work(4)
	tag := u.word(1)
	l.CheckRoom(1, "too many return values at once; use unpack_one or unpack_limit instead.")
	switch {
	case tag&0xf0 == tagFixMap:
		u.pushMap(tag & 0xf)
	case tag&^1 == tagMap16:
		u.pushMap(u.word(2 << (tag & 1)))
	case tag&0xf0 == tagFixArray:
		u.pushArray(tag & 0xf)
	case tag&^1 == tagArray16:
		u.pushArray(u.word(2 << (tag & 1)))
	default:
		l.Push(u.scalar(tag))
	}
}

func (u *unpacker) scalar(tag uint64) lua.Value {
	switch {
	case tag < tagFixMap || tag >= tagFixNegative:
		return lua.Int(int(int8(tag)))
	case tag&0xe0 == tagFixString:
		return u.l.CopyString(u.take(tag & 0x1f))
	case tagString8 <= tag && tag < tagArray16:
		return u.l.CopyString(u.take(u.word(1 << (tag - tagString8))))
	case tag&^3 == tagUint8:
		// As in Redis, a value of 2^63 or more wraps to a negative one.
		return lua.Number(float64(int64(u.word(1 << (tag & 3)))))
	case tag&^3 == tagInt8:
		width := uint64(1) << (tag & 3)
		spare := 64 - 8*width
		return lua.Number(float64(int64(u.word(width)<<spare) >> spare))
	case tag == tagFloat32:
		return lua.Number(float64(math.Float32frombits(uint32(u.word(4)))))
	case tag == tagFloat64:
		return lua.Number(math.Float64frombits(u.word(8)))
	case tag == tagFalse || tag == tagTrue:
		return lua.Bool(tag == tagTrue)
	case tag != tagNil:
		u.l.Errorf("Bad data format in input.")
	}
	return lua.Nil()
}

func (u *unpacker) pushArray(count uint64) {
	t := u.l.NewTable(0, 0)
	u.l.Push(t.Value())
	u.l.CheckRoom(1, "in function mp_decode_to_lua_array")
	for i := range count {
		u.l.Push(lua.Number(float64(i + 1)))
		u.storeNext(t)
	}
}

func (u *unpacker) pushMap(count uint64) {
	t := u.l.NewTable(0, 0)
	u.l.Push(t.Value())
	for range count {
		u.push()
		u.storeNext(t)
	}
}

// storeNext stores the next value in t, under the key that it pops.
func (u *unpacker) storeNext(t *lua.Table) {
	u.push()
	top := u.l.Top()
	u.l.RawSet(t, u.l.Arg(top-1), u.l.Arg(top))
	u.l.SetTop(top - 2)
}
