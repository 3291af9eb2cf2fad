package geo

import (
	"slices"
	"strconv"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/zset"
)

// parseAddOptions returns the arguments after the options: a longitude, a latitude and a name for each place.
func parseAddOptions(args [][]byte) (places [][]byte, mode zset.Mode, countUpdates bool, err error) {
	for ; len(args) > 0; args = args[1:] {
		switch {
		case command.Is(args[0], "nx"):
			mode |= zset.OnlyNew
		case command.Is(args[0], "xx"):
			mode |= zset.OnlyExisting
		case command.Is(args[0], "ch"):
			countUpdates = true
		case len(args)%3 != 0 || mode == zset.OnlyNew|zset.OnlyExisting:
			return nil, 0, false, command.ErrSyntax
		default:
			return args, mode, countUpdates, nil
		}
	}
	return nil, 0, false, command.ErrSyntax
}

func add(c *command.Call) error {
	places, mode, countUpdates, err := parseAddOptions(c.Args[2:])
	if err != nil {
		return err
	}
	scores := make([]float64, 0, 16)
	for place := range slices.Chunk(places, 3) {
		p, err := parsePoint(place)
		if err != nil {
			return err
		}
		scores = append(scores, p.Score())
		c.Tx.Step()
	}
	e, err := c.Tx.Write(c.Args[1], store.ZSet, "zadd")
	if err != nil {
		return err
	}
	added, updated := 0, 0
	for i, score := range scores {
		if _, outcome := zset.Of(e).Add(places[3*i+2], score, mode); outcome == zset.Added {
			added++
		} else if outcome == zset.Updated {
			updated++
		}
		c.Tx.Step()
	}
	if added+updated > 0 && c.Tx.Journaling() {
		rewriteAsZAdd(c, places, scores)
	}
	if countUpdates {
		added += updated
	}
	c.Reply.Int(added)
	return nil
}

func rewriteAsZAdd(c *command.Call, places [][]byte, scores []float64) {
	args := append(make([][]byte, 0, len(c.Args)), []byte("zadd"))
	args = append(args, c.Args[1:len(c.Args)-len(places)]...)
	digits := make([]byte, 0, 17*len(scores))
	for i, score := range scores {
		start := len(digits)
		digits = strconv.AppendInt(digits, int64(score), 10)
		args = append(args, digits[start:], places[3*i+2])
	}
	c.Rewrite(args...)
}
