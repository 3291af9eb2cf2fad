package keys

import (
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/glob"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
)

func listKeys(c *command.Call) error {
	pattern := c.Args[1]
	all := string(pattern) == "*"
	mark, count := c.Reply.Len(), 0
	c.Tx.ScanSlots(slot.Matching(pattern), 0, math.MaxInt, func(name []byte, _ store.Kind) {
		if all || glob.Match(pattern, name, false) {
			c.Reply.Bulk(name)
			count++
		}
	})
	c.Reply.Before(mark, func() { c.Reply.Array(count) })
	return nil
}

func scan(c *command.Call) error {
	cursor, err := command.ParseCursor(c.Args[1])
	if err != nil {
		return err
	}
	o, err := command.ParseScan(c.Args[2:], store.Any)
	if err != nil {
		return err
	}
	c.ScanReply(func() (next uint64, items int) {
		next = c.Tx.ScanSlots(o.Slots(), cursor, o.Count, func(name []byte, kind store.Kind) {
			if (!o.HasType || command.Is(o.Type, kind.String())) && o.Matches(name) {
				c.Reply.Bulk(name)
				items++
			}
		})
		return next, items
	})
	return nil
}

func randomKey(c *command.Call) error {
	c.Reply.BulkOrNull(c.Tx.RandomKey())
	return nil
}

// dbSize counts the keys of other shards' slots only on a primary, as in Redis.
func dbSize(c *command.Call) error {
	if onReplica := c.Tx.Local; onReplica {
		c.Reply.Int(c.Tx.CountListed())
	} else {
		c.Reply.Int(c.Tx.Stats(c.Tx.DB()).Keys)
	}
	c.Tx.DependOnAll()
	return nil
}

func flushDB(c *command.Call) error  { return flush(c, c.Tx.DB(), c.Tx.DB()+1) }
func flushAll(c *command.Call) error { return flush(c, 0, c.Tx.Databases()) }

// flush empties a run of databases. SYNC and ASYNC make no difference: the keys
// are gone at once, and the memory of a large database follows in the background.
func flush(c *command.Call, first, end int) error {
	if mode := c.Args[1:]; len(mode) > 1 || len(mode) == 1 && !command.Is(mode[0], "sync") && !command.Is(mode[0], "async") {
		return command.ErrSyntax
	}
	for db := first; db < end; db++ {
		c.Tx.Flush(db)
	}
	c.Reply.OK()
	return nil
}

func swapDB(c *command.Call) error {
	if c.Clustered {
		return command.ErrNotInCluster("SWAPDB")
	}
	a, err := command.IntBetween(c.Args[1], math.MinInt32, math.MaxInt32)
	if err != nil {
		return command.Error("ERR invalid first DB index")
	}
	b, err := command.IntBetween(c.Args[2], math.MinInt32, math.MaxInt32)
	if err != nil {
		return command.Error("ERR invalid second DB index")
	}
	if min(a, b) < 0 || int(max(a, b)) >= c.Tx.Databases() {
		return command.ErrNoSuchDB
	}
	c.Tx.Swap(int(a), int(b))
	c.Reply.OK()
	return nil
}
