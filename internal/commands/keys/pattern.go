package keys

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/hash"
)

// pattern is the argument of SORT's BY or GET, which leads from an element to a
// value: "#" is the element, "a*b" a string, and "a*b->field" a hash's field.
type pattern struct {
	isElement      bool
	hasStar        bool
	prefix, suffix []byte
	field          []byte // empty for a string
	name           []byte // reused for the key of each lookup
}

func parsePattern(arg []byte) *pattern {
	// Redis looks for the marks only as far as the first NUL.
	visible, _, _ := bytes.Cut(arg, []byte{0})
	star := bytes.IndexByte(visible, '*')
	if star < 0 {
		return &pattern{isElement: string(visible) == "#"}
	}
	p := &pattern{hasStar: true, prefix: arg[:star], suffix: arg[star+1:]}
	if between, field, _ := bytes.Cut(visible[star+1:], []byte("->")); len(field) > 0 {
		p.suffix, p.field = between, p.suffix[len(between)+len("->"):]
	}
	return p
}

// lookUp returns a value that is valid until the next key is opened.
func (p *pattern) lookUp(tx *store.Tx, element []byte) (value []byte, found bool) {
	if p.isElement {
		return element, true
	}
	if !p.hasStar {
		return nil, false
	}
	p.name = append(append(append(p.name[:0], p.prefix...), element...), p.suffix...)
	e := read(tx, p.name)
	switch {
	case len(p.field) == 0 && e.Kind() == store.String:
		value, found = e.Bytes(), true
	case len(p.field) > 0 && e.Kind() == store.Hash:
		value, found = hash.Of(e).Get(p.field)
	}
	tx.Release(e)
	return value, found
}
