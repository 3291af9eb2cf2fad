package zsets

import (
	"math"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/number"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

func card(c *command.Call) error {
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Int(z.Len())
	return nil
}

func score(c *command.Call) error {
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	writeScoreOf(c.Reply, z, c.Args[2])
	return nil
}

func scores(c *command.Call) error {
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	c.Reply.Array(len(c.Args) - 2)
	for _, member := range c.Args[2:] {
		writeScoreOf(c.Reply, z, member)
		c.Tx.Step()
	}
	return nil
}

func writeScoreOf(w *resp.Writer, z zset.ZSet, member []byte) {
	if score, found := z.Score(member); found {
		w.Double(score)
	} else {
		w.Null()
	}
}

func rank(d zset.Direction) command.Handler {
	name := "zrank"
	if d == zset.Descending {
		name = "zrevrank"
	}
	return func(c *command.Call) error {
		withScore := len(c.Args) == 4
		if len(c.Args) > 4 {
			return command.ErrArity(name)
		}
		if withScore && !command.Is(c.Args[3], "withscore") {
			return command.ErrSyntax
		}
		z, err := read(c, c.Args[1])
		if err != nil {
			return err
		}
		rank, score, found := z.Rank(c.Args[2])
		if d == zset.Descending {
			rank = z.Len() - 1 - rank
		}
		switch {
		case found && withScore:
			c.Reply.Array(2)
			c.Reply.Int(rank)
			c.Reply.Double(score)
		case found:
			c.Reply.Int(rank)
		case withScore:
			c.Reply.NullArray()
		default:
			c.Reply.Null()
		}
		return nil
	}
}

func randomMembers(c *command.Call) error {
	if len(c.Args) == 2 {
		return randomMember(c)
	}
	sample, err := command.ParseSample(c.Args[2:], "withscores")
	if err != nil {
		return err
	}
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	n := z.Len()
	if !sample.Repeats && sample.Count >= n {
		// Redis gives a whole set from the top down.
		writeSpan(c, z, z.Whole(), zset.Descending, sample.WithValues)
		return nil
	}
	c.SampleReply(sample, n)
	for rank := range c.Ranks(sample, n) {
		member, score := z.At(rank)
		writeMember(c.Reply, member, score, sample.WithValues)
	}
	return nil
}

func randomMember(c *command.Call) error {
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	if z.Len() == 0 {
		c.Reply.Null()
		return nil
	}
	member, _ := z.At(c.Tx.Rand().IntN(z.Len()))
	c.Reply.Bulk(member)
	return nil
}

func scan(c *command.Call) error {
	cursor, err := command.ParseCursor(c.Args[2])
	if err != nil {
		return err
	}
	z, err := read(c, c.Args[1])
	if err != nil {
		return err
	}
	var options command.Scan
	if z.Len() > 0 { // Redis reads the options only if there is a key.
		if options, err = command.ParseScan(c.Args[3:], store.ZSet); err != nil {
			return err
		}
	}
	c.ScanReply(func() (next uint64, items int) {
		var text [32]byte
		left, packed := options.Count, z.Packed()
		visit := func(member []byte, score float64) {
			if left--; options.Matches(member) {
				c.Reply.Bulk(member)
				c.Reply.Bulk(appendScanScore(text[:0], score, packed))
				items += 2
			}
			c.Tx.Step()
		}
		at := z.Scan(uint32(cursor), left, visit)
		for at != 0 && left > 0 {
			at = z.Scan(at, left, visit)
		}
		return uint64(at), items
	})
	return nil
}

// appendScanScore spells a score for ZSCAN, where Redis gives those of a large
// set 17 significant digits.
func appendScanScore(dst []byte, score float64, packed bool) []byte {
	if packed || math.IsInf(score, 0) {
		return number.AppendFloat(dst, score)
	}
	return strconv.AppendFloat(dst, score, 'g', 17, 64)
}
