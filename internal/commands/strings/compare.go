package strings

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"

	"github.com/zeebo/xxh3"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
)

// comparison is a test of a string, or its digest, against an operand. Zero is none.
type comparison uint8

const (
	ifEqual comparison = iota + 1
	ifNotEqual
	ifDigestEqual
	ifDigestNotEqual
)

const digestBytes = 16

func parseComparison(word []byte) comparison {
	switch {
	case command.Is(word, "ifeq"):
		return ifEqual
	case command.Is(word, "ifne"):
		return ifNotEqual
	case command.Is(word, "ifdeq"):
		return ifDigestEqual
	case command.Is(word, "ifdne"):
		return ifDigestNotEqual
	}
	return 0
}

func (how comparison) holds(value, operand []byte) (bool, error) {
	if how == ifEqual || how == ifNotEqual {
		return bytes.Equal(value, operand) == (how == ifEqual), nil
	}
	// Despite its words, Redis checks only the length.
	if len(operand) != digestBytes {
		return false, command.Error("ERR must be exactly 16 hexadecimal characters")
	}
	sum := digestOf(value)
	return bytes.EqualFold(sum[:], operand) == (how == ifDigestEqual), nil
}

// admits reports whether SET may write a key. A missing one equals nothing.
func (how comparison) admits(e *store.Entry, operand []byte) (bool, error) {
	if !e.Exists() {
		return how == ifNotEqual || how == ifDigestNotEqual, nil
	}
	e.Tx().Hits++
	if e.Kind() != store.String {
		return false, store.ErrWrongType
	}
	return how.holds(e.Bytes(), operand)
}

func digestOf(value []byte) (text [digestBytes]byte) {
	var sum [digestBytes / 2]byte
	binary.BigEndian.PutUint64(sum[:], xxh3.Hash(value))
	hex.Encode(text[:], sum[:])
	return text
}

func digest(c *command.Call) error {
	value, found, err := c.Tx.LookupString(c.Args[1])
	sum := digestOf(value)
	c.Reply.BulkOrNull(sum[:], found)
	return err
}

func delEx(c *command.Call) error {
	if len(c.Args) == 2 {
		e := c.Tx.Overwrite(c.Args[1], store.EventDel)
		c.Reply.Flag(e.Exists())
		e.Delete()
		return nil
	}
	if len(c.Args) != 4 {
		return command.ErrArity(spec.DelEx.Name)
	}
	e, err := c.Tx.Read(c.Args[1], store.String)
	if err != nil {
		return command.Error("ERR Key should be of string type if conditions are specified")
	}
	how := parseComparison(c.Args[2])
	if how == 0 && e.Exists() {
		return command.Error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE")
	}
	return removeIf(c, e, how, c.Args[3])
}

func delIfEq(c *command.Call) error {
	e, err := c.Tx.Write(c.Args[1], store.String, store.EventDel)
	if err != nil {
		return err
	}
	return removeIf(c, e, ifEqual, c.Args[2])
}

func removeIf(c *command.Call, e *store.Entry, how comparison, operand []byte) error {
	if !e.Exists() {
		c.Reply.Int(0)
		return nil
	}
	holds, err := how.holds(e.Bytes(), operand)
	if holds {
		remove(c, e)
	}
	c.Reply.Flag(holds)
	return err
}
