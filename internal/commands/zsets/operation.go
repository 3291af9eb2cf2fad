package zsets

import (
	"bytes"
	"iter"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	errWeight        command.Error = "ERR weight value is not a float"
	errNegativeLimit command.Error = "ERR LIMIT can't be negative"
)

// operation is a union, an intersection or a difference, as one command offers it.
type operation struct {
	// name is the command's, and its event's.
	name    string
	combine func(*operands) []element
	// weighs allows WEIGHTS and AGGREGATE.
	weighs bool
}

// openInputs reads "numkeys key...", and returns the arguments that follow.
// Like Redis, it finds a key of the wrong type before any bad option.
func openInputs(c *command.Call, name string, args [][]byte) (o *operands, options [][]byte, err error) {
	count, err := command.Int(args[0])
	switch {
	case err != nil:
		return nil, nil, err
	case count < 1:
		return nil, nil, command.Errorf("ERR at least 1 input key is needed for '%s' command", name)
	case count >= int64(len(args)):
		return nil, nil, command.ErrSyntax
	}
	o = &operands{inputs: make([]input, count)}
	for i := range o.inputs {
		e, err := c.Tx.Read(args[1+i], store.Any)
		if err != nil {
			return nil, nil, err
		}
		if o.inputs[i], err = newInput(e); err != nil {
			return nil, nil, err
		}
		c.Tx.Step()
	}
	return o, args[1+count:], nil
}

func (o *operands) parseWeights(args [][]byte) error {
	for i := range o.inputs {
		weight, ok := number.ParseFloat(args[i])
		if !ok {
			return errWeight
		}
		o.inputs[i].weight = weight
	}
	return nil
}

func parseAggregate(arg []byte) (aggregate, error) {
	switch {
	case command.Is(arg, "sum"):
		return sum, nil
	case command.Is(arg, "min"):
		return least, nil
	case command.Is(arg, "max"):
		return greatest, nil
	case command.Is(arg, "count"):
		return occurrences, nil
	}
	return 0, command.ErrSyntax
}

// run reads "numkeys key... option...", and returns the result in order.
func (op operation) run(c *command.Call, args [][]byte, stores bool) (result []element, withScores bool, err error) {
	o, options, err := openInputs(c, op.name, args)
	for err == nil && len(options) > 0 {
		switch option := options[0]; {
		case op.weighs && len(options) > len(o.inputs) && command.Is(option, "weights"):
			err = o.parseWeights(options[1:])
			options = options[1+len(o.inputs):]
		case op.weighs && len(options) > 1 && command.Is(option, "aggregate"):
			o.aggregate, err = parseAggregate(options[1])
			options = options[2:]
		case !stores && command.Is(option, "withscores"):
			withScores, options = true, options[1:]
		default:
			err = command.ErrSyntax
		}
	}
	if err != nil {
		return nil, false, err
	}
	result = op.combine(o)
	slices.SortFunc(result, func(a, b element) int {
		switch c.Tx.Step(); {
		case a.score < b.score:
			return -1
		case a.score > b.score:
			return 1
		}
		return bytes.Compare(a.member, b.member)
	})
	return result, withScores, nil
}

func (op operation) list(c *command.Call) error {
	result, withScores, err := op.run(c, c.Args[1:], false)
	if err != nil {
		return err
	}
	beginMembers(c.Reply, len(result), withScores)
	for _, e := range result {
		writeMember(c.Reply, e.member, e.score, withScores)
		c.Tx.Step()
	}
	return nil
}

func (op operation) store(c *command.Call) error {
	result, _, err := op.run(c, c.Args[2:], true)
	if err != nil {
		return err
	}
	storeResult(c, store.Event(op.name), func(z zset.ZSet) { z.Fill(membersOf(result)) })
	return nil
}

func membersOf(elements []element) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		for _, e := range elements {
			if !yield(e.member, e.score) {
				return
			}
		}
	}
}

func countIntersection(c *command.Call) error {
	o, options, err := openInputs(c, "zintercard", c.Args[1:])
	if err != nil {
		return err
	}
	limit, count := 0, 0
	for ; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Is(options[0], "limit") {
			return command.ErrSyntax
		}
		if limit, err = command.AtLeast(options[1], 0, errNegativeLimit); err != nil {
			return err
		}
	}
	o.sortBySize()
	for range o.shared {
		if count++; count == limit {
			break
		}
	}
	c.Reply.Int(count)
	return nil
}
