package sets

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/set"
)

// operand is a source of an operation.
type operand struct {
	set.Set
	key  []byte
	size int
}

// operation yields the members of a result, each valid only until the next. It
// may reorder its operands, of which there is at least one.
type operation func(tx *store.Tx, operands []operand) iter.Seq[[]byte]

func readOperands(tx *store.Tx, keys [][]byte) ([]operand, error) {
	operands := make([]operand, len(keys))
	for i, key := range keys {
		e, err := tx.Read(key, store.Set)
		if err != nil {
			return nil, err
		}
		operands[i] = operand{set.Of(e), key, set.Of(e).Len()}
		tx.Step()
	}
	return operands, nil
}

func bySize(a, b operand) int { return cmp.Compare(a.size, b.size) }

func (o operand) sameKey(other operand) bool { return bytes.Equal(o.key, other.key) }

// sift yields the members of first that all of the others have or, unless
// wanted, that none has.
func sift(tx *store.Tx, first operand, others []operand, wanted bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for member := range first.All() {
			fails := func(other operand) bool {
				tx.Step()
				return other.Has(member) != wanted
			}
			if !slices.ContainsFunc(others, fails) && !yield(member) {
				return
			}
		}
	}
}

// intersection walks the smallest operand, and asks the likeliest to refuse first.
func intersection(tx *store.Tx, operands []operand) iter.Seq[[]byte] {
	slices.SortStableFunc(operands, bySize)
	return sift(tx, operands[0], slices.DeleteFunc(operands[1:], operands[0].sameKey), true)
}

// maxSmallProbes is how many sets smaller than the first a difference asks one by one.
const maxSmallProbes = 4

// difference walks the first operand. Each other costs no more than the smaller
// of the two, since many small ones are merged before they are asked.
func difference(tx *store.Tx, operands []operand) iter.Seq[[]byte] {
	first, others := operands[0], operands[1:]
	if slices.ContainsFunc(others, first.sameKey) {
		return concatenation(tx, nil)
	}
	slices.SortFunc(others, bySize)
	if small, _ := slices.BinarySearchFunc(others, first, bySize); small > maxSmallProbes {
		merged := collect(tx, concatenation(tx, others[:small]))
		others = others[small-1:]
		others[0] = operand{Set: set.Of(merged)}
	}
	slices.Reverse(others) // The largest is the likeliest to have a member.
	return sift(tx, first, others, false)
}

// concatenation is a union that repeats the members that operands share.
func concatenation(_ *store.Tx, operands []operand) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, o := range operands {
			for member := range o.All() {
				if !yield(member) {
					return
				}
			}
		}
	}
}

// collect builds a set that belongs to no key.
func collect(tx *store.Tx, members iter.Seq[[]byte]) *store.Entry {
	result := tx.Scratch(store.Set)
	for member := range members {
		set.Of(result).Add(member)
	}
	return result
}

// replying makes a handler that replies with the result of an operation that
// repeats no member.
func replying(operate operation) command.Handler {
	return func(c *command.Call) error {
		operands, err := readOperands(c.Tx, c.Args[1:])
		if err != nil {
			return err
		}
		mark, count := c.Reply.Len(), 0
		for member := range operate(c.Tx, operands) {
			c.Reply.Bulk(member)
			count++
		}
		c.Reply.Before(mark, func() { c.Reply.Set(count) })
		return nil
	}
}

// storing makes a handler that stores the result of an operation.
func storing(operate operation, event store.Event) command.Handler {
	return func(c *command.Call) error {
		operands, err := readOperands(c.Tx, c.Args[2:])
		if err != nil {
			return err
		}
		result := collect(c.Tx, operate(c.Tx, operands))
		c.Reply.Int(set.Of(result).Len())
		if destination := c.Tx.Overwrite(c.Args[1], event); result.Exists() {
			result.MoveTo(destination)
		} else {
			destination.Delete()
		}
		return nil
	}
}

func union(c *command.Call) error {
	operands, err := readOperands(c.Tx, c.Args[1:])
	if err != nil {
		return err
	}
	replyMembers(c, set.Of(collect(c.Tx, concatenation(c.Tx, operands))))
	return nil
}

func interCard(c *command.Call) error {
	keys, limit, err := parseInterCard(c.Args[1:])
	if err != nil {
		return err
	}
	operands, err := readOperands(c.Tx, keys)
	if err != nil {
		return err
	}
	count := 0
	for range intersection(c.Tx, operands) {
		if count++; count == limit {
			break
		}
	}
	c.Reply.Int(count)
	return nil
}

// parseInterCard reads "numkeys key... [LIMIT limit]". A limit of 0 is none.
func parseInterCard(args [][]byte) (keys [][]byte, limit int, err error) {
	numKeys, err := command.AtLeast(args[0], 1, "ERR numkeys should be greater than 0")
	if err != nil {
		return nil, 0, err
	}
	if numKeys > len(args)-1 {
		return nil, 0, command.Error("ERR Number of keys can't be greater than number of args")
	}
	for options := args[1+numKeys:]; len(options) > 0; options = options[2:] {
		if len(options) < 2 || !command.Is(options[0], "limit") {
			return nil, 0, command.ErrSyntax
		}
		if limit, err = command.AtLeast(options[1], 0, "ERR LIMIT can't be negative"); err != nil {
			return nil, 0, err
		}
	}
	return args[1 : 1+numKeys], limit, nil
}
