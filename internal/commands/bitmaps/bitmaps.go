// Package bitmaps holds the commands that treat a string as bits.
//
// Bit 0 is the highest bit of the first byte. Past its end a string reads as
// zeroes, and a write there grows it.
package bitmaps

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

const (
	eventSetBit store.Event = "setbit"
	eventSet    store.Event = "set"

	errOffset command.Error = "ERR bit offset is not an integer or out of range"

	// pieceBytes is how much of a string is one Tx.Step of work. A few pieces
	// fit in the processor's nearest cache.
	pieceBytes = 8192
)

// Register adds the commands to a table.
func Register(t *command.Table) {
	t.Add(&spec.GetBit, getBit)
	t.Add(&spec.SetBit, setBit)
	t.Add(&spec.BitCount, bitCount)
	t.Add(&spec.BitPos, bitPos)
	t.Add(&spec.BitOp, bitOp)
	t.Add(&spec.BitField, func(c *command.Call) error { return bitField(c, true) })
	t.Add(&spec.BitFieldRO, func(c *command.Call) error { return bitField(c, false) })
}

// parseOffset reads a position that counts in units of unitBits, and returns it in bits.
func parseOffset(c *command.Call, arg []byte, unitBits int64) (int64, error) {
	// The widest field may end eight bytes after the one that it starts in.
	limitBits := 8 * int64(min(c.Tx.MaxStringBytes(), store.MaxValueBytes-8))
	n, err := command.Int(arg)
	if err != nil || n < 0 || n >= limitBits || n*unitBits >= limitBits {
		return 0, errOffset
	}
	return n * unitBits, nil
}

// growTo adds zeroes to a string until it holds the given bit.
func growTo(e *store.Entry, lastBit int64) {
	if size, want := len(e.Bytes()), int(lastBit/8)+1; size < want {
		clear(e.Patch(size, want-size)[size:])
	}
}

func maskOf(bit int64) byte { return 0x80 >> (bit & 7) }

func isSet(value []byte, bit int64) bool {
	return bit/8 < int64(len(value)) && value[bit/8]&maskOf(bit) != 0
}

func getBit(c *command.Call) error {
	bit, err := parseOffset(c, c.Args[2], 1)
	if err != nil {
		return err
	}
	value, _, err := c.Tx.LookupString(c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Flag(isSet(value, bit))
	return nil
}

func setBit(c *command.Call) error {
	bit, err := parseOffset(c, c.Args[2], 1)
	if err != nil {
		return err
	}
	state, err := command.IntBetween(c.Args[3], 0, 1)
	if err != nil {
		return command.Error("ERR bit is not an integer or out of range")
	}
	e, err := c.Tx.Write(c.Args[1], store.String, eventSetBit)
	if err != nil {
		return err
	}
	growTo(e, bit)
	was := isSet(e.Bytes(), bit)
	if was != (state == 1) {
		e.Patch(int(bit/8), 1)[bit/8] ^= maskOf(bit)
	}
	c.Reply.Flag(was)
	return nil
}
