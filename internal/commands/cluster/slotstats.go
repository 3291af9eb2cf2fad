package cluster

import (
	"cmp"
	"slices"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
)

// Costs is what the commands for each slot have cost, while cluster-slot-stats-enabled asks.
type Costs interface {
	// Counts reports whether the setting asks for "cpu", "net" or "mem".
	Counts(what string) bool
	Micros(slot.ID) int64
	BytesIn(slot.ID) int64
	BytesOut(slot.ID) int64
}

type metric struct {
	name string
	of   func(slot.ID) int64
}

func (f *family) metrics(c *command.Call) []metric {
	metrics := []metric{{"key-count", func(id slot.ID) int64 { return int64(c.Tx.CountSlot(id)) }}}
	if f.costs.Counts("mem") {
		metrics = append(metrics, metric{"memory-bytes", c.Tx.SlotBytes})
	}
	if f.costs.Counts("cpu") {
		metrics = append(metrics, metric{"cpu-usec", f.costs.Micros})
	}
	if f.costs.Counts("net") {
		metrics = append(metrics, metric{"network-bytes-in", f.costs.BytesIn}, metric{"network-bytes-out", f.costs.BytesOut})
	}
	return metrics
}

func (f *family) slotStats(c *command.Call) (err error) {
	own, metrics := f.view(c).own.Slots, f.metrics(c)
	var chosen []slot.ID
	switch {
	case len(c.Args) == 5 && command.Is(c.Args[2], "slotsrange"):
		chosen, err = within(own, c.Args[3], c.Args[4])
	case command.Is(c.Args[2], "orderby"):
		chosen, err = ranked(own, metrics, c.Args[3:])
	default:
		err = errSubcommandSyntax(c)
	}
	if err != nil {
		return err
	}
	c.Reply.Array(len(chosen))
	for _, id := range chosen {
		c.Tx.Step()
		c.Reply.Array(2)
		c.Reply.Int(int(id))
		c.Reply.Map(len(metrics))
		for _, m := range metrics {
			c.Reply.BulkString(m.name)
			c.Reply.Int64(m.of(id))
		}
	}
	return nil
}

func within(own slot.Set, from, to []byte) ([]slot.ID, error) {
	first, err := command.Slot(from)
	last, lastErr := command.Slot(to)
	if err := cmp.Or(err, lastErr); err != nil {
		return nil, err
	}
	if first > last {
		return nil, command.Errorf("ERR Start slot number %d is greater than end slot number %d", first, last)
	}
	return slices.Collect(own.Intersect(slot.Set{{First: first, Last: last}}).All()), nil
}

// ranked reads "metric [LIMIT n] [ASC|DESC]", and returns the slots that come first.
func ranked(own slot.Set, metrics []metric, args [][]byte) ([]slot.ID, error) {
	by := slices.IndexFunc(metrics, func(m metric) bool { return command.Is(args[0], m.name) })
	if by < 0 {
		return nil, command.Error("ERR Unrecognized sort metric for ORDERBY.")
	}
	limit, sign, err := parseOrder(args[1:])
	if err != nil {
		return nil, err
	}
	ids, rank := slices.Collect(own.All()), make([]int64, slot.Count)
	for _, id := range ids {
		rank[id] = sign * metrics[by].of(id)
	}
	slices.SortStableFunc(ids, func(a, b slot.ID) int { return cmp.Compare(rank[a], rank[b]) })
	return ids[:min(int(limit), len(ids))], nil
}

// parseOrder returns a sign of 1 for ascending, and -1 for descending.
func parseOrder(args [][]byte) (limit, sign int64, err error) {
	const errRepeated command.Error = "ERR Multiple filters of the same type are disallowed."
	for ; len(args) > 0; args = args[1:] {
		switch ascending := command.Is(args[0], "asc"); {
		case command.Is(args[0], "limit") && len(args) > 1:
			n, err := command.IntBetween(args[1], 1, slot.Count)
			if err != nil {
				return 0, 0, command.Error("ERR Limit has to lie in between 1 and 16384 (maximum number of slots).")
			}
			if limit != 0 {
				return 0, 0, errRepeated
			}
			limit, args = n, args[1:]
		case !ascending && !command.Is(args[0], "desc"):
			return 0, 0, command.ErrSyntax
		case sign != 0:
			return 0, 0, errRepeated
		case ascending:
			sign = 1
		default:
			sign = -1
		}
	}
	return cmp.Or(limit, slot.Count), cmp.Or(sign, -1), nil
}
