package streams

import (
	"math"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/slot"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// reading is a call of XREAD or XREADGROUP.
type reading struct {
	forGroup  bool
	keys, ids [][]byte
	count     int
	// These are negative if not given.
	timeoutMs, minIdleMs int64
	// member is the group's name and the consumer's.
	member [][]byte
	noAck  bool
	// retryInMs, unless 0, is when a pending entry will be idle enough to claim.
	retryInMs int64
}

func (r *reading) parse(c *command.Call) error {
	r.count, r.timeoutMs, r.minIdleMs = math.MaxInt, -1, -1
	for args := c.Args[1:]; len(args) > 0; {
		if len(args) > 1 && command.Is(args[0], "streams") {
			return r.takeStreams(args[1:])
		}
		used, err := r.takeOption(c, args)
		if err != nil {
			return err
		}
		args = args[used:]
	}
	return command.ErrSyntax
}

func (r *reading) takeOption(c *command.Call, args [][]byte) (used int, err error) {
	switch hasValue := len(args) > 1; {
	case len(args) > 2 && command.Is(args[0], "group"):
		r.member = args[1:3]
		return 3, r.needsGroup("GROUP")
	case hasValue && command.Is(args[0], "count"):
		count, err := command.Int(args[1])
		r.count = countOrAll(count)
		return 2, err
	case hasValue && command.Is(args[0], "block"):
		r.timeoutMs, err = c.WholeTimeoutMs(args[1])
		return 2, err
	case hasValue && command.Is(args[0], "claim"):
		if err := r.needsGroup("CLAIM"); err != nil {
			return 0, err
		}
		if r.minIdleMs, err = intOr(args[1], "ERR min-idle-time is not an integer or out of range"); r.minIdleMs < 0 {
			err = command.Error("ERR min-idle-time must be a positive integer")
		}
		return 2, err
	case command.Is(args[0], "noack"):
		r.noAck = true
		return 1, r.needsGroup("NOACK")
	}
	return 0, command.ErrSyntax
}

func (r *reading) needsGroup(option string) error {
	if r.forGroup {
		return nil
	}
	return command.Errorf("ERR The %s option is only supported by XREADGROUP. You called XREAD instead.", option)
}

func (r *reading) takeStreams(args [][]byte) error {
	const unbalanced = "ERR Unbalanced '%s' list of streams: for each stream key an %s must be specified."
	switch {
	case len(args)%2 != 0 && r.forGroup:
		return command.Errorf(unbalanced, "xreadgroup", "ID or '>'")
	case len(args)%2 != 0:
		return command.Errorf(unbalanced, "xread", "ID, '+', or '$'")
	case r.forGroup && r.member == nil:
		return command.Error("ERR Missing GROUP option for XREADGROUP")
	}
	r.keys, r.ids = args[:len(args)/2], args[len(args)/2:]
	return nil
}

// source is one of the keys being read.
type source struct {
	target
	position int
	// after is the ID to read on from. For a group, the greatest stands for ">".
	after stream.ID
}

func (r *reading) open(c *command.Call, position int) (src source, err error) {
	src.position = position
	key, id := r.keys[position], r.ids[position]
	if src.entry, src.stream, err = read(c, key); err != nil {
		return src, err
	}
	if !r.forGroup {
		src.after, err = parseReadID(id, src.stream)
		return src, err
	}
	if src.group = src.stream.Group(r.member[0]); src.group == nil {
		return src, command.Errorf("NOGROUP No such key '%s' or consumer group '%s' in XREADGROUP with GROUP option", key, r.member[0])
	}
	src.after, err = parseGroupReadID(id)
	return src, err
}

func parseReadID(arg []byte, s *stream.Stream) (id stream.ID, err error) {
	switch string(arg) {
	case "$":
		if s != nil {
			id = s.Totals().LastID
		}
		return id, nil
	case "+":
		if s != nil && s.Len() > 0 {
			id, _ = s.TopID().Prev()
		}
		return id, nil
	case ">":
		return id, command.Error("ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option.")
	}
	return parseID(arg)
}

func parseGroupReadID(arg []byte) (stream.ID, error) {
	switch string(arg) {
	case ">":
		return stream.MaxID(), nil
	case "$", "+":
		return stream.ID{}, command.Errorf("ERR The %[1]s ID is meaningless in the context of XREADGROUP: you want to read the history of "+
			"this consumer by specifying a proper ID, or use the > ID to get new messages. The %[1]s ID would just return an empty result set.", arg)
	}
	return parseID(arg)
}

func xread(c *command.Call) error {
	var r reading
	return r.run(c)
}

func xreadGroup(c *command.Call) error {
	r := reading{forGroup: true}
	return r.run(c)
}

// mayOpen reports whether a key is locked, as all are unless the call was blocked.
func (r *reading) mayOpen(c *command.Call, position int) bool {
	return c.Ready == nil || c.Tx.Holds(slot.Of(r.keys[position]))
}

func (r *reading) run(c *command.Call) error {
	const usualKeys = 4
	if err := r.parse(c); err != nil {
		return err
	}
	sources := make([]source, 0, usualKeys)
	for position := range r.keys {
		if c.Tx.Step(); r.mayOpen(c, position) {
			src, err := r.open(c, position)
			if err != nil {
				return err
			}
			sources = append(sources, src)
		}
	}
	mark, served := c.Reply.Len(), 0
	writeStreamsHeader(c, 1)
	list := lateArray{mark, c.Reply.Len()}
	for i := range sources {
		if c.Tx.Step(); r.serve(c, &sources[i]) {
			served++
		}
	}
	if served == 0 {
		c.Reply.Truncate(mark)
		return r.wait(c, sources)
	}
	if served > 1 {
		list.replaceHeader(c.Reply, func() { writeStreamsHeader(c, served) })
	}
	return nil
}

// writeStreamsHeader starts a map from keys to their entries, which RESP2 spells
// as an array of pairs.
func writeStreamsHeader(c *command.Call, n int) {
	if c.Reply.RESP3 {
		c.Reply.Map(n)
	} else {
		c.Reply.Array(n)
	}
}

// serve writes a key and its entries, if it has any to give.
func (r *reading) serve(c *command.Call, src *source) bool {
	if src.stream == nil || !r.forGroup && !src.after.Less(src.stream.TopID()) {
		return false
	}
	mark := c.Reply.Len()
	if !c.Reply.RESP3 {
		c.Reply.Array(2)
	}
	c.Reply.Bulk(r.keys[src.position])
	if !r.forGroup {
		start, _ := src.after.Next()
		writeRange(c, src.stream, start, stream.MaxID(), r.count, false)
	} else if !r.serveConsumer(c, src) {
		c.Reply.Truncate(mark)
		return false
	}
	return true
}

func (r *reading) wait(c *command.Call, sources []source) error {
	if r.timeoutMs < 0 || !c.MayBlock {
		c.Reply.NullArray()
		return nil
	}
	for _, src := range sources {
		if string(r.ids[src.position]) == "$" {
			r.ids[src.position] = src.after.Append(nil)
		}
	}
	if r.retryInMs > 0 && len(sources) < len(r.keys) {
		// Another key's entry may be due sooner, and only a retry sees every key.
		r.retryInMs = 1
	}
	return c.Block(command.Wait{Keys: r.keys, Kind: store.Stream, TimeoutMs: r.timeoutMs, OnLoss: r.forGroup, RetryInMs: r.retryInMs})
}
