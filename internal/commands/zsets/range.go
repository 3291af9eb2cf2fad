package zsets

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

const (
	errLimitByRank  command.Error = "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX"
	errScoresByName command.Error = "ERR syntax error, WITHSCORES not supported in combination with BYLEX"
)

// query is the options of ZRANGE and its relatives. Each command starts from one
// that holds what its name implies.
type query struct {
	by        measure
	direction zset.Direction
	// free lets options set the measure and the direction.
	free bool
	// stores refuses WITHSCORES.
	stores     bool
	withScores bool
	// A negative offset leaves nothing, and a negative limit is none.
	offset, limit int64
}

func (q *query) parse(options [][]byte) (err error) {
	q.limit = -1
	for i := 0; i < len(options); i++ {
		switch option := options[i]; {
		case !q.stores && command.Is(option, "withscores"):
			q.withScores = true
		case i+2 < len(options) && command.Is(option, "limit"):
			if q.offset, err = command.Int(options[i+1]); err != nil {
				return err
			}
			if q.limit, err = command.Int(options[i+2]); err != nil {
				return err
			}
			i += 2
		case q.free && q.direction == zset.Ascending && command.Is(option, "rev"):
			q.direction = zset.Descending
		case q.free && q.by == byRank && command.Is(option, "byscore"):
			q.by = byScore
		case q.free && q.by == byRank && command.Is(option, "bylex"):
			q.by = byName
		default:
			return command.ErrSyntax
		}
	}
	switch {
	case q.by == byRank && q.limit != -1:
		return errLimitByRank
	case q.by == byName && q.withScores:
		return errScoresByName
	}
	return nil
}

// run reads "key start stop option...", and finds the members that it selects.
func (q *query) run(c *command.Call, args [][]byte) (z zset.ZSet, s zset.Span, err error) {
	if err := q.parse(args[3:]); err != nil {
		return z, s, err
	}
	low, high := args[1], args[2]
	if q.direction == zset.Descending && q.by != byRank {
		low, high = high, low
	}
	var v interval
	if err := v.parse(q.by, low, high); err != nil {
		return z, s, err
	}
	if z, err = read(c, args[0]); err != nil {
		return z, s, err
	}
	switch s = v.span(z); {
	case q.by == byRank:
		if q.direction == zset.Descending {
			s.First = z.Len() - s.First - s.Count
		}
	case q.offset < 0:
		s.Count = 0
	default:
		if _, s = s.Cut(int(q.offset), q.direction); q.limit >= 0 {
			s, _ = s.Cut(int(q.limit), q.direction)
		}
	}
	return z, s, nil
}

func list(implied query) command.Handler {
	return func(c *command.Call) error {
		q := implied
		z, s, err := q.run(c, c.Args[1:])
		if err != nil {
			return err
		}
		writeSpan(c, z, s, q.direction, q.withScores)
		return nil
	}
}

func writeSpan(c *command.Call, z zset.ZSet, s zset.Span, d zset.Direction, withScores bool) {
	beginMembers(c.Reply, s.Count, withScores)
	for member, score := range z.Range(s, d) {
		writeMember(c.Reply, member, score, withScores)
	}
}

func storeRange(c *command.Call) error {
	q := query{free: true, stores: true}
	z, s, err := q.run(c, c.Args[2:])
	if err != nil {
		return err
	}
	storeResult(c, "zrangestore", func(result zset.ZSet) {
		if q.by == byRank && s.Count > c.Tx.Limits().ZSetEntries {
			result.Fill(z.Range(s, zset.Ascending))
			return
		}
		// Redis starts any other result packed, so its first zeroes lose their sign.
		for member, score := range z.Range(s, q.direction) {
			result.Add(member, score, 0)
		}
	})
	return nil
}

func countRange(by measure) command.Handler {
	return func(c *command.Call) error {
		var v interval
		if err := v.parse(by, c.Args[2], c.Args[3]); err != nil {
			return err
		}
		z, err := read(c, c.Args[1])
		if err != nil {
			return err
		}
		c.Reply.Int(v.span(z).Count)
		return nil
	}
}

func removeRange(by measure, event store.Event) command.Handler {
	return func(c *command.Call) error {
		var v interval
		if err := v.parse(by, c.Args[2], c.Args[3]); err != nil {
			return err
		}
		z, err := write(c, c.Args[1], event)
		if err != nil {
			return err
		}
		s := v.span(z)
		z.RemoveSpan(s)
		c.Reply.Int(s.Count)
		return nil
	}
}
