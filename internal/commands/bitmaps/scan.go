package bitmaps

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena/bulk"
)

// extent is an inclusive range as a client gives it, in bytes or in bits.
// Negative positions count from the end.
type extent struct {
	start, end int64
	unitBits   int64
}

func wholeString() extent { return extent{end: math.MaxInt64, unitBits: 8} }

func (x *extent) parseUnit(arg []byte) error {
	if command.Is(arg, "bit") {
		x.unitBits = 1
	} else if !command.Is(arg, "byte") {
		return command.ErrSyntax
	}
	return nil
}

// within returns the bits of a value that the extent covers, from first up to but
// without end. One that ends before the value still takes its first unit.
func (x *extent) within(value []byte) (first, end int64) {
	units := int64(len(value)) * 8 / x.unitBits
	from, count := command.Span(x.start, max(x.end, -units), int(units))
	return int64(from) * x.unitBits, int64(from+count) * x.unitBits
}

func (x *extent) parseForCount(args [][]byte) (err error) {
	if len(args) != 2 && len(args) != 3 {
		return command.ErrSyntax
	}
	if x.start, err = command.Int(args[0]); err != nil {
		return err
	}
	if x.end, err = command.Int(args[1]); err != nil || len(args) == 2 {
		return err
	}
	return x.parseUnit(args[2])
}

func bitCount(c *command.Call) error {
	x := wholeString()
	if len(c.Args) > 2 {
		if err := x.parseForCount(c.Args[2:]); err != nil {
			return err
		}
	}
	value, _, err := c.Tx.LookupString(c.Args[1])
	if err != nil {
		return err
	}
	first, end := x.within(value)
	if first == end || x.start < 0 && x.start > x.end {
		c.Reply.Int(0)
		return nil
	}
	value = value[first/8 : (end+7)/8]
	ones := -bits.OnesCount8(value[0]>>(8-first&7)) - bits.OnesCount8(value[len(value)-1]<<(8-(-end)&7))
	for piece := range slices.Chunk(value, 2*pieceBytes) {
		ones += bulk.OnesCount(piece)
		c.Tx.Step()
	}
	c.Reply.Int(ones)
	return nil
}

// parseForPos differs from parseForCount in what is optional, and in which of two faults it reports.
func (x *extent) parseForPos(args [][]byte) (err error) {
	if len(args) > 3 {
		return command.ErrSyntax
	}
	if len(args) > 0 {
		x.start, err = command.Int(args[0])
	}
	if err == nil && len(args) > 2 {
		err = x.parseUnit(args[2])
	}
	if err == nil && len(args) > 1 {
		x.end, err = command.Int(args[1])
	}
	return err
}

func bitPos(c *command.Call) error {
	wanted, err := command.Int(c.Args[2])
	if err != nil {
		return err
	}
	if wanted != 0 && wanted != 1 {
		return command.Error("ERR The bit argument must be 1 or 0.")
	}
	x := wholeString()
	if err := x.parseForPos(c.Args[3:]); err != nil {
		return err
	}
	value, found, err := c.Tx.LookupString(c.Args[1])
	if err != nil {
		return err
	}
	if !found {
		c.Reply.Int64(-wanted) // it is all zeroes
		return nil
	}
	first, end := x.within(value)
	at := findBit(c.Tx, value, first, end, wanted == 1)
	// With no end given, the zeroes after the string count.
	if runsOn := wanted == 0 && len(c.Args) < 5 && first < end; at == end && !runsOn {
		at = -1
	}
	c.Reply.Int64(at)
	return nil
}

// findBit returns the first bit in a range that has the wanted state, or else end.
func findBit(tx *store.Tx, value []byte, first, end int64, wanted bool) int64 {
	var dull uint64
	if !wanted {
		dull = math.MaxUint64
	}
	for at := first; at < end; at++ {
		if at%64 == 0 {
			at += 8 * int64(skipWords(tx, value[at/8:end/8], dull))
		}
		if at < end && isSet(value, at) == wanted {
			return at
		}
	}
	return end
}

// skipWords returns how many bytes at the start are whole words equal to dull.
func skipWords(tx *store.Tx, value []byte, dull uint64) int {
	rest := value
	for len(rest) >= 32 && (word(rest)^dull)|(word(rest[8:])^dull)|(word(rest[16:])^dull)|(word(rest[24:])^dull) == 0 {
		if rest = rest[32:]; len(rest)%pieceBytes < 32 {
			tx.Step()
		}
	}
	for len(rest) >= 8 && word(rest) == dull {
		rest = rest[8:]
	}
	return len(value) - len(rest)
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }
