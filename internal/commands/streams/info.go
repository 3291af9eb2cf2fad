package streams

import (
	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/resp"
	"github.com/quoitdb/quoit/internal/store/stream"
)

func inspect(c *command.Call) (*stream.Stream, error) {
	_, s, err := read(c, c.Args[2])
	if err == nil && s == nil {
		err = command.ErrNoSuchKey
	}
	return s, err
}

// properties writes the names and values of a map.
type properties struct{ w *resp.Writer }

func beginProperties(w *resp.Writer, n int) properties {
	w.Map(n)
	return properties{w}
}

// name starts a property whose value the caller writes.
func (p properties) name(name string) *resp.Writer {
	p.w.BulkString(name)
	return p.w
}

func (p properties) id(name string, id stream.ID) { writeID(p.name(name), id) }

func (p properties) intOrNull(name string, n int64, known bool) {
	if p.name(name); known {
		p.w.Int64(n)
	} else {
		p.w.Null()
	}
}

func (p properties) position(g *stream.Group) {
	p.id("last-delivered-id", g.LastID())
	p.intOrNull("entries-read", g.EntriesRead(), g.EntriesRead() != stream.UnknownCount)
	lag, known := g.Lag()
	p.intOrNull("lag", lag, known)
}

func groupsInfo(c *command.Call) error {
	s, err := inspect(c)
	if err != nil {
		return err
	}
	c.Reply.Array(len(s.Groups()))
	for _, g := range s.Groups() {
		p := beginProperties(c.Reply, 6)
		p.name("name").BulkString(g.Name())
		p.name("consumers").Int(len(g.Consumers()))
		p.name("pending").Int(g.PendingLen())
		p.position(g)
		c.Tx.Step()
	}
	return nil
}

func consumersInfo(c *command.Call) error {
	s, err := inspect(c)
	if err != nil {
		return err
	}
	g, nowMs := s.Group(c.Args[3]), c.Tx.NowMs()
	if g == nil {
		return errNoGroup(c)
	}
	c.Reply.Array(len(g.Consumers()))
	for _, consumer := range g.Consumers() {
		inactiveMs := consumer.ActiveMs()
		if inactiveMs >= 0 {
			inactiveMs = max(nowMs-inactiveMs, 0)
		}
		p := beginProperties(c.Reply, 4)
		p.name("name").BulkString(consumer.Name())
		p.name("pending").Int(consumer.PendingLen())
		p.name("idle").Int64(max(nowMs-consumer.SeenMs(), 0))
		p.name("inactive").Int64(inactiveMs)
		c.Tx.Step()
	}
	return nil
}

// summaryProperties is how many beginSummary writes.
const summaryProperties = 13

// beginSummary writes what both forms of XINFO STREAM start with.
func beginSummary(c *command.Call, s *stream.Stream, others int) properties {
	var producers, tokens int
	var added, duplicates int64
	if all := s.Producers(); all != nil {
		producers, tokens = all.Tracked(uint64(c.Tx.NowMs()))
		added, duplicates = all.Added, all.Duplicates
	}
	p := beginProperties(c.Reply, summaryProperties+others)
	p.name("length").Int(s.Len())
	p.name("radix-tree-keys").Int(s.Blocks())
	p.name("radix-tree-nodes").Int(s.Blocks() + 1)
	p.id("last-generated-id", s.Totals().LastID)
	p.id("max-deleted-entry-id", s.Totals().MaxDeletedID)
	p.name("entries-added").Int64(s.Totals().EntriesAdded)
	p.id("recorded-first-entry-id", s.FirstID())
	p.name("idmp-duration").Int(int(s.Retention().Seconds))
	p.name("idmp-maxsize").Int(int(s.Retention().Tokens))
	p.name("pids-tracked").Int(producers)
	p.name("iids-tracked").Int(tokens)
	p.name("iids-added").Int64(added)
	p.name("iids-duplicates").Int64(duplicates)
	return p
}

func streamInfo(c *command.Call) error {
	const usualCount = 10
	s, err := inspect(c)
	if err != nil {
		return err
	}
	switch options := c.Args[3:]; {
	case len(options) == 0:
		writeBriefInfo(c, s)
	case len(options) == 1 && command.Is(options[0], "full"):
		writeFullInfo(c, s, usualCount)
	case len(options) == 3 && command.Is(options[0], "full") && command.Is(options[1], "count"):
		count, err := command.Int(options[2])
		if err != nil {
			return err
		}
		if count < 0 {
			count = usualCount
		}
		writeFullInfo(c, s, countOrAll(count))
	default:
		return errSubcommandSyntax(c, "XINFO")
	}
	return nil
}

func writeBriefInfo(c *command.Call, s *stream.Stream) {
	p := beginSummary(c, s, 3)
	p.name("groups").Int(len(s.Groups()))
	entry := func(name string, id stream.ID) {
		var at stream.Cursor
		if p.name(name); at.Find(s, id) {
			new(entryWriter).write(c.Reply, &at)
		} else {
			c.Reply.Null()
		}
	}
	entry("first-entry", s.FirstID())
	entry("last-entry", s.TopID())
}

// writeFullInfo lists at most count of the entries, and of each set of pending ones.
func writeFullInfo(c *command.Call, s *stream.Stream, count int) {
	p := beginSummary(c, s, 2)
	p.name("entries")
	writeRange(c, s, stream.ID{}, stream.MaxID(), count, false)
	p.name("groups").Array(len(s.Groups()))
	for _, g := range s.Groups() {
		c.Reply.Map(8)
		p.name("name").BulkString(g.Name())
		p.position(g)
		p.name("pel-count").Int(g.PendingLen())
		p.name("nacked-count").Int(g.ReleasedLen())
		p.name("pending")
		writeDeliveries(c, g, nil, min(count, g.PendingLen()))
		p.name("consumers").Array(len(g.Consumers()))
		for _, consumer := range g.Consumers() {
			c.Reply.Map(5)
			p.name("name").BulkString(consumer.Name())
			p.name("seen-time").Int64(consumer.SeenMs())
			p.name("active-time").Int64(consumer.ActiveMs())
			p.name("pel-count").Int(consumer.PendingLen())
			p.name("pending")
			writeDeliveries(c, g, consumer, min(count, consumer.PendingLen()))
		}
	}
}

// writeDeliveries lists the first n pending entries of an owner, or with nil of all.
func writeDeliveries(c *command.Call, g *stream.Group, owner *stream.Consumer, n int) {
	c.Reply.Array(n)
	c.Tx.Step()
	for p := range g.PendingFrom(stream.ID{}, owner) {
		if n--; n < 0 {
			break
		}
		if c.Tx.Step(); owner == nil {
			writePending(c.Reply, p, p.DeliveredMs)
			continue
		}
		c.Reply.Array(3)
		writeID(c.Reply, p.ID)
		c.Reply.Int64(p.DeliveredMs)
		c.Reply.Int64(p.Deliveries)
	}
}
