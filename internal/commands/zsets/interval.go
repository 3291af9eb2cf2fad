package zsets

import (
	"bytes"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	errScoreBound command.Error = "ERR min or max is not a float"
	errNameBound  command.Error = "ERR min or max not valid string range item"
)

// measure is what the ends of an interval are.
type measure uint8

const (
	byRank measure = iota
	byScore
	byName
)

// bound is one end of an interval. Its measure says which value it has.
type bound struct {
	rank  int64
	score float64
	name  []byte
	// mark is '[' if the value is included and '(' if not. For names, it is '-'
	// or '+' at either extreme.
	mark byte
}

func (b *bound) parse(by measure, arg []byte) (err error) {
	switch by {
	case byRank:
		b.rank, err = command.Int(arg)
		return err
	case byScore:
		return b.parseScore(arg)
	default:
		return b.parseName(arg)
	}
}

func (b *bound) parseScore(arg []byte) error {
	text, open := bytes.CutPrefix(arg, []byte("("))
	score, ok := number.ParseBound(text)
	if !ok {
		return errScoreBound
	}
	if b.score, b.mark = score, '['; open {
		b.mark = '('
	}
	return nil
}

func (b *bound) parseName(arg []byte) error {
	if len(arg) == 0 {
		return errNameBound
	}
	b.mark, b.name = arg[0], arg[1:]
	// Redis stops reading an extreme at a NUL.
	extreme := (b.mark == '-' || b.mark == '+') && (len(b.name) == 0 || b.name[0] == 0)
	if !extreme && b.mark != '[' && b.mark != '(' {
		return errNameBound
	}
	return nil
}

// below counts the members before a score or name, and those equal to it if asked.
func (b *bound) below(z zset.ZSet, by measure, orEqual bool) int {
	switch {
	case by == byScore:
		return z.CountBelowScore(b.score, orEqual)
	case b.mark == '-':
		return 0
	case b.mark == '+':
		return z.Len()
	}
	return z.CountBelowName(b.name, orEqual)
}

// interval is a range as a client gives it. It borrows the call's arguments.
type interval struct {
	by        measure
	low, high bound
}

func (v *interval) parse(by measure, low, high []byte) error {
	v.by = by
	if err := v.low.parse(by, low); err != nil {
		return err
	}
	return v.high.parse(by, high)
}

// span returns the ranks that the interval covers in a set.
func (v *interval) span(z zset.ZSet) zset.Span {
	if v.by == byRank {
		first, count := command.Span(v.low.rank, v.high.rank, z.Len())
		return zset.Span{First: first, Count: count}
	}
	return zset.Between(v.low.below(z, v.by, v.low.mark == '('), v.high.below(z, v.by, v.high.mark == '['))
}
