package command

import (
	"bytes"
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

const errInvalidCursor Error = "ERR invalid cursor"

const defaultScanCount = 10

// ParseCursor reads the cursor of SCAN and its relatives. Like Redis, it takes
// what C's strtoull takes, except for a plain negative integer.
func ParseCursor(arg []byte) (uint64, error) {
	arg, _, _ = bytes.Cut(arg, []byte{0})
	if n, ok := number.ParseInt(arg); ok {
		if n < 0 {
			return 0, errInvalidCursor
		}
		return uint64(n), nil
	}
	digits, negative := bytes.CutPrefix(bytes.TrimLeft(arg, " \t\n\v\f\r"), []byte("-"))
	if !negative {
		digits = bytes.TrimPrefix(digits, []byte("+"))
	}
	cursor, err := strconv.ParseUint(string(digits), 10, 64)
	if err != nil {
		return 0, errInvalidCursor
	}
	if negative {
		cursor = -cursor
	}
	return cursor, nil
}

// Scan is the options of SCAN, HSCAN, SSCAN or ZSCAN. It borrows the call's arguments.
type Scan struct {
	// Count is how many elements to look at, from 1 to math.MaxInt32.
	Count int
	// NoValues asks HSCAN for fields only.
	NoValues bool
	// Type is the name of the only type that SCAN returns, if HasType.
	Type    []byte
	HasType bool

	pattern    []byte
	hasPattern bool
}

// ParseScan reads the options after the cursor. The kind is that of the value
// being scanned, or store.Any for a database.
func ParseScan(options [][]byte, kind store.Kind) (Scan, error) {
	scan := Scan{Count: defaultScanCount}
	for len(options) > 0 {
		option := options[0]
		if Is(option, "novalues") {
			if kind != store.Hash {
				return Scan{}, Error("ERR NOVALUES option can only be used in HSCAN")
			}
			scan.NoValues, options = true, options[1:]
			continue
		}
		if len(options) < 2 {
			return Scan{}, ErrSyntax
		}
		switch value := options[1]; {
		case Is(option, "count"):
			count, err := Int(value)
			if err != nil {
				return Scan{}, err
			}
			if count < 1 {
				return Scan{}, ErrSyntax
			}
			scan.Count = int(min(count, math.MaxInt32))
		case Is(option, "match"):
			scan.pattern, scan.hasPattern = value, string(value) != "*"
		case Is(option, "type") && kind == store.Any:
			scan.Type, scan.HasType = value, true
		default:
			return Scan{}, ErrSyntax
		}
		options = options[2:]
	}
	return scan, nil
}

// Matches reports whether a key, field or member passes the MATCH option.
func (s *Scan) Matches(name []byte) bool {
	return !s.hasPattern || glob.Match(s.pattern, name, false)
}

// Slots returns those whose keys may pass the MATCH option.
func (s *Scan) Slots() slot.Range {
	if !s.hasPattern {
		return slot.Every()[0]
	}
	return slot.Matching(s.pattern)
}

// ScanReply writes a scan's reply. Fill writes the elements, and returns the
// next cursor and how many replies it wrote.
func (c *Call) ScanReply(fill func() (next uint64, items int)) {
	mark := c.Reply.Len()
	next, items := fill()
	c.Reply.Before(mark, func() {
		var digits [20]byte
		c.Reply.Array(2)
		c.Reply.Bulk(strconv.AppendUint(digits[:0], next, 10))
		c.Reply.Array(items)
	})
}
