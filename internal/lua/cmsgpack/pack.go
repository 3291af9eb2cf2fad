package cmsgpack

import (
	"math"

	"github.com/quoitdb/quoit/internal/lua"
	"github.com/quoitdb/quoit/internal/lua/scratch"
)

// maxHeaderBytes is a tag and the widest number.
const maxHeaderBytes = 9

type packer struct {
	l   *lua.State
	out []byte
}

func (p *packer) pack(l *lua.State) int {
	l.ArgCheck(l.Top() > 0, 0, "MessagePack pack needs input.")
	l.ArgCheck(l.HasRoom(l.Top()), 0, "Too many arguments for MessagePack pack.")
	p.l = l
	defer func() { p.out = scratch.Keep(p.out) }()
	for i := range l.Top() {
		p.value(l.Arg(i+1), 0)
	}
	return l.Return(l.NewBytes(p.out))
}

func (p *packer) value(v lua.Value, depth int) {
	p.l.Work(2)
	p.out = scratch.Grow(p.l, p.out, maxHeaderBytes)
	switch kind := v.Type(); {
	case kind == lua.TypeString:
		s, _ := v.AsString()
		p.string(s)
	case kind == lua.TypeNumber:
		n, _ := v.AsNumber()
		p.number(n)
	case kind == lua.TypeTable && depth < MaxPackDepth:
		p.table(v.AsTable(), depth+1)
	case kind != lua.TypeBoolean:
		p.header(tagNil, 0, 0)
	case v.Truthy():
		p.header(tagTrue, 0, 0)
	default:
		p.header(tagFalse, 0, 0)
	}
}

// header writes tag and then the low width bytes of word, high first.
func (p *packer) header(tag byte, word uint64, width int) {
	p.out = append(p.out, tag)
	for i := width - 1; i >= 0; i-- {
		p.out = append(p.out, byte(word>>(8*i)))
	}
}

// narrowest writes word under the first tag of a series, starting at width,
// that has room for magnitude.
func (p *packer) narrowest(tag byte, width int, word, magnitude uint64) {
	for magnitude>>(8*width) != 0 {
		tag, width = tag+1, width*2
	}
	p.header(tag, word, width)
}

func (p *packer) length(n, fixLimit int, fixTag, tag byte, width int) {
	if n < fixLimit {
		p.header(fixTag|byte(n), 0, 0)
	} else {
		p.narrowest(tag, width, uint64(n), uint64(n))
	}
}

func (p *packer) string(s string) {
	p.length(len(s), 32, tagFixString, tagString8, 1)
	p.out = append(scratch.Grow(p.l, p.out, len(s)), s...)
}

func (p *packer) number(n float64) {
	switch i := lua.ToInteger(n); {
	case float64(i) != n && float64(float32(n)) == n:
		p.header(tagFloat32, uint64(math.Float32bits(float32(n))), 4)
	case float64(i) != n:
		p.header(tagFloat64, math.Float64bits(n), 8)
	case i < -32:
		p.narrowest(tagInt8, 1, uint64(i), uint64(^i)<<1)
	case i > math.MaxInt8:
		p.narrowest(tagUint8, 1, uint64(i), uint64(i))
	default:
		p.header(byte(i), 0, 0)
	}
}

// table writes an array if the keys are exactly 1 to n, and otherwise a map.
func (p *packer) table(t *lua.Table, depth int) {
	count, greatest, whole := 0, 0.0, true
	key, _, position := t.Entry(0)
	for ; !key.IsNil(); key, _, position = t.Entry(position) {
		n, isNumber := key.AsNumber()
		whole = whole && isNumber && n >= 1 && n == math.Floor(n)
		count, greatest = count+1, max(greatest, n)
	}
	p.l.Work(position)
	if whole && greatest == float64(count) {
		p.length(count, 16, tagFixArray, tagArray16, 2)
		for i := range count {
			p.value(t.GetInt(i+1), depth)
		}
		return
	}
	p.length(count, 16, tagFixMap, tagMap16, 2)
	for key, value := range t.All {
		p.value(key, depth)
		p.value(value, depth)
	}
}
