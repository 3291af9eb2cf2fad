package bitmaps

import (
	"bytes"
	"encoding/binary"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
)

// field is an integer inside a string, highest bit first. An unsigned one has
// at most 63 bits, so every value is an int64.
type field struct {
	offset int64
	width  uint
	signed bool
}

func parseField(c *command.Call, kind, offset []byte) (f field, err error) {
	const errKind command.Error = "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but i64 is."
	if len(kind) == 0 || kind[0] != 'i' && kind[0] != 'u' {
		return f, errKind
	}
	f.signed = kind[0] == 'i'
	width, err := command.IntBetween(kind[1:], 1, 64)
	if err != nil || width == 64 && !f.signed {
		return f, errKind
	}
	f.width = uint(width)
	if index, inFields := bytes.CutPrefix(offset, []byte("#")); inFields {
		f.offset, err = parseOffset(c, index, width)
	} else {
		f.offset, err = parseOffset(c, offset, 1)
	}
	return f, err
}

// wrap returns the field's value that has the same low bits as n.
func (f field) wrap(n int64) int64 {
	spare := 64 - f.width
	if f.signed {
		return n << spare >> spare
	}
	return int64(uint64(n) << spare >> spare)
}

func (f field) limits() (low, high int64) {
	if f.signed {
		low = -1 << (f.width - 1)
		return low, ^low
	}
	return 0, 1<<f.width - 1
}

func (f field) read(value []byte) int64 {
	var window [9]byte
	copy(window[:], value[min(f.offset/8, int64(len(value))):])
	skip := f.offset & 7
	top := binary.BigEndian.Uint64(window[:])<<skip | uint64(window[8])>>(8-skip)
	return f.wrap(int64(top >> (64 - f.width)))
}

// flip inverts those of the field's bits that are set in the low bits of difference.
func (f field) flip(value []byte, difference int64) {
	top, skip := uint64(difference)<<(64-f.width), f.offset&7
	value[f.offset/8] ^= byte(top >> (56 + skip))
	for at, rest := f.offset/8+1, top<<(8-skip); rest != 0; at, rest = at+1, rest<<8 {
		value[at] ^= byte(rest >> 56)
	}
}

type verb uint8

const (
	get verb = iota
	set
	increment
)

// overflow is what becomes of a result that does not fit its field.
type overflow uint8

const (
	wrapAround overflow = iota
	saturate
	fail
)

func parseOverflow(arg []byte) (overflow, error) {
	switch {
	case command.Is(arg, "wrap"):
		return wrapAround, nil
	case command.Is(arg, "sat"):
		return saturate, nil
	case command.Is(arg, "fail"):
		return fail, nil
	}
	return 0, command.Error("ERR Invalid OVERFLOW type specified")
}

// access is one of BITFIELD's operations.
type access struct {
	field
	verb     verb
	overflow overflow
	operand  int64
}

// parseAccesses appends the call's operations to a list.
func parseAccesses(c *command.Call, list []access) (_ []access, err error) {
	var a access
	for args := c.Args[2:]; len(args) > 0; c.Tx.Step() {
		words := 4
		switch {
		case command.Is(args[0], "overflow") && len(args) >= 2:
			if a.overflow, err = parseOverflow(args[1]); err != nil {
				return nil, err
			}
			args = args[2:]
			continue
		case command.Is(args[0], "get") && len(args) >= 3:
			a.verb, words = get, 3
		case command.Is(args[0], "set") && len(args) >= 4:
			a.verb = set
		case command.Is(args[0], "incrby") && len(args) >= 4:
			a.verb = increment
		default:
			return nil, command.ErrSyntax
		}
		if a.field, err = parseField(c, args[1], args[2]); err == nil && a.verb != get {
			a.operand, err = command.Int(args[3])
		}
		if err != nil {
			return nil, err
		}
		list, args = append(list, a), args[words:]
	}
	return list, nil
}

// result returns what a write makes of the field's old value, or false if it fails.
func (a *access) result(old int64) (int64, bool) {
	low, high := a.limits()
	if a.verb == set {
		old = 0
	}
	// The distances to the limits may exceed an int64, but never a uint64.
	var limit int64
	switch {
	case a.operand >= 0 && uint64(a.operand) > uint64(high-old):
		limit = high
	case a.operand < 0 && a.verb == set && !a.signed: // it is read as a huge unsigned number
		limit = high
	case a.operand < 0 && a.verb == set && a.width < 64 && high-a.operand < 0: // Redis's own subtraction overflows
		limit = high
	case a.operand < 0 && uint64(-a.operand) > uint64(old-low):
		limit = low
	default:
		return old + a.operand, true
	}
	if a.overflow == saturate {
		return limit, true
	}
	return a.wrap(old + a.operand), a.overflow == wrapAround
}

// run needs a string that already holds any field that it writes.
func (a *access) run(e *store.Entry, reply *resp.Writer) {
	old := a.read(e.Bytes())
	if a.verb == get {
		reply.Int64(old)
		return
	}
	n, ok := a.result(old)
	if !ok {
		reply.Null()
		return
	}
	if n != old {
		a.flip(e.Patch(int(a.offset/8), int(a.offset%8+int64(a.width)+7)/8), n^old)
	}
	if a.verb == set {
		n = old
	}
	reply.Int64(n)
}

func bitField(c *command.Call, mayWrite bool) error {
	list, err := parseAccesses(c, make([]access, 0, 8))
	if err != nil {
		return err
	}
	lastWritten := int64(-1)
	for _, a := range list {
		if a.verb != get {
			lastWritten = max(lastWritten, a.offset+int64(a.width)-1)
		}
	}
	var e *store.Entry
	switch {
	case lastWritten < 0:
		e, err = c.Tx.Read(c.Args[1], store.String)
	case !mayWrite:
		err = command.Error("ERR BITFIELD_RO only supports the GET subcommand")
	default:
		if e, err = c.Tx.Write(c.Args[1], store.String, eventSetBit); err == nil {
			growTo(e, lastWritten)
		}
	}
	if err != nil {
		return err
	}
	c.Reply.Array(len(list))
	for i := range list {
		list[i].run(e, c.Reply)
		c.Tx.Step()
	}
	return nil
}
