package hashes

import (
	"bytes"
	"math"
	"strings"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store/dict"
)

// parseFields reads "FIELDS numfields field...".
func parseFields(args [][]byte) ([][]byte, error) {
	if !command.Is(args[0], "fields") {
		return nil, command.Error("ERR Mandatory argument FIELDS is missing or not at the right position")
	}
	count, err := command.AtLeast(args[1], 1, "ERR Number of fields must be a positive integer")
	if err == nil && count != len(args)-2 {
		err = command.Error("ERR The `numfields` parameter must match the number of arguments")
	}
	return args[2:], err
}

// fieldList is "FIELDS numfields field...", among options in any order.
type fieldList struct {
	// items are the fields, or the fields and their values.
	items [][]byte
	// at is where the items start in the call's arguments.
	at int
}

const errFieldsTwice command.Error = "ERR FIELDS keyword specified multiple times"

// parse reads the list whose count is args[i], with width items to a field.
func (l *fieldList) parse(args [][]byte, i, width int, badCount command.Error) error {
	count, err := command.AtLeast(args[i], 1, badCount)
	if err != nil || count > math.MaxInt32 {
		return badCount
	}
	if l.at = i + 1; count*width > len(args)-l.at {
		return command.Error("ERR wrong number of arguments")
	}
	l.items = args[l.at:][:count*width]
	return nil
}

// last returns the position of the list's last argument.
func (l *fieldList) last() int { return l.at + len(l.items) - 1 }

func errUnknownArgument(arg []byte) error {
	arg, _, _ = bytes.Cut(arg, []byte{0})
	return command.Errorf("ERR unknown argument: %s", arg)
}

// parseDeadline reads a time, and returns it in Unix milliseconds.
func parseDeadline(c *command.Call, timing command.Timing, arg []byte, name string) (int64, error) {
	if n, ok := number.ParseInt(arg); ok && n < 0 {
		return 0, command.Error("ERR invalid expire time, must be >= 0")
	}
	deadlineMs, err := c.DeadlineMs(timing, arg, 0, name)
	if deadlineMs > dict.MaxDeadlineMs {
		return 0, command.Errorf("ERR invalid expire time in '%s' command", name)
	}
	return deadlineMs, err
}

// condition is what a field's present deadline must be like for it to get another.
type condition uint8

const (
	always condition = iota
	ifNone
	ifAny
	ifLater
	ifSooner
)

func parseCondition(arg []byte) condition {
	switch {
	case command.Is(arg, "nx"):
		return ifNone
	case command.Is(arg, "xx"):
		return ifAny
	case command.Is(arg, "gt"):
		return ifLater
	case command.Is(arg, "lt"):
		return ifSooner
	}
	return always
}

// allows takes an old deadline of 0 as later than any.
func (when condition) allows(oldMs, deadlineMs int64) bool {
	switch when {
	case ifNone:
		return oldMs == 0
	case ifAny:
		return oldMs != 0
	case ifLater:
		return oldMs != 0 && deadlineMs > oldMs
	case ifSooner:
		return oldMs == 0 || deadlineMs < oldMs
	default:
		return true
	}
}

// parseExpireOptions reads what follows the time in HEXPIRE and its kin.
func parseExpireOptions(args [][]byte) (when condition, fields fieldList, err error) {
	for i := 3; i < len(args) && err == nil; i++ {
		switch named := parseCondition(args[i]); {
		case named != always && when != always && named != when:
			err = command.Error("ERR Multiple condition flags specified")
		case named != always:
			when = named
		case !command.Is(args[i], "fields"):
			err = errUnknownArgument(args[i])
		case fields.items != nil:
			err = errFieldsTwice
		case i+2 >= len(args):
			err = command.Error("ERR FIELDS requires at least numfields and one field argument")
		default:
			err = fields.parse(args, i+1, 1, "ERR Parameter `numFields` should be greater than 0")
			i = fields.last()
		}
	}
	if err == nil && fields.items == nil {
		err = command.Error("ERR missing FIELDS argument")
	}
	return when, fields, err
}

// exOptions are the arguments of HGETEX and HSETEX.
type exOptions struct {
	fields fieldList
	// timingAt is the position of EX, PX, EXAT or PXAT, or 0 without a deadline.
	timingAt   int
	deadlineMs int64
	// untimed is HGETEX's PERSIST or HSETEX's KEEPTTL.
	untimed bool
	// ifAll and ifNone are HSETEX's FXX and FNX.
	ifAll, ifNone bool
}

// exSyntax is how the arguments of HGETEX and HSETEX differ.
type exSyntax struct {
	name, untimed string
	// width is the number of arguments to a field: 2 if it comes with a value.
	width int
}

// parse needs no check for a missing FIELDS: the arity is more than the options can fill.
func (s exSyntax) parse(c *command.Call) (o exOptions, err error) {
	for i := 2; i < len(c.Args) && err == nil; i++ {
		arg := c.Args[i]
		timing, untimed := command.ParseTiming(arg), command.Is(arg, s.untimed)
		switch {
		case command.Is(arg, "fields"):
			err = s.parseFields(c.Args, i, &o.fields)
			i = o.fields.last()
		case (timing != 0 || untimed) && (o.timingAt != 0 || o.untimed):
			err = command.Errorf("ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified", strings.ToUpper(s.untimed))
		case untimed:
			o.untimed = true
		case timing != 0 && i+1 == len(c.Args):
			err = command.Error("ERR missing expire time")
		case timing != 0:
			o.timingAt, i = i, i+1
			o.deadlineMs, err = parseDeadline(c, timing, c.Args[i], s.name)
		case s.width == 1 || !command.Is(arg, "fxx") && !command.Is(arg, "fnx"):
			err = errUnknownArgument(arg)
		case o.ifAll || o.ifNone:
			err = command.Error("ERR Only one of FXX or FNX arguments can be specified")
		default:
			o.ifAll = command.Is(arg, "fxx")
			o.ifNone = !o.ifAll
		}
	}
	return o, err
}

func (s exSyntax) parseFields(args [][]byte, i int, fields *fieldList) error {
	switch {
	case fields.items != nil:
		return errFieldsTwice
	case i+1 == len(args):
		return command.ErrArity(s.name)
	}
	return fields.parse(args, i+1, s.width, "ERR invalid number of fields")
}
