// Package streams holds the commands on streams and their consumer groups.
//
// What a command journals can be sent to any server as an ordinary client's
// commands, and gives the same data whatever its block limits, and however late.
// So generated IDs are spelled out, rough trims are made exact, and a delivery
// becomes an XCLAIM.
package streams

import (
	"sync"

	"github.com/quoitdb/quoit/internal/command"
	"github.com/quoitdb/quoit/internal/config"
	"github.com/quoitdb/quoit/internal/spec"
	"github.com/quoitdb/quoit/internal/store"
	"github.com/quoitdb/quoit/internal/store/stream"
)

// family is what the handlers that obey settings share.
type family struct {
	blockEntries, blockBytes *config.Int
	tokenSeconds, tokenCount *config.Int
	// drafts holds a *draft for each XADD that is being journalled.
	drafts sync.Pool
}

// Register adds the family's commands.
func Register(t *command.Table, cfg *config.Config) {
	f := &family{
		blockEntries: cfg.Int("stream-node-max-entries"),
		blockBytes:   cfg.Int("stream-node-max-bytes"),
		tokenSeconds: cfg.Int("stream-idmp-duration"),
		tokenCount:   cfg.Int("stream-idmp-maxsize"),
		drafts:       sync.Pool{New: func() any { return new(draft) }},
	}
	t.Add(&spec.XAdd, f.xadd)
	t.Add(&spec.XTrim, f.xtrim)
	t.Add(&spec.XCfgSet, xcfgSet)
	t.Add(&spec.XIDMPRecord, xidmpRecord)
	t.Add(&spec.XSetID, xsetID)
	t.Add(&spec.XDel, xdel)
	t.Add(&spec.XDelEx, xdelEx)
	t.Add(&spec.XLen, xlen)
	t.Add(&spec.XRange, xrange)
	t.Add(&spec.XRevRange, xrevRange)
	t.Add(&spec.XRead, xread)
	t.Add(&spec.XReadGroup, xreadGroup)
	t.Add(&spec.XGroupCreate, f.createGroup)
	t.Add(&spec.XGroupSetID, setGroupID)
	t.Add(&spec.XGroupDestroy, destroyGroup)
	t.Add(&spec.XGroupCreateConsumer, createConsumer)
	t.Add(&spec.XGroupDelConsumer, deleteConsumer)
	t.Add(&spec.XAck, xack)
	t.Add(&spec.XAckDel, xackDel)
	t.Add(&spec.XNack, xnack)
	t.Add(&spec.XPending, xpending)
	t.Add(&spec.XClaim, xclaim)
	t.Add(&spec.XAutoClaim, xautoClaim)
	t.Add(&spec.XInfoStream, streamInfo)
	t.Add(&spec.XInfoGroups, groupsInfo)
	t.Add(&spec.XInfoConsumers, consumersInfo)
}

// create gives a missing key an empty stream, which keeps the retention that is
// the default now.
func (f *family) create(e *store.Entry) *stream.Stream {
	s := stream.New(e.Heap(), stream.Retention{Seconds: int32(f.tokenSeconds.Load()), Tokens: int32(f.tokenCount.Load())})
	e.SetBox(s)
	return s
}

// read opens a stream, which is nil if the key is missing.
func read(c *command.Call, key []byte) (*store.Entry, *stream.Stream, error) {
	e, err := c.Tx.Read(key, store.Stream)
	return e, stream.Of(e), err
}

// write is read for a change.
func write(c *command.Call, key []byte, event store.Event) (*store.Entry, *stream.Stream, error) {
	e, err := c.Tx.Write(key, store.Stream, event)
	return e, stream.Of(e), err
}

// writeExisting is write for the first argument, which must exist.
func writeExisting(c *command.Call, event store.Event) (*store.Entry, *stream.Stream, error) {
	e, s, err := write(c, c.Args[1], event)
	if err == nil && s == nil {
		err = command.ErrNoSuchKey
	}
	return e, s, err
}

// target is an open group.
type target struct {
	entry  *store.Entry
	stream *stream.Stream
	group  *stream.Group
}

// openGroup opens the key and the group that are the first two arguments.
func openGroup(c *command.Call) (target, error) {
	e, s, err := read(c, c.Args[1])
	return groupOf(c, e, s, err)
}

// groupOf finds the second argument's group in a stream that has just been opened.
func groupOf(c *command.Call, e *store.Entry, s *stream.Stream, err error) (target, error) {
	t := target{e, s, s.Group(c.Args[2])}
	if err == nil && t.group == nil {
		err = command.Errorf("NOGROUP No such key '%s' or consumer group '%s'", c.Args[1], c.Args[2])
	}
	return t, err
}

// errNoGroup is for a subcommand whose key exists and whose group does not.
func errNoGroup(c *command.Call) error {
	return command.Errorf("NOGROUP No such consumer group '%s' for key name '%s'", c.Args[3], c.Args[2])
}

func errSubcommandSyntax(c *command.Call, container string) error {
	return command.Errorf("ERR unknown subcommand or wrong number of arguments for '%.128s'. Try %s HELP.", c.Args[1], container)
}
