package bitmaps

import (
	"bytes"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/arena/bulk"
)

// operator is one of BITOP's. All but ONE fold the later sources into one, and
// then join that with the first.
type operator struct {
	name       string
	fold, join bulk.Op
	// reversed makes the first source the right-hand side of the join.
	reversed bool
	// needsTwo refuses a single source.
	needsTwo bool
	// exclusive keeps the bits that are set in exactly one source.
	exclusive bool
}

func parseOperator(word []byte, sources int) (operator, error) {
	for _, op := range [...]operator{
		{name: "and", fold: bulk.And, join: bulk.And},
		{name: "or", fold: bulk.Or, join: bulk.Or},
		{name: "xor", fold: bulk.Xor, join: bulk.Xor},
		{name: "not", join: bulk.Not},
		{name: "diff", fold: bulk.Or, join: bulk.AndNot, needsTwo: true},
		{name: "diff1", fold: bulk.Or, join: bulk.AndNot, needsTwo: true, reversed: true},
		{name: "andor", fold: bulk.Or, join: bulk.And, needsTwo: true},
		{name: "one", exclusive: true},
	} {
		switch {
		case !command.Is(word, op.name):
		case op.join == bulk.Not && sources != 1:
			return op, command.Error("ERR BITOP NOT must be called with a single source key.")
		case op.needsTwo && sources < 2:
			return op, command.Errorf("ERR BITOP %s must be called with at least two source keys.", bytes.ToUpper(word))
		default:
			return op, nil
		}
	}
	return operator{}, command.ErrSyntax
}

func bitOp(c *command.Call) error {
	name, keys := c.Args[2], c.Args[3:]
	op, err := parseOperator(c.Args[1], len(keys))
	if err != nil {
		return err
	}
	sources, size, isSource := make([][]byte, 0, 16), 0, false
	for _, key := range keys {
		value, _, err := c.Tx.LookupString(key)
		if err != nil {
			return err
		}
		sources, size = append(sources, value), max(size, len(value))
		isSource = isSource || bytes.Equal(key, name)
		c.Tx.Step()
	}
	switch dst := c.Tx.Overwrite(name, eventSet); {
	case size == 0:
		dst.Delete()
	case dst.Kind() == store.String && len(dst.Bytes()) == size && dst.DeadlineMs() == 0:
		dst.Report(store.EventOverwritten)
		op.apply(c.Tx, dst.Splice(0, 0, 0), sources)
	case isSource:
		result := c.Tx.Scratch(store.String)
		op.apply(c.Tx, result.SetBytes(size), sources)
		result.MoveTo(dst)
	default:
		dst.SetString(nil, 0)
		op.apply(c.Tx, dst.SetBytes(size), sources)
	}
	c.Reply.Int(size)
	return nil
}

// workspace holds the partial results for one piece.
type workspace struct {
	zeroes, folded [pieceBytes]byte
}

// apply fills out, which may be one of the sources, and uses up their list. No
// piece straddles the end of a source, so each has all of a piece or none of it.
func (op *operator) apply(tx *store.Tx, out []byte, sources [][]byte) {
	var w workspace
	first, others := sources[0], sources[1:]
	for at := 0; at < len(out); {
		others = slices.DeleteFunc(others, func(s []byte) bool { return len(s) <= at })
		if op.fold == bulk.And && len(others) < len(sources)-1 {
			clear(out[at:])
			return
		}
		end := min(at+pieceBytes, len(out))
		for _, s := range others {
			end = min(end, len(s))
			tx.Step()
		}
		left := w.zeroes[:]
		if at < len(first) {
			left, end = first[at:], min(end, len(first))
		}
		if op.exclusive {
			bulk.ExactlyOne(out[at:end], left, others, at)
		} else {
			op.combine(&w, out[at:end], left, others, at)
		}
		at = end
		tx.Step()
	}
}

// combine fills one piece, from the first source's part and the others' bytes from at on.
func (op *operator) combine(w *workspace, out, left []byte, others [][]byte, at int) {
	right := w.zeroes[:]
	if op.fold == bulk.And {
		right = left
	}
	for i, s := range others {
		if i == 0 {
			right = s[at:]
			continue
		}
		bulk.Combine(op.fold, w.folded[:len(out)], right, s[at:])
		right = w.folded[:]
	}
	if op.reversed {
		left, right = right, left
	}
	bulk.Combine(op.join, out, left, right)
}
